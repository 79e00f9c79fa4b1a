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

// These two return the new ends of an interval.
function zoomed({ start, end }, factor, about = (start + end) / 2) {
  return [about - (about - start) * factor, about + (end - about) * factor];
}

function panned({ start, end }, share) {
  return [start + (end - start) * share, end + (end - start) * share];
}

function matches(series, ...ignored) {
  for (const [trait, id] of filter) if (!ignored.includes(trait) && series[trait] !== id) return false;
  return true;
}

const knowsLaunches = events.knows("launch") && spans.knows("launch");

function applyFilter() {
  const involved = { launch: new Set(), name: new Set() };
  for (const series of events.allSeries) {
    series.selected = matches(series);
    if (series.selected) for (const trait in involved) involved[trait].add(series[trait]);
  }
  // A launch stays lit if it was chosen, or has a part in the chosen buffer's or line's paging.
  const link = knowsLaunches ? "launch" : "name";
  const byPaging = filter.has("allocation") || filter.has("site");
  for (const series of spans.allSeries) {
    const chosen = matches(series, "allocation", "site");
    series.selected = series.kind >= WAIT || (chosen && (!byPaging || involved[link].has(series[link])));
  }
  showMaps();
  showTables();
  showSelection();
  redraw();
}

// Choosing what is already chosen lets it go. The newest choice is last.
function toggle(trait, id) {
  const same = filter.get(trait) === id;
  filter.delete(trait);
  if (trait === "launch" || trait === "name") filter.delete(trait === "name" ? "launch" : "name");
  if (!same && id) filter.set(trait, id);
  applyFilter();
}

// Where launches were too many to keep apart, a launch stands for its kernel.
function toggleLaunch(series) {
  if (series.launch && knowsLaunches) toggle("launch", series.launch);
  else toggle("name", series.name);
}

let steppedTo = -1;
function stepLaunch(direction) {
  if (launches.length === 0) return;
  steppedTo = clamp(steppedTo + direction, 0, launches.length - 1);
  const launch = launches[steppedTo];
  if (launch.start > view.end || launch.end < view.start) {
    showTimes(...panned(view, (launch.start - view.start) / (view.end - view.start) - 0.25));
  }
  filter.delete("launch");
  filter.delete("name");
  toggleLaunch(launch.series);
}
