
// Painting the timeline. A picture has the canvas's pen and width, the timeline, and the times that are in view.

const laneHeight = 26;
const axisHeight = 22;

function xOfTime({ view, width }, time) {
  return (time - view.start) / (view.end - view.start) * width;
}

function middleOfLane({ timeline }, lane) {
  return axisHeight + (timeline.rowOfLane[lane] + 0.5) * laneHeight;
}

// tickDistance is 1, 2 or 5 times a power of ten, and gives at most about eight ticks.
function tickDistance(view) {
  const rough = (view.end - view.start) / 8;
  const unit = 10 ** Math.floor(Math.log10(rough));
  return unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
}

function paintAxis(picture) {
  const maxTicks = 12;
  const tickLength = 6;
  const { pen, view } = picture;
  const distance = tickDistance(view);
  const firstTick = Math.ceil(view.start / distance);
  for (let i = 0; i < maxTicks && (firstTick + i) * distance <= view.end; i++) {
    const time = (firstTick + i) * distance;
    const x = xOfTime(picture, time);
    pen.fillRect(x, axisHeight - tickLength, 1, tickLength);
    pen.fillText(`${Number(time.toPrecision(10))} s`, x + 3, 9);
  }
}

function paintInterval(picture, interval) {
  const letterWidth = 7;
  const { pen, timeline, width } = picture;
  const left = Math.max(xOfTime(picture, interval.start), 0);
  const length = Math.min(xOfTime(picture, interval.end), width) - left;
  const middle = middleOfLane(picture, interval.lane);
  // A nested state is thinner than the one that encloses it.
  const halfHeight = Math.max(10 - 2 * interval.depth, 4);
  pen.fillStyle = timeline.colours[interval.value];
  pen.fillRect(left, middle - halfHeight, Math.max(length - 0.5, 0.7), 2 * halfHeight);
  const name = timeline.values[interval.value];
  if (length > letterWidth * name.length + 6) {
    pen.fillStyle = "#000";
    pen.fillText(name, left + 14, middle);
  }
}

// A half arrow is a message that was never sent, or never arrived.
function isHalf(arrow) {
  return arrow.fromLane < 0 || arrow.toLane < 0;
}

function pointAt(picture, lane, time) {
  return { x: xOfTime(picture, time), y: middleOfLane(picture, lane) };
}

// addRing keeps a ring in sight at the left edge, however early it is.
function addRing(pen, centre) {
  const radius = 5;
  const x = Math.max(centre.x, radius + 1);
  pen.moveTo(x + radius, centre.y);
  pen.arc(x, centre.y, radius, 0, 2 * Math.PI);
}

function addLineWithHead(pen, from, to) {
  const headLength = 8;
  const headAngle = 0.45;
  const angle = Math.atan2(to.y - from.y, to.x - from.x);
  pen.moveTo(from.x, from.y);
  pen.lineTo(to.x, to.y);
  for (const side of [angle - headAngle, angle + headAngle]) {
    pen.moveTo(to.x, to.y);
    pen.lineTo(to.x - headLength * Math.cos(side), to.y - headLength * Math.sin(side));
  }
}

function addArrow(picture, arrow) {
  const from = pointAt(picture, arrow.fromLane, arrow.start);
  const to = pointAt(picture, arrow.toLane, arrow.end);
  if (arrow.fromLane < 0) {
    addRing(picture.pen, to);
  } else if (arrow.toLane < 0) {
    addRing(picture.pen, from);
  } else {
    addLineWithHead(picture.pen, from, to);
  }
}

// inView allows an end before the start, as in an arrow whose receive was logged first.
function inView(view, { start, end }) {
  return Math.max(start, end) >= view.start && Math.min(start, end) <= view.end;
}

function paintArrows(picture, arrows) {
  // Many arrows fade, so that the states still show through.
  const maxSolidArrows = 200;
  const pen = picture.pen;
  pen.globalAlpha = Math.max(0.08, Math.min(1, maxSolidArrows / arrows.length));
  pen.beginPath();
  for (const arrow of arrows) {
    addArrow(picture, arrow);
  }
  pen.stroke();
}

// clearedPen sizes the canvas, which also clears it. The pen draws in CSS pixels and in the colour of the text.
function clearedPen(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.height = `${height}px`;
  const ink = getComputedStyle(document.body).color;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px sans-serif";
  pen.textBaseline = "middle";
  pen.strokeStyle = ink;
  pen.fillStyle = ink;
  return pen;
}

function paintTimeline(timeline, view) {
  const canvas = byId("lanes");
  const width = canvas.clientWidth;
  const pen = clearedPen(canvas, width, axisHeight + laneHeight * timeline.lanes.length);
  const picture = { pen, width, timeline, view };
  paintAxis(picture);
  for (const interval of timeline.intervals) {
    if (inView(view, interval)) {
      paintInterval(picture, interval);
    }
  }
  const arrows = timeline.arrows.filter((arrow) => isHalf(arrow) || inView(view, arrow));
  paintArrows(picture, arrows);
  // Tests read this, since they cannot read the picture.
  canvas.dataset.view = `${view.start} ${view.end} ${arrows.length}`;
}
