
// The map has a cell for each rank or, in a large job, for each node.
const nodes = [];
// Each cell is an element and the places of its processes.
const cells = [];

function cellFor(state, text, href, title) {
  const cell = make("a", { className: `cell ${state}${text ? " numbered" : ""}`, href, title }, `${signs[state]} ${text}`.trim());
  cell.setAttribute("aria-label", title);
  return cell;
}

function rankCells(node, numbered) {
  const most = 8192;
  return make("div", { className: "row" }, ...node.places.slice(0, most).map((place) => {
    const { rank, pid, detail } = processes[place];
    return cellFor(detail.State, numbered ? String(rank < 0 ? pid : rank) : "", `#process-${place}`, `${nameOf(processes[place])}: ${stateWords[detail.State]}`);
  }), node.places.length > most ? "…" : "");
}

// Only one cell is in the order of the Tab key, and the arrow keys move from it.
function moveInMap(event) {
  const at = cells.findIndex(({ element }) => element === event.target);
  const left = ({ element }) => element.getBoundingClientRect().left;
  const top = ({ element }) => element.getBoundingClientRect().top;
  const inNextRow = (by) => {
    let next = at;
    while (cells[next + by] && (top(cells[next]) === top(cells[at]) || (left(cells[at]) - left(cells[next])) * by > 2)) next += by;
    return next;
  };
  const moves = { ArrowLeft: () => at - 1, ArrowRight: () => at + 1, ArrowUp: () => inNextRow(-1), ArrowDown: () => inNextRow(1), Home: () => 0, End: () => cells.length - 1 };
  const next = cells[moves[event.key]?.()]?.element;
  if (!next) return;
  event.preventDefault();
  event.target.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

function drawMap() {
  const byName = new Map();
  const counts = {};
  processes.forEach(({ host, detail }, place) => {
    if (!byName.has(host)) byName.set(host, nodes[nodes.push({ name: host, places: [] }) - 1]);
    byName.get(host).places.push(place);
    counts[detail.State] = (counts[detail.State] ?? 0) + 1;
  });
  const map = byId("cells");
  const byRank = processes.length <= 4096;
  map.classList.toggle("by-rank", byRank);
  nodes.forEach((node, n) => {
    if (byRank) {
      const row = rankCells(node, processes.length <= 256);
      node.places.forEach((place, i) => cells.push({ element: row.children[i], places: [place] }));
      map.append(make("div", {}, make("div", { className: "dim" }, node.name), row));
      return;
    }
    const present = new Set(node.places.map((place) => processes[place].detail.State));
    const state = Object.keys(signs).find((name) => present.has(name));
    cells.push({ element: map.appendChild(cellFor(state, "", `#node-${n}`, `${node.name}, ${node.places.length} ranks: ${stateWords[state]}`)), places: node.places });
  });
  cells.forEach(({ element }, i) => { element.tabIndex = i === 0 ? 0 : -1; });
  map.addEventListener("keydown", moveInMap);
  for (const state of Object.keys(signs).filter((name) => counts[name])) {
    const button = make("button", { type: "button", value: state }, make("span", { className: `cell ${state}` }, signs[state]), ` ${stateWords[state]}: ${counts[state].toLocaleString("en")}`);
    button.setAttribute("aria-pressed", "false");
    byId("legend").append(button);
  }
  if (!byRank) byId("legend").append(make("span", { className: "dim" }, "Each cell is a node, in the worst state of its ranks. Open one to see them."));
}
