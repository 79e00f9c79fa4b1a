// The profile, unpacked, and how its figures are written.

const data = JSON.parse(document.getElementById("data").textContent);
const facts = data.facts[0];

const [CPU_FAULT, GPU_FAULT, TO_GPU, TO_HOST, SIDEWAYS, KERNEL, COPY, PREFETCH, WAIT, RANGE] =
  Array(10).keys();
// By the words of the views, which the data lists in `words`.
const KINDS = {
  cpu_fault: CPU_FAULT,
  gpu_fault: GPU_FAULT,
  host_to_device: TO_GPU,
  device_to_host: TO_HOST,
  device_to_device: SIDEWAYS,
  host_to_host: SIDEWAYS,
  kernel: KERNEL,
  graph: KERNEL,
  memcpy: COPY,
  memset: COPY,
  prefetch: PREFETCH,
  wait: WAIT,
  range: RANGE,
};
const CAUSES = {
  unknown: "unknown cause",
  gpu_fault: "fault",
  cpu_fault: "fault",
  unseen_fault: "fault",
  speculation: "driver's speculation",
  prefetch_call: "prefetch call",
  eviction: "eviction",
  access_counters: "access counters",
};

// Reads the numbers of pack() in bins.cpp, and makes an item of each `width` of them.
function unpack(text, width, make) {
  const items = [];
  const numbers = new Array(width);
  for (let at = 0, filled = 0, value = 0, scale = 1; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code >= 94) {
      value += (code - 94) * scale;
      scale *= 32;
      continue;
    }
    numbers[filled++] = value + (code - (code >= 65 ? 55 : 48)) * scale;
    value = 0;
    scale = 1;
    if (filled === width) {
      items.push(make(numbers));
      filled = 0;
    }
  }
  return items;
}

// A mark is one event, or the bounding box of several. Its series has their links, and gets their count.
function unpackLayer(layer) {
  const allSeries = unpack(layer.series, data.traits.length, (n) => {
    const traits = Object.fromEntries(data.traits.map((trait, at) => [trait, n[at]]));
    const word = data.words[traits.kind];
    return { ...traits, word, kind: KINDS[word], events: 0, selected: true };
  });
  let start = 0;
  const marks = unpack(layer.marks, 7, (n) => {
    const series = allSeries[n[0]];
    start += n[1];
    series.events += n[5];
    return { series, start, end: start + n[2], low: n[3], high: n[3] + n[4], events: n[5], bytes: n[6] };
  });
  return { allSeries, marks, exact: layer.exact, knows: (trait) => data.traits.indexOf(trait) < layer.traits };
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return groups;
}

const byId = (rows) => new Map(rows.map((row) => [row.id, row]));
const events = unpackLayer(data.events);
unpack(data.events.figures, 3, (n) => [...n]).forEach(([paging_ns, faults, migrated_bytes], at) => {
  const series = events.allSeries[at];
  const [gpu_faults, cpu_faults] = series.kind === GPU_FAULT ? [faults, 0] : [0, faults];
  Object.assign(series, { paging_ns, gpu_faults, cpu_faults, migrated_bytes });
});
const spans = unpackLayer(data.spans);
const launches = spans.marks.filter((mark) => mark.series.kind < WAIT);
const liveBytes = unpack(data.live, 2, ([time, bytes]) => ({ time, bytes }));
const allocations = byId(data.allocations);
const kernels = byId(data.kernels);
const hostLines = byId(data.lines);
const launchSites = byId(data.launch_sites);
const rangeNames = byId(data.ranges);
const sources = new Map(data.sources);
const crashes = data.failures.filter((failure) => failure.fatal && failure.time_ns !== null);

function scaled(amount, step, units) {
  if (amount === null) return "n/r";
  let unit = 0;
  for (; amount >= 999.5 && unit < units.length - 1; unit++) amount /= step;
  return `${Number(Number(amount).toPrecision(3))} ${units[unit]}`;
}

const bytesText = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
const durationText = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
const countText = (count) => (count === null ? "n/r" : count.toLocaleString("en-US"));
const counted = (count, noun, suffix = "s") => `${countText(count)} ${noun}${count === 1 ? "" : suffix}`;
const baseName = (path) => String(path).split("/").pop();
const placeText = (row) => (row.file ? `${baseName(row.file)}:${row.line}` : "");
const kernelName = (id) => kernels.get(id)?.short_name ?? "other launches";
const lineName = (row) => baseName(row.place) + (row.approximate ? " (nearest line)" : "");
const sumOf = (rows, key) => rows.reduce((sum, row) => sum + row[key], 0);
const joined = (parts, between) => parts.filter((part) => part).join(between);

function bufferName({ id, name, is_pool, allocations: count }) {
  const own = is_pool ? `pool ${name ?? id}` : (name ?? (count === 1 ? `allocation ${id}` : "unnamed"));
  return count === 1 ? own : `${own} (x${countText(count)})`;
}

function bufferSize({ id, bytes, hex, allocations: count }) {
  return bytesText(bytes) + (count === 1 ? ` at ${hex}, id ${id}` : ` on average, from id ${id}`);
}

function bufferPlace(row) {
  const pool = allocations.get(row.pool_id);
  const inPool = pool && `in ${bufferName(pool)}${row.pools > 1 ? " and others" : ""}`;
  return joined([placeText(row), inPool], ", ");
}

// A moment, with enough digits to tell it from one `step` later.
function timeText(ns, step) {
  const [size, unit] = ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
  return `${(ns / size).toFixed(clamp(Math.ceil(Math.log10(size / step)), 0, 9))} ${unit}`;
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

const $ = (id) => document.getElementById(id);

// Strings among the children become text nodes, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child));
  return made;
}

const div = (className, ...children) => element("div", { className }, ...children);
const note = (text, tag = "p") => element(tag, { className: "note" }, text);
const button = (text, onclick, more) => element("button", { type: "button", onclick, ...more }, text);
