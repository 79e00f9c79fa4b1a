// For each buffer, address against time.

const FEW_FAULTS = 1500;
const marksByAllocation = grouped(events.marks, (mark) => mark.series.allocation);

// With room to spare, CPU faults are crosses and GPU faults dots.
function drawFault(context, kind, x, y) {
  context.beginPath();
  if (kind === GPU_FAULT) {
    context.arc(x, y, 2, 0, 2 * Math.PI);
    context.fill();
    return;
  }
  for (const side of [-2.5, 2.5]) {
    context.moveTo(x - 2.5, y - side);
    context.lineTo(x + 2.5, y + side);
  }
  context.stroke();
}

function checkered(context, ink) {
  const tile = element("canvas", { width: 6, height: 6 }).getContext("2d");
  tile.fillStyle = colour(ink);
  for (const corner of [0, 3]) tile.fillRect(corner, corner, 3, 3);
  return context.createPattern(tile.canvas, "repeat");
}

function markText(mark) {
  const { kind, detail, name, site, launch } = mark.series;
  const { title } = layerOf(kind);
  const cause = kind > GPU_FAULT && data.words[detail];
  const lines = [
    kind <= GPU_FAULT
      ? counted(mark.events, title) + (detail ? ", first touch" : "")
      : `${bytesText(mark.bytes)} ${title} (${CAUSES[cause]})`,
    `at ${timeText(mark.start, 1000)}, offsets 0x${mark.low.toString(16)} to 0x${mark.high.toString(16)}`,
  ];
  if (site) lines.push(`from ${lineName(hostLines.get(site))}`);
  const by = kind === CPU_FAULT || cause === "cpu_fault" ? "taken earlier by" : "by";
  if (name) lines.push(`${by} ${kernelName(name)}${launch ? `, launch ${launch}` : ""}`);
  return lines.join("\n");
}

class AddressMap {
  constructor(allocation) {
    this.allocation = allocation;
    this.marks = marksByAllocation.get(allocation.id);
    const top = this.marks.reduce((most, mark) => Math.max(most, mark.high), allocation.largest || 1);
    this.bounds = { start: 0, end: top };
    this.offsets = { ...this.bounds };
    this.shown = [];
  }

  get rows() {
    return filter.has("allocation") ? 320 : this.bounds.end <= 4096 ? 40 : 144;
  }

  get height() {
    return this.rows + AXIS_HEIGHT;
  }

  y(offset) {
    return this.rows * (1 - (offset - this.offsets.start) / (this.offsets.end - this.offsets.start));
  }

  offset(y) {
    return this.offsets.start + (1 - y / this.rows) * (this.offsets.end - this.offsets.start);
  }

  showOffsets(start, end) {
    fit(this.offsets, start, end, this.bounds, 4 * 4096);
  }

  zoomRows(top, bottom) {
    this.showOffsets(this.offset(bottom), this.offset(top));
  }

  resetRows() {
    this.showOffsets(this.bounds.start, this.bounds.end);
  }

  key(name) {
    const ends = {
      "]": zoomed(this.offsets, 0.5),
      "[": zoomed(this.offsets, 2),
      ArrowUp: panned(this.offsets, 0.25),
      ArrowDown: panned(this.offsets, -0.25),
    }[name];
    return ends && (() => this.showOffsets(...ends));
  }

  paint(plot) {
    const { context } = plot;
    this.paintOffsets(context);
    context.save();
    context.beginPath();
    context.rect(GUTTER, 0, plot.columns, this.rows);
    context.clip();
    if (facts.has_migrations && !hiddenLayers.has("holds")) this.paintResidency(plot);
    this.paintMarks(plot);
    if (this.allocation.free_ns !== null) {
      const x = plot.x(this.allocation.free_ns);
      label(context, "freed", x + 5, this.rows / 2);
      context.fillRect(x, 0, 1, this.rows);
    }
    context.restore();
    context.strokeStyle = colour("rule");
    context.strokeRect(GUTTER + 0.5, 0.5, plot.columns - 1, this.rows - 1);
  }

