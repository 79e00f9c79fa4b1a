// What is being looked at: a window of time and a filter. Everything on the page follows them.

function wholeRun() {
  let [start, end] = [Infinity, 0];
  const crashMarks = crashes.map((crash) => ({ start: crash.time_ns, end: crash.time_ns }));
  for (const mark of events.marks.concat(launches, crashMarks))
    [start, end] = [Math.min(start, mark.start), Math.max(end, mark.end)];
  if (start === Infinity) [start, end] = [liveBytes[0]?.time ?? 0, liveBytes.at(-1)?.time ?? 0];
  const margin = Math.max((end - start) / 100, 500);
  return { start: Math.max(start - margin, 0), end: end + margin };
}

const whole = wholeRun();
const view = { ...whole };
const filter = new Map(); // trait to id
const hiddenLayers = new Set();
const plots = new Set();

let drawPending = false;
function redraw() {
  if (drawPending) return;
  drawPending = true;
  requestAnimationFrame(() => {
    drawPending = false;
    const length = view.end - view.start;
    $("window").value = `${durationText(length)} from ${timeText(view.start, length / 100)}`;
    for (const plot of plots) plot.draw();
  });
}

// Sets an interval to the one asked for, moved and cut to fit inside `bounds`.
function fit(interval, start, end, bounds, shortest) {
  const length = Math.min(Math.max(end - start, shortest), bounds.end - bounds.start);
  interval.start = clamp((start + end - length) / 2, bounds.start, bounds.end - length);
  interval.end = interval.start + length;
  redraw();
}

const showTimes = (start, end) => fit(view, start, end, whole, 100);
const middle = ({ start, end }) => (start + end) / 2;

// These three return the new ends of an interval.
function zoomed({ start, end }, factor, about = (start + end) / 2) {
  return [about - (about - start) * factor, about + (end - about) * factor];
}

function panned({ start, end }, share) {
  return [start + (end - start) * share, end + (end - start) * share];
}

function centred(interval, mark) {
  return panned(interval, (middle(mark) - middle(interval)) / (interval.end - interval.start));
}

function matches(series, ...ignored) {
  for (const [trait, id] of filter) if (!ignored.includes(trait) && series[trait] !== id) return false;
  return true;
}

const knowsLaunches = events.knows("launch") && spans.knows("launch");

// A launch is lit if it was chosen, or has a part in the chosen buffer's or line's paging.
function litLaunches(...ignored) {
  const link = knowsLaunches ? "launch" : "name";
  const paging = events.allSeries.filter((series) => matches(series, ...ignored));
  const involved = new Set(paging.map((series) => series[link]));
  const byPaging = filter.has("allocation") || filter.has("site");
  const isChosen = (series) => matches(series, "allocation", "site", ...ignored);
  return launches.filter(({ series }) => isChosen(series) && (!byPaging || involved.has(series[link])));
}

function applyFilter() {
  for (const series of events.allSeries) series.selected = matches(series);
  for (const series of spans.allSeries) series.selected = series.kind >= WAIT;
  for (const { series } of litLaunches()) series.selected = true;
  showMaps();
  showTables();
  showSelection();
  redraw();
}

function setFilter(choices) {
  filter.clear();
  for (const [trait, id] of choices) filter.set(trait, id);
  applyFilter();
}

// Choosing what is already chosen lets it go. The newest choice is last.
function toggle(trait, id) {
  const same = filter.get(trait) === id;
  filter.delete(trait);
  if (!same && (trait === "launch" || trait === "name")) filter.delete(trait === "name" ? "launch" : "name");
  if (!same && id) filter.set(trait, id);
  applyFilter();
}

// Where launches were too many to keep apart, a launch stands for its kernel.
function toggleLaunch(series) {
  if (series.launch && knowsLaunches) toggle("launch", series.launch);
  else toggle("name", series.name);
}

// Steps from the chosen launch, among those that the other filters leave lit.
let steppedTo = null;
function stepLaunch(direction) {
  const lit = litLaunches("launch");
  const isChosen = (mark) => (knowsLaunches ? mark.series.launch === filter.get("launch") : mark === steppedTo);
  if (lit.length === 0) return;
  steppedTo = lit[clamp(lit.findIndex(isChosen) + direction, 0, lit.length - 1)];
  if (!visible(steppedTo)) showTimes(...centred(view, steppedTo));
  const trait = knowsLaunches ? "launch" : "name";
  if (steppedTo.series[trait]) setFilter([...filter, [trait, steppedTo.series[trait]]]);
}

// Keeps what is chosen in view: of its marks, the one nearest to the middle.
function zoomTime(factor) {
  const marks = filter.has("launch") || filter.has("name") ? launches : events.marks;
  const chosen = filter.size > 0 ? marks.filter((mark) => mark.series.selected) : [];
  const distance = (mark) => Math.abs(middle(mark) - middle(view));
  const nearer = (best, mark) => (distance(mark) < distance(best) ? mark : best);
  const [start, end] = centred(view, chosen.reduce(nearer, chosen[0] ?? view));
  showTimes(...zoomed({ start, end }, factor));
}
