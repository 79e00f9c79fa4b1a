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
document.onkeydown = (event) => {
  if (event.key !== "Escape") return;
  filter.clear();
  applyFilter();
};
$("theme").onclick = () => setDark(!document.documentElement.classList.contains("dark"));
$("zoom-in").onclick = () => showTimes(...zoomed(view, 0.5));
$("zoom-out").onclick = () => showTimes(...zoomed(view, 2));
$("earlier").onclick = () => showTimes(...panned(view, -0.5));
$("later").onclick = () => showTimes(...panned(view, 0.5));
$("zoom-reset").onclick = () => timeline.reset();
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
setDark(prefersDark.matches);
applyFilter();