  paintOffsets(context) {
    const { start, end } = this.offsets;
    const step = 2 ** Math.max(Math.ceil(Math.log2(((end - start) / this.rows) * 30)), 0);
    for (let tick = 0; tick < 12; tick++) {
      const offset = (Math.ceil(start / step) + tick) * step;
      if (offset > end) break;
      const text = offset / step < 100 ? bytesText(offset) : `0x${offset.toString(16)}`;
      label(context, `+${text}`, GUTTER - 8, clamp(this.y(offset), 6, this.rows - 5), "muted", "right");
      context.fillRect(GUTTER - 4, clamp(Math.round(this.y(offset)), 0, this.rows - 1), 4, 1);
    }
  }

  paintResidency(plot) {
    const columnOf = (time) => clamp(Math.round(plot.x(time) - GUTTER), 0, plot.columns);
    const { start, end } = this.offsets;
    const { allocations: count, largest, free_ns } = this.allocation;
    const reused = free_ns !== null && this.bounds.end <= largest * (count - 1);
    const changes = residency(this.marks, this.rows, start, end, reused);
    const lastColumn = columnOf(this.allocation.free_ns ?? whole.end);
    plot.context.imageSmoothingEnabled = false;
    plot.context.drawImage(residencyPicture(changes, plot.columns, columnOf, lastColumn), GUTTER, 0);
  }

  // Moves to the GPU are painted again, checkered, where the host's marks may hide them.
  paintMarks(plot) {
    const inView = (mark) => visible(mark) && mark.high >= this.offsets.start && mark.low <= this.offsets.end;
    this.shown = this.marks.filter((mark) => inView(mark) && !hiddenLayers.has(mark.series.kind));
    const byKind = grouped(this.shown, (mark) => mark.series.kind);
    const marksOf = (kind) => byKind.get(kind) ?? [];
    for (const { kind, ink } of LAYERS) this.paintLayer(plot, kind, marksOf(kind), colour(ink));

    const columnsOf = (mark) => [Math.max(plot.x(mark.start) - 2, 0), plot.x(mark.end) + 2];
    const hasHost = new Uint8Array(GUTTER + plot.columns);
    for (const mark of [TO_HOST, CPU_FAULT].flatMap(marksOf)) hasHost.fill(1, ...columnsOf(mark));
    const covered = marksOf(TO_GPU).filter((mark) => hasHost.subarray(...columnsOf(mark)).includes(1));
    this.paintLayer(plot, TO_GPU, covered, checkered(plot.context, layerOf(TO_GPU).ink));
  }

  paintLayer(plot, kind, marks, style) {
    const { context } = plot;
    const few = kind <= GPU_FAULT && sumOf(marks, "events") < FEW_FAULTS;
    context.fillStyle = context.strokeStyle = style;
    for (const mark of marks) {
      const [left, width] = plot.pixels(mark.start, mark.end, kind <= GPU_FAULT ? 1 : 2);
      const top = Math.max(this.y(mark.high), -9);
      const height = Math.max(Math.min(this.y(mark.low), this.rows + 9) - top, 1);
      // A large box of few events is faint, so that it does not read as solid.
      const solid = kind <= GPU_FAULT ? mark.events / (width * height) : mark.bytes / (mark.high - mark.low);
      const single = few && (mark.events === 1 || width * height < 9);
      context.globalAlpha = (mark.series.selected ? 1 : 0.08) * (single ? 1 : clamp(solid, 0.25, 1));
      if (single) drawFault(context, kind, left, clamp(top + height / 2, 3, this.rows - 3));
      else context.fillRect(left, top, width, height);
    }
    context.globalAlpha = 1;
  }

  at(plot, x, y) {
    let [nearest, least] = [null, 6];
    for (const mark of this.shown) {
      const across = Math.max(plot.x(mark.start) - x, x - plot.x(mark.end), 0);
      const distance =
        across > least ? across : across + Math.max(this.y(mark.high) - y, y - this.y(mark.low), 0);
      if (distance < least) [nearest, least] = [mark, distance];
    }
    if (!nearest) return null;
    const { series } = nearest;
    return {
      text: markText(nearest),
      choose: () => (series.site ? toggle("site", series.site) : toggleLaunch(series)),
    };
  }
}

