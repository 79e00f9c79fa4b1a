// A canvas with time along it, and the mouse and keys that all such canvases share.

const GUTTER = innerWidth < 600 ? 96 : 150;
const AXIS_HEIGHT = 20;
const FONT = "11px system-ui, sans-serif";

const palette = new Map();
function colour(name) {
  if (!palette.has(name))
    palette.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
  return palette.get(name);
}

function sizedContext(canvas, height) {
  const scale = window.devicePixelRatio;
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * scale;
  canvas.height = height * scale;
  const context = canvas.getContext("2d", { willReadFrequently: true }); // a drag reads the picture back
  context.scale(scale, scale);
  context.font = FONT;
  context.textBaseline = "middle";
  return context;
}

function label(context, text, x, y, ink = "muted", align = "left", widest = undefined) {
  context.fillStyle = colour(ink);
  context.textAlign = align;
  context.fillText(text, x, y, widest);
}

function showWholeRun() {
  for (const { plot } of mapCards.values()) plot.subject.resetRows();
  showTimes(whole.start, whole.end);
}

const KEYS = {
  "+": () => zoomTime(0.5),
  "=": () => zoomTime(0.5),
  "-": () => zoomTime(2),
  ArrowLeft: () => showTimes(...panned(view, -0.25)),
  ArrowRight: () => showTimes(...panned(view, 0.25)),
  "/": () => $("search").focus(),
  0: showWholeRun,
  n: () => stepLaunch(1),
  p: () => stepLaunch(-1),
};

// `subject` has height, paint(plot) and at(plot, x, y), which may return { text, choose }. One with an
// address axis also has zoomRows(fromY, toY), resetRows() and key(name).
class Plot {
  constructor(canvas, subject) {
    Object.assign(this, { canvas, subject, drag: null });
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = (event) => this.release(event);
    canvas.onpointercancel = () => {
      this.drag = null;
    };
    canvas.onpointerleave = () => {
      $("tooltip").hidden = true;
    };
    canvas.onkeydown = (event) => this.key(event);
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  x(time) {
    return GUTTER + ((time - view.start) / (view.end - view.start)) * this.columns;
  }

  time(x) {
    return view.start + ((x - GUTTER) / this.columns) * (view.end - view.start);
  }

  // The pixels from one time to another, at least `least` wide and cut to the plot.
  pixels(start, end, least) {
    const left = Math.max(this.x(start), GUTTER);
    return [left, Math.max(Math.min(this.x(end), GUTTER + this.columns) - left, least)];
  }

  draw() {
    this.context = sizedContext(this.canvas, this.subject.height);
    this.columns = Math.max(this.canvas.clientWidth - GUTTER, 1);
    this.subject.paint(this);
    this.drawCrashes();
    this.drawAxis();
  }

  drawAxis() {
    const rough = ((view.end - view.start) / this.columns) * 100;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
    const top = this.subject.height - AXIS_HEIGHT;
    for (let tick = 0; tick < 100; tick++) {
      const time = (Math.ceil(view.start / step) + tick) * step;
      const x = Math.round(this.x(time));
      if (x > GUTTER + this.columns - 25) break;
      label(this.context, timeText(time, step), x, top + 13, "muted", "center");
      this.context.fillRect(x, top, 1, 4);
    }
  }

  drawCrashes() {
    for (const crash of crashes.filter(({ time_ns: time }) => time >= view.start && time <= view.end)) {
      const x = this.x(crash.time_ns);
      label(this.context, "crash", x - 5, 8, "bad", "right");
      this.context.fillRect(x - 1, 0, 2, this.subject.height - AXIS_HEIGHT);
    }
  }

  press(event) {
    if (event.button !== 0) return;
    this.drag = { x: event.offsetX, y: event.offsetY, picture: null };
    this.canvas.setPointerCapture(event.pointerId);
  }

  // The box dragged so far, or null for a click. A flat drag takes every row.
  box({ offsetX: x, offsetY: y }) {
    if (Math.abs(x - this.drag.x) < 5) return null;
    const rows = this.subject.zoomRows && Math.abs(y - this.drag.y) > 12;
    const [top, bottom] = rows
      ? [Math.min(y, this.drag.y), Math.max(y, this.drag.y)]
      : [0, this.subject.height - AXIS_HEIGHT];
    const left = Math.max(Math.min(x, this.drag.x), GUTTER);
    const right = Math.max(x, this.drag.x, GUTTER);
    return { left, right, top, bottom, rows };
  }

  move(event) {
    const tooltip = $("tooltip");
    const hit =
      this.drag || event.offsetX < GUTTER ? null : this.subject.at(this, event.offsetX, event.offsetY);
    tooltip.hidden = !hit;
    if (hit) {
      tooltip.textContent = hit.text;
      tooltip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - 460), 0)}px`;
      tooltip.style.top = `${Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight - 4)}px`;
    }
    const box = this.drag && this.box(event);
    if (!box) return;
    this.drag.picture ??= this.context.getImageData(0, 0, this.canvas.width, this.canvas.height);
    this.context.putImageData(this.drag.picture, 0, 0);
    this.context.fillStyle = "#8885";
    this.context.fillRect(box.left, box.top, box.right - box.left, box.bottom - box.top);
  }

  release(event) {
    if (!this.drag) return;
    const box = this.box(event);
    this.drag = null;
    if (box?.rows) this.subject.zoomRows(box.top, box.bottom);
    if (box) showTimes(this.time(box.left), this.time(box.right));
    else if (event.offsetX >= GUTTER) this.subject.at(this, event.offsetX, event.offsetY)?.choose?.();
    redraw();
  }

  // The plain wheel is left to scroll the page.
  wheel(event) {
    const sideways = event.shiftKey
      ? event.deltaX + event.deltaY
      : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      const factor = Math.exp(clamp(event.deltaY, -60, 60) / 150);
      showTimes(...zoomed(view, factor, this.time(Math.max(event.offsetX, GUTTER))));
    } else if (sideways) {
      showTimes(...panned(view, sideways / this.columns));
    } else {
      return;
    }
    event.preventDefault();
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const action = KEYS[event.key] ?? this.subject.key?.(event.key);
    if (!action) return;
    event.preventDefault();
    action();
  }
}

const visible = (mark) => mark.end >= view.start && mark.start <= view.end;
