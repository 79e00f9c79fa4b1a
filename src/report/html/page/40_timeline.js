// The timeline: rows of bars and histograms, under a heading for each stream and host thread.

// What the timeline's histograms and the maps call each kind of event, in the order that the maps paint them.
const LAYERS = [
  { kind: TO_GPU, title: "moved to GPU", row: "to GPU", ink: "gpu-move" },
  { kind: TO_HOST, title: "moved to host", row: "to host", ink: "host-move" },
  { kind: SIDEWAYS, title: "moved elsewhere", row: "other moves", ink: "prefetch" },
  { kind: GPU_FAULT, title: "GPU fault", row: "GPU faults", ink: "gpu" },
  { kind: CPU_FAULT, title: "CPU fault", row: "CPU faults", ink: "host" },
];
const layerOf = (kind) => LAYERS.find((layer) => layer.kind === kind);
const SPAN_COLOURS = {
  [KERNEL]: "kernel",
  [COPY]: "copy",
  [PREFETCH]: "prefetch",
  [WAIT]: "wait",
  [RANGE]: "range",
};

function spanName({ kind, name }) {
  if (kind === WAIT) return "waits for the GPU";
  return kind === RANGE ? (rangeNames.get(name)?.name ?? "range") : kernelName(name);
}

function barsRow(marks) {
  const height = 20;
  return {
    height,
    paint(plot, top) {
      const { context } = plot;
      for (const mark of marks.filter(visible)) {
        const { kind, detail, selected } = mark.series;
        const [left, width] = plot.pixels(mark.start, mark.end, 1.5);
        const untimed = kind < WAIT && detail === 1;
        context.globalAlpha = selected ? 1 : 0.2;
        context.fillStyle = context.strokeStyle = colour(SPAN_COLOURS[kind]);
        if (untimed) context.strokeRect(left + 0.5, top + 2.5, Math.max(width - 1, 4), height - 4);
        else context.fillRect(left, top + 2, width > 4 ? width - 1 : width, height - 3);
        if (width < 30) continue;
        const text = String(spanName(mark.series));
        const letters = Math.floor((width - 8) / 6.5);
        const ink = kind === WAIT ? "muted" : kind === RANGE || untimed ? "ink" : "on-bar";
        const fitted = text.length > letters ? `${text.slice(0, letters - 1)}…` : text;
        label(context, fitted, left + 4, top + height / 2 + 1, ink);
      }
      context.globalAlpha = 1;
    },
    at(plot, x) {
      const distance = (mark) => Math.max(plot.x(mark.start) - x, x - plot.x(mark.end), 0);
      const mark = marks.reduce((best, other) => (distance(other) <= distance(best) ? other : best));
      if (distance(mark) > 5) return null;
      const { kind, detail, launch } = mark.series;
      const title = `${spanName(mark.series)}${launch ? `, launch ${launch}` : ""}${mark.events > 1 ? ` (${countText(mark.events)} times)` : ""}`;
      const length =
        kind < WAIT && detail === 1
          ? "Its times were not recorded. Called"
          : durationText(mark.end - mark.start);
      return {
        text: `${title}\n${length} at ${timeText(mark.start, 1000)}`,
        choose: kind < WAIT ? () => toggleLaunch(mark.series) : null,
      };
    },
  };
}

// How much happened in each two pixels. What the filter leaves out stays as a shadow.
function histogramRow(marks) {
  const { kind, row: title, ink } = layerOf(marks[0].series.kind);
  const [measure, amountText] = kind <= GPU_FAULT ? ["events", countText] : ["bytes", bytesText];
  const height = 24;
  let chosen = [];
  return {
    height,
    title,
    paint(plot, top) {
      const all = new Float64Array(Math.ceil(plot.columns / 2));
      chosen = new Float64Array(all.length);
      for (const mark of marks) {
        if (!visible(mark)) continue;
        const left = (plot.x(mark.start) - GUTTER) / 2;
        const right = Math.max((plot.x(mark.end) - GUTTER) / 2, left + 0.001);
        for (let cell = Math.max(Math.floor(left), 0); cell < Math.min(right, all.length); cell++) {
          const share = (mark[measure] * (Math.min(right, cell + 1) - Math.max(left, cell))) / (right - left);
          all[cell] += share;
          if (mark.series.selected) chosen[cell] += share;
        }
      }
      const most = Math.max(...all);
      const paintCells = (amounts, fill) => {
        plot.context.fillStyle = colour(fill);
        amounts.forEach((amount, cell) => {
          const size = Math.max((amount / most) * (height - 4), 2);
          if (amount > 0) plot.context.fillRect(GUTTER + cell * 2, top + height - 1 - size, 2, size);
        });
      };
      paintCells(all, "rule");
      paintCells(chosen, ink);
    },
    at(plot, x) {
      const amount = chosen[Math.floor((x - GUTTER) / 2)];
      const length = durationText(plot.time(x + 2) - plot.time(x));
      return amount
        ? { text: `${title}: about ${amountText(Math.max(Math.round(amount), 1))} in ${length}` }
        : null;
    },
  };
}