const mapCards = new Map();
let mapsWanted = 4;

function mapCard(allocation) {
  const name = bufferName(allocation);
  const ariaLabel = `Map of ${name}: address against time`;
  const canvas = element("canvas", { tabIndex: 0, role: "img", ariaLabel });
  const about = [
    bufferSize(allocation),
    bufferPlace(allocation),
    `${bytesText(allocation.migrated_bytes)} moved`,
    `${durationText(allocation.paging_ns)} paging`,
  ];
  const figures = note(joined(about, " · "), "span");
  const heading = element("h3", {}, filterButton(name, "allocation", allocation.id), figures);
  return { card: div("card map", heading, canvas), plot: new Plot(canvas, new AddressMap(allocation)) };
}

function showMaps() {
  const active = new Set(
    events.allSeries.filter((series) => series.selected && series.events > 0).map((series) => series.allocation),
  );
  const candidates = data.allocations.filter(({ id }) => active.has(id));
  for (const { plot } of mapCards.values()) plots.delete(plot);
  const cards = candidates.slice(0, mapsWanted).map((allocation) => {
    if (!mapCards.has(allocation.id)) mapCards.set(allocation.id, mapCard(allocation));
    plots.add(mapCards.get(allocation.id).plot);
    return mapCards.get(allocation.id).card;
  });
  if (cards.length === 0) cards.push(div("card", "No listed buffer has events here. See the tables."));
  keepingFocus(() => $("maps").replaceChildren(...cards));
  $("more-maps").hidden = candidates.length <= mapsWanted;
  $("more-maps").textContent = `Show more buffers (${candidates.length - mapsWanted} left)`;
  redraw();
}

// A checkbox that hides a layer. Returns the context in which to paint its swatch.
function addToLegend(layer, title) {
  const onchange = () => {
    if (!hiddenLayers.delete(layer)) hiddenLayers.add(layer);
    for (const box of $("legend").querySelectorAll("input")) box.checked = !hiddenLayers.has(box.layer);
    redraw();
  };
  const swatch = element("canvas");
  const box = element("input", { type: "checkbox", checked: !hiddenLayers.has(layer), layer, onchange });
  $("legend").append(element("label", {}, box, swatch, title));
  return sizedContext(swatch, 12);
}

function showLegend() {
  $("legend").replaceChildren();
  if (facts.has_migrations) {
    const holding = (share) => residencyPicture(Array(12).fill([[0, share]]), 18, () => 0, 18);
    addToLegend("holds", "on the host").drawImage(holding(0), 0, 0);
    addToLegend("holds", "on a GPU").drawImage(holding(1), 0, 0);
  }
  for (const { kind, title, ink } of LAYERS) {
    if (!events.allSeries.some((series) => series.kind === kind)) continue;
    const context = addToLegend(kind, title);
    context.fillStyle = context.strokeStyle = colour(ink);
    if (kind <= GPU_FAULT) drawFault(context, kind, 9, 6);
    else context.fillRect(0, 0, 18, 12);
  }
}

function mapNotes() {
  const listed = sumOf(data.allocations, "allocations");
  const notes = [
    "Blank: not allocated, not touched yet, or no event shows where it is.",
    !events.exact &&
      "Neighbouring events are merged to keep this file small; the Perfetto export has every one.",
    !facts.has_migrations && "Migrations were not recorded, so which side holds the pages is unknown.",
    !facts.complete &&
      "The recording is not known to be complete: events may be missing, and the side shown may be wrong.",
    facts.sampled && "GPU faults were only sampled, so they are on the timeline but not on the maps.",
    listed > data.allocations.length &&
      "Repeats of a buffer share its map, and those live at once are stacked.",
    facts.allocations > listed &&
      `${countText(listed)} of ${countText(facts.allocations)} allocations have maps.`,
  ];
  return joined(notes, " ");
}
