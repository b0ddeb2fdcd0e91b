
// The map has a cell for each rank or, in a large job, for each node.

const maxNumberedCells = 256;
const maxRankCells = 4096;
const maxCellsInNode = 8192;

// Each node has its name, and its members as indexes of processes.
const nodes = [];
// Each cell of the map has its element, and its members as indexes of processes.
const cells = [];

function makeCell({ state, number, href, title }) {
  const cell = make("a", { className: `cell ${state}`, href, title });
  cell.setAttribute("aria-label", title);
  if (number === undefined) {
    cell.append(states[state].sign);
  } else {
    cell.classList.add("numbered");
    cell.append(`${states[state].sign} ${number}`);
  }
  return cell;
}

function rankCells(node, { numbered }) {
  const row = make("div", { className: "row" });
  for (const index of node.members.slice(0, maxCellsInNode)) {
    const process = processes[index];
    const state = process.detail.State;
    row.append(makeCell({
      state,
      number: numbered ? rankOrPid(process) : undefined,
      href: `#process-${index}`,
      title: `${nameOf(process)}: ${states[state].words}`,
    }));
  }
  if (node.members.length > maxCellsInNode) {
    row.append("…");
  }
  return row;
}

function groupByNode() {
  const byName = new Map();
  processes.forEach((process, index) => {
    let node = byName.get(process.host);
    if (!node) {
      node = { name: process.host, members: [] };
      byName.set(process.host, node);
      nodes.push(node);
    }
    node.members.push(index);
  });
}

function drawRanks(map) {
  for (const node of nodes) {
    const row = rankCells(node, { numbered: processes.length <= maxNumberedCells });
    node.members.forEach((member, i) => cells.push({ element: row.children[i], members: [member] }));
    const name = make("div", { className: "dim" }, node.name);
    map.append(make("div", {}, name, row));
  }
}

function worstState(node) {
  const present = new Set(node.members.map((member) => processes[member].detail.State));
  return Object.keys(states).find((state) => present.has(state));
}

function drawNodes(map) {
  nodes.forEach((node, index) => {
    const state = worstState(node);
    const title = `${node.name}, ${node.members.length} ranks: ${states[state].words}`;
    const element = makeCell({ state, href: `#node-${index}`, title });
    map.append(element);
    cells.push({ element, members: node.members });
  });
}

// drawLegend gives each state that occurs a button, which the filter uses.
function drawLegend() {
  const counts = {};
  for (const { detail } of processes) {
    counts[detail.State] = (counts[detail.State] ?? 0) + 1;
  }
  for (const [state, { sign, words }] of Object.entries(states)) {
    if (!counts[state]) {
      continue;
    }
    const sample = make("span", { className: `cell ${state}` }, sign);
    const label = ` ${words}: ${counts[state].toLocaleString("en")}`;
    const button = make("button", { type: "button", value: state }, sample, label);
    button.setAttribute("aria-pressed", "false");
    byId("legend").append(button);
  }
}

// cellInNextRow goes up for the direction -1 and down for 1, and keeps to the column as well as it can.
function cellInNextRow(start, direction) {
  const tolerance = 2;
  const origin = cells[start].element.getBoundingClientRect();
  let index = start;
  while (cells[index + direction]) {
    const box = cells[index].element.getBoundingClientRect();
    const inOtherRow = box.top !== origin.top;
    const reachedColumn = (origin.left - box.left) * direction <= tolerance;
    if (inOtherRow && reachedColumn) {
      break;
    }
    index += direction;
  }
  return index;
}

// cellAfterKey gives undefined for a key that does not move, and at the map's ends.
function cellAfterKey(key, index) {
  switch (key) {
    case "ArrowLeft":
      return cells[index - 1];
    case "ArrowRight":
      return cells[index + 1];
    case "ArrowUp":
      return cells[cellInNextRow(index, -1)];
    case "ArrowDown":
      return cells[cellInNextRow(index, 1)];
    case "Home":
      return cells[0];
    case "End":
      return cells.at(-1);
    default:
      return undefined;
  }
}

// Only one cell is in the order of the Tab key, and the arrow keys move from it.
function setUpMapKeys(map) {
  cells.forEach((cell, i) => {
    cell.element.tabIndex = i === 0 ? 0 : -1;
  });
  map.addEventListener("keydown", (event) => {
    const index = cells.findIndex((cell) => cell.element === event.target);
    const next = cellAfterKey(event.key, index);
    if (!next) {
      return;
    }
    event.preventDefault();
    event.target.tabIndex = -1;
    next.element.tabIndex = 0;
    next.element.focus();
  });
}

function drawMap() {
  const map = byId("cells");
  groupByNode();
  drawLegend();
  if (processes.length <= maxRankCells) {
    map.classList.add("by-rank");
    drawRanks(map);
  } else {
    drawNodes(map);
    byId("legend").append(dimSpan("Each cell is a node, in the worst state of its ranks. Open one to see them."));
  }
  setUpMapKeys(map);
}
