function setDark(dark) {
  document.documentElement.classList.toggle("dark", dark);
  palette.clear();
  showLegend();
  redraw();
}

const timeline = new Plot($("timeline"), timelineSubject());
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

plots.add(timeline);
prefersDark.onchange = () => setDark(prefersDark.matches);
window.onresize = redraw;
// The timeline's keys work anywhere, but for the arrows, which scroll.
document.onkeydown = (event) => {
  if (event.defaultPrevented || event.target === $("search") || event.key.startsWith("Arrow")) return;
  if (event.key === "Escape") setFilter([]);
  else timeline.key(event);
};
// A double-click's first click may choose a mark, which moves the pictures, so the second can land anywhere.
let filterBeforeClick = null;
document.onmousedown = (event) => {
  const { detail, target } = event;
  if (detail === 1) filterBeforeClick = target.matches("canvas[role]") ? [...filter] : null;
  if (detail !== 2 || !filterBeforeClick) return;
  event.preventDefault();
  for (const plot of plots) plot.drag = null;
  setFilter(filterBeforeClick);
  showWholeRun();
};
$("theme").onclick = () => setDark(!document.documentElement.classList.contains("dark"));
for (const control of $("zoom").children) control.onclick = KEYS[control.value];
$("more-maps").onclick = () => {
  mapsWanted += 8;
  showMaps();
};

$("pictures").hidden = events.marks.length + launches.length + liveBytes.length === 0;
$("map-notes").textContent = mapNotes();
$("table-notes").textContent = facts.complete
  ? ""
  : "n/r: not recorded, or none seen by a source that cannot prove there were none. Other figures are lower bounds.";
showOverview();
showFindings();
enableSearch();
setDark(prefersDark.matches);
applyFilter();
