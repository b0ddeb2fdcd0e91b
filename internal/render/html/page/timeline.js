
// The timeline's labels and controls. canvas.js paints it.

// coloursOf gives grey to the states that are no wait, and a hue to each other one in turn.
function coloursOf(values) {
  const greyValues = ["outside MPI", "idle", "serial", "not read"];
  const hues = ["#56b4e9", "#e69f00", "#2fbf94", "#f0e442", "#cc79a7", "#8f9ff0", "#f08a4b", "#b5d96a"];
  const colours = [];
  let huesUsed = 0;
  for (const value of values) {
    if (greyValues.includes(value)) {
      colours.push("#c9ced6");
    } else {
      colours.push(hues[huesUsed % hues.length]);
      huesUsed++;
    }
  }
  return colours;
}

// loadTimeline names the parts of the timelineData of timeline.go, and gives each lane a row.
function loadTimeline(data) {
  const lanes = data.Lanes;
  const laneOfRow = [...lanes.keys()].sort((a, b) => lanes[a].Order - lanes[b].Order);
  const rowOfLane = [];
  laneOfRow.forEach((lane, row) => {
    rowOfLane[lane] = row;
  });
  return {
    start: data.Start,
    duration: data.End - data.Start || 1,
    lanes,
    laneOfRow,
    rowOfLane,
    values: data.Values,
    colours: coloursOf(data.Values),
    intervals: data.Slices.map(([lane, value, depth, start, end]) => ({ lane, value, depth, start, end })),
    arrows: data.Arrows.map(([fromLane, toLane, start, end]) => ({ fromLane, toLane, start, end })),
    notes: data.Notes,
    cut: data.Cut,
  };
}

function labelLanes(timeline) {
  const severalTypes = new Set(timeline.lanes.map((lane) => lane.Type)).size > 1;
  for (const index of timeline.laneOfRow) {
    const lane = timeline.lanes[index];
    const rank = /^rank-(\d+)/.exec(lane.Name);
    const name = rank ? rankLink(Number(rank[1]), lane.Name) : lane.Name;
    byId("lane-names").append(make("span", {}, name, dimSpan(severalTypes ? ` ${lane.Type}` : "")));
  }
}

function labelColours(timeline) {
  const maxLabels = 24;
  timeline.values.slice(0, maxLabels).forEach((value, i) => {
    const swatch = make("span", { className: "cell" });
    swatch.style.background = timeline.colours[i];
    byId("colours").append(make("span", {}, swatch, value));
  });
}

function captionOf(timeline) {
  const halves = timeline.arrows.filter(isHalf).length;
  const sentences = [`${timeline.intervals.length} intervals and ${timeline.arrows.length - halves} arrows.`];
  if (halves > 0) {
    sentences.push(`${halves} rings mark messages with only one end.`);
  }
  if (timeline.cut) {
    sentences.push("This is only the end of the trace, or its first lanes:");
    sentences.push("`rankscope trace convert` gives all of it to Perfetto.");
  }
  for (const note of timeline.notes) {
    sentences.push(`${capitalized(note)}.`);
  }
  return sentences.join(" ");
}

// moveView multiplies the visible time by scale, keeping the point anchor in place, and then moves on by shift.
// Both anchor and shift are fractions of the width.
function moveView(timeline, view, { scale = 1, anchor = 0.5, shift = 0 }) {
  const minFraction = 1e-9;
  const oldSpan = view.end - view.start;
  const span = clamp(oldSpan * scale, timeline.duration * minFraction, timeline.duration);
  const start = view.start + (oldSpan - span) * anchor + shift * span;
  view.start = clamp(start, timeline.start, timeline.start + timeline.duration - span);
  view.end = view.start + span;
  paintTimeline(timeline, view);
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

// Each control has a button with this id, and keys that work on the canvas.
const timelineControls = [
  { id: "zoom-in", keys: ["+", "="], move: { scale: 0.5 } },
  { id: "zoom-out", keys: ["-"], move: { scale: 2 } },
  { id: "earlier", keys: ["ArrowLeft"], move: { shift: -0.25 } },
  { id: "later", keys: ["ArrowRight"], move: { shift: 0.25 } },
];

// describePointed gives the innermost state under the pointer, or nothing.
function describePointed(timeline, view, event) {
  const time = view.start + (view.end - view.start) * event.offsetX / event.target.clientWidth;
  const row = Math.floor((event.offsetY - axisHeight) / laneHeight);
  const lane = timeline.laneOfRow[row];
  const pointed = timeline.intervals.findLast(
    (interval) => interval.lane === lane && interval.start <= time && time <= interval.end,
  );
  return pointed ? `${timeline.values[pointed.value]}, from ${pointed.start} to ${pointed.end} s` : "";
}

function setUpTimelineControls(timeline, view) {
  const canvas = byId("lanes");
  for (const control of timelineControls) {
    byId(control.id).addEventListener("click", () => moveView(timeline, view, control.move));
  }
  canvas.addEventListener("keydown", (event) => {
    const control = timelineControls.find(({ keys }) => keys.includes(event.key));
    if (control) {
      moveView(timeline, view, control.move);
    }
  });
  canvas.addEventListener("dblclick", (event) => {
    moveView(timeline, view, { scale: 0.25, anchor: event.offsetX / canvas.clientWidth });
  });
  canvas.addEventListener("pointermove", (event) => {
    if (event.buttons) {
      moveView(timeline, view, { shift: -event.movementX / canvas.clientWidth });
    }
    byId("pointed").textContent = describePointed(timeline, view, event);
  });
  addEventListener("resize", () => paintTimeline(timeline, view));
}

function setUpTimeline(data) {
  const timeline = loadTimeline(data);
  const view = { start: timeline.start, end: timeline.start + timeline.duration };
  labelLanes(timeline);
  labelColours(timeline);
  byId("caption").textContent = captionOf(timeline);
  setUpTimelineControls(timeline, view);
  paintTimeline(timeline, view);
}
