
const hues = ["#56b4e9", "#e69f00", "#2fbf94", "#f0e442", "#cc79a7", "#8f9ff0", "#f08a4b", "#b5d96a"];
const laneHeight = 26;
const axisHeight = 22;

function drawAxis(pen, view, width, ink) {
  const span = view.end - view.start;
  const rough = span / 8;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  pen.fillStyle = ink;
  for (let i = 0, first = Math.ceil(view.start / step); i < 12 && (first + i) * step <= view.end; i++) {
    const x = ((first + i) * step - view.start) / span * width;
    pen.fillRect(x, axisHeight - 6, 1, 6);
    pen.fillText(`${Number(((first + i) * step).toPrecision(10))} s`, x + 3, 9);
  }
}

// An arrow without a lane at one end is a ring: a message that was never sent, or never arrived.
function drawArrow(pen, fromX, fromY, toX, toY) {
  if (fromY === undefined || toY === undefined) {
    const [x, y] = fromY === undefined ? [toX, toY] : [fromX, fromY];
    pen.moveTo(Math.max(x, 6) + 5, y);
    pen.arc(Math.max(x, 6), y, 5, 0, 2 * Math.PI);
    return;
  }
  const angle = Math.atan2(toY - fromY, toX - fromX);
  pen.moveTo(fromX, fromY);
  pen.lineTo(toX, toY);
  for (const turn of [-0.45, 0.45]) {
    pen.moveTo(toX, toY);
    pen.lineTo(toX - 8 * Math.cos(angle + turn), toY - 8 * Math.sin(angle + turn));
  }
}

function drawTimeline(trace, view) {
  const canvas = byId("lanes");
  const width = canvas.clientWidth;
  const height = axisHeight + laneHeight * trace.Lanes.length;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  const ink = getComputedStyle(document.body).color;
  const x = (time) => (time - view.start) / (view.end - view.start) * width;
  const middle = (lane) => (lane < 0 ? undefined : axisHeight + (trace.rows[lane] + 0.5) * laneHeight);
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "11px sans-serif", textBaseline: "middle", strokeStyle: ink });
  drawAxis(pen, view, width, ink);
  for (const [lane, value, depth, start, end] of trace.Slices) {
    if (end < view.start || start > view.end) continue;
    const left = Math.max(x(start), 0);
    const length = Math.min(x(end), width) - left;
    const half = Math.max(10 - 2 * depth, 4);
    pen.fillStyle = trace.colours[value];
    pen.fillRect(left, middle(lane) - half, Math.max(length - 0.5, 0.7), 2 * half);
    if (length > 7 * trace.Values[value].length + 6) {
      pen.fillStyle = "#000";
      pen.fillText(trace.Values[value], left + 14, middle(lane));
    }
  }
  const visible = trace.Arrows.filter(([from, to, start, end]) => from < 0 || to < 0 || (Math.max(start, end) >= view.start && Math.min(start, end) <= view.end));
  pen.globalAlpha = Math.max(0.08, Math.min(1, 200 / visible.length));
  pen.beginPath();
  for (const [from, to, start, end] of visible) drawArrow(pen, x(start), middle(from), x(end), middle(to));
  pen.stroke();
  canvas.dataset.view = `${view.start} ${view.end} ${visible.length}`;
}

function labelTimeline(trace) {
  const order = trace.Lanes.map((lane, i) => i).sort((a, b) => trace.Lanes[a].Order - trace.Lanes[b].Order);
  const several = new Set(trace.Lanes.map((lane) => lane.Type)).size > 1;
  trace.rows = [];
  order.forEach((lane, row) => {
    const { Name, Type } = trace.Lanes[lane];
    trace.rows[lane] = row;
    byId("lane-names").append(make("span", {}, rankLink(Number(/^rank-(\d+)/.exec(Name)?.[1]), Name), make("span", { className: "dim" }, several ? ` ${Type}` : "")));
  });
  let used = 0;
  trace.colours = trace.Values.map((value) => (["outside MPI", "idle", "serial", "not read"].includes(value) ? "#c9ced6" : hues[used++ % hues.length]));
  trace.Values.slice(0, 24).forEach((value, i) => {
    const swatch = make("span", { className: "cell" });
    swatch.style.background = trace.colours[i];
    byId("colours").append(make("span", {}, swatch, value));
  });
  const halves = trace.Arrows.filter(([from, to]) => from < 0 || to < 0).length;
  byId("caption").textContent = [
    `${trace.Slices.length} intervals and ${trace.Arrows.length - halves} arrows.`,
    halves ? `${halves} rings mark messages with only one end.` : "",
    trace.Cut ? "This is only the end of the trace, or its first lanes: `rankscope trace convert` gives all of it to Perfetto." : "",
    ...trace.Notes.map((note) => `${note[0].toUpperCase()}${note.slice(1)}.`),
  ].join(" ");
}

function setUpTimeline(trace) {
  const canvas = byId("lanes");
  const whole = trace.End - trace.Start || 1;
  const view = { start: trace.Start, end: trace.Start + whole };
  // move zooms around a part of the width, and then shifts by a part of it.
  const move = (factor, shift, around = 0.5) => {
    const old = view.end - view.start;
    const span = Math.min(whole, Math.max(old * factor, whole * 1e-9));
    view.start = Math.min(Math.max(view.start + (old - span) * around + shift * span, trace.Start), trace.Start + whole - span);
    view.end = view.start + span;
    drawTimeline(trace, view);
  };
  const steps = { "zoom-in": [0.5, 0], "zoom-out": [2, 0], earlier: [1, -0.25], later: [1, 0.25] };
  for (const [id, step] of Object.entries(steps)) byId(id).addEventListener("click", () => move(...step));
  canvas.addEventListener("keydown", (event) => {
    const step = steps[{ "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", ArrowLeft: "earlier", ArrowRight: "later" }[event.key]];
    if (step) move(...step);
  });
  canvas.addEventListener("dblclick", (event) => move(0.25, 0, event.offsetX / canvas.clientWidth));
  canvas.addEventListener("pointermove", (event) => {
    if (event.buttons) move(1, -event.movementX / canvas.clientWidth);
    const time = view.start + (view.end - view.start) * event.offsetX / canvas.clientWidth;
    const row = Math.floor((event.offsetY - axisHeight) / laneHeight);
    const slice = trace.Slices.findLast(([lane, , , start, end]) => trace.rows[lane] === row && start <= time && time <= end);
    byId("pointed").textContent = slice ? `${trace.Values[slice[1]]}, from ${slice[3]} to ${slice[4]} s` : "";
  });
  addEventListener("resize", () => drawTimeline(trace, view));
  labelTimeline(trace);
  drawTimeline(trace, view);
}
