// Which side holds each row of a map, over time.
//
// Migrations are replayed over the rows. Each moves the part of a row that it covers, so a row, which may
// be many pages, has a share on the GPU between 0 and 1. Nothing is known of a row until a first touch or
// a migration shows where it is. The driver fills the neighbours of a first touch without an event, so a
// row that is first seen leaving a side is taken to have been there since the row below it was.

// The changes in each row, as lists of [time, share on the GPU]. Where rows are `reused` by one allocation
// after another, a first touch starts a row afresh, and nothing is known after a row's last change.
function residency(marks, rows, low, high, reused) {
  const rowBytes = (high - low) / rows;
  const changes = Array.from({ length: rows }, () => []);
  const shares = new Float64Array(rows);
  const firstSeenLeaving = new Uint8Array(rows);
  for (const mark of marks) {
    const { kind, detail, word } = mark.series;
    if (mark.start > view.end && !reused) break;
    if (kind <= GPU_FAULT && detail === 0) continue;
    const wasOnGpu = kind === GPU_FAULT || word.startsWith("device_");
    const first = Math.max(Math.floor((mark.low - low) / rowBytes), 0);
    const last = Math.min(Math.ceil((mark.high - low) / rowBytes), rows) - 1;
    const density = Math.min(mark.bytes / (mark.high - mark.low), 1);
    for (let row = first; row <= last; row++) {
      if (changes[row].length === 0 || (reused && kind <= GPU_FAULT)) {
        shares[row] = wasOnGpu ? 1 : 0;
        firstSeenLeaving[row] ||= kind > GPU_FAULT;
        changes[row].push([mark.start, shares[row]]);
      }
      if (kind <= GPU_FAULT) continue;
      const covered =
        Math.min(mark.high, low + (row + 1) * rowBytes) - Math.max(mark.low, low + row * rowBytes);
      const part = clamp((density * covered) / rowBytes, 0, 1);
      // A move between GPUs, or between host nodes, proves that this part of the row is on that side.
      if (kind !== SIDEWAYS) shares[row] = clamp(shares[row] + (kind === TO_GPU ? part : -part), 0, 1);
      else shares[row] = wasOnGpu ? Math.max(shares[row], part) : Math.min(shares[row], 1 - part);
      changes[row].push([mark.end, shares[row]]);
    }
  }
  for (let row = 1; row < rows; row++) {
    const [own, below] = [changes[row][0], changes[row - 1][0]];
    if (firstSeenLeaving[row] && below && below[1] === own[1]) own[0] = Math.min(own[0], below[0]);
  }
  if (reused) for (const steps of changes) steps.at(-1)?.fill(null, 1);
  return changes;
}

const channels = (name) =>
  colour(name)
    .match(/\w\w/g)
    .map((digits) => parseInt(digits, 16));

// A picture of the shares, one pixel each, lowest row at the bottom. The host's side is hatched.
function residencyPicture(changes, columns, columnOf, lastColumn) {
  const [host, hatch, gpu] = ["host-holds", "host-hatch", "gpu-holds"].map(channels);
  const picture = new ImageData(columns, changes.length);
  changes.forEach((steps, row) => {
    const y = changes.length - 1 - row;
    let column = steps.length > 0 ? columnOf(steps[0][0]) : 0;
    steps.forEach(([, share], index) => {
      const end = Math.min(index + 1 < steps.length ? columnOf(steps[index + 1][0]) : columns, lastColumn);
      for (; column < end && share !== null; column++) {
        const own = (column + y) % 7 === 0 ? hatch : host;
        const at = (y * columns + column) * 4;
        for (let channel = 0; channel < 3; channel++)
          picture.data[at + channel] = own[channel] + (gpu[channel] - own[channel]) * share;
        picture.data[at + 3] = 255;
      }
    });
  });
  const canvas = element("canvas", { width: columns, height: changes.length });
  canvas.getContext("2d").putImageData(picture, 0, 0);
  return canvas;
}