function liveRow() {
  const height = 24;
  const most = liveBytes.reduce((peak, level) => Math.max(peak, level.bytes), 1);
  return {
    height,
    title: "live",
    paint(plot, top) {
      plot.context.fillStyle = colour("rule");
      liveBytes.forEach(({ time, bytes }, index) => {
        const end = liveBytes[index + 1]?.time ?? whole.end;
        const [left, width] = plot.pixels(time, end, 1);
        const size = (bytes / most) * (height - 4);
        if (visible({ start: time, end }))
          plot.context.fillRect(Math.floor(left), top + height - 1 - size, Math.ceil(width), size);
      });
      const start = Math.max(plot.x(liveBytes[0].time), GUTTER);
      label(plot.context, `at most ${bytesText(most)}`, start + 4, top + height / 2 + 1);
    },
    at: (plot, x) => ({
      text: `${bytesText(liveBytes.findLast(({ time }) => time <= plot.time(x))?.bytes ?? 0)} of managed memory is live`,
    }),
  };
}

// One row for each of these kinds that is among the marks.
function histogramRows(marks, kinds) {
  const byKind = grouped(marks, (mark) => mark.series.kind);
  return kinds.filter((kind) => byKind.has(kind)).map((kind) => histogramRow(byKind.get(kind)));
}

function timelineSections() {
  const memory = { title: "Memory", rows: histogramRows(events.marks, [TO_GPU, TO_HOST, SIDEWAYS]) };
  if (liveBytes.length > 0) memory.rows.unshift(liveRow());

  const paging = grouped(events.marks, (mark) => mark.series.lane);
  const bars = grouped(spans.marks, (mark) => mark.series.lane);
  const lanes = data.lanes.map((lane, index) => {
    const levels = grouped(bars.get(index) ?? [], ({ series }) => (series.kind === RANGE ? series.detail : 3));
    const rows = [0, 1, 2, 3].filter((level) => levels.has(level)).map((level) => barsRow(levels.get(level)));
    return { ...lane, rows: [...rows, ...histogramRows(paging.get(index) ?? [], [CPU_FAULT, GPU_FAULT])] };
  });
  const order = (lane) => (lane.process || 2 ** 50) * 2 + (lane.kind === "stream" ? 1 : 0);
  lanes.sort((a, b) => order(a) - order(b) || a.title.localeCompare(b.title, "en", { numeric: true }));
  return [memory, ...lanes].filter((section) => section.rows.length > 0);
}

function timelineSubject() {
  const sections = timelineSections();
  let height = 0;
  for (const section of sections) {
    section.top = height;
    // The heading needs a line that no row's own title takes.
    if (section.rows[0].title && section.title !== "Memory") height += 16;
    for (const row of section.rows) [row.top, height] = [height, height + row.height];
    section.bottom = height += 3;
  }
  const rows = sections.flatMap((section) => section.rows);
  return {
    height: height + AXIS_HEIGHT,
    paint(plot) {
      const { context } = plot;
      for (const section of sections) {
        context.fillStyle = colour("rule");
        context.fillRect(0, section.bottom - 1, GUTTER + plot.columns, 1);
        context.font = `600 ${FONT}`;
        label(context, section.title, 0, section.top + 11, "ink", "left", GUTTER - 6);
        context.font = FONT;
      }
      for (const row of rows) {
        if (row.title) label(context, row.title, GUTTER - 8, row.top + row.height / 2 + 1, "muted", "right");
        row.paint(plot, row.top);
      }
    },
    at: (plot, x, y) => rows.find((row) => y >= row.top && y < row.top + row.height)?.at(plot, x),
  };
}
