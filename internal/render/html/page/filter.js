
// The search field and the legend's buttons fade or hide what does not match.

// parseRanges gives null unless the text is like "0,3-5".
function parseRanges(text) {
  if (!/^\[?\d+(-\d+)?(, ?\d+(-\d+)?)*\]?$/.test(text)) {
    return null;
  }
  return text.match(/\d+(-\d+)?/g).map((range) => {
    const ends = range.split("-").map(Number);
    return { first: ends[0], last: ends.at(-1) };
  });
}

function overlap(a, b) {
  return a.first <= b.last && b.first <= a.last;
}

// ranksOnNode gives the ranks of the node that has this name, as ranges.
function ranksOnNode(name) {
  return nodes
    .filter((node) => node.name.toLowerCase() === name)
    .flatMap((node) => node.members)
    .map((member) => ({ first: processes[member].rank, last: processes[member].rank }));
}

function readFilter() {
  const query = byId("search").value.trim().toLowerCase();
  return {
    query,
    ranges: parseRanges(query),
    nodeRanks: ranksOnNode(query),
    state: document.querySelector("#legend [aria-pressed=true]")?.value,
  };
}

// An item is about the ranks that it names first. One with a list that is cut may be about any.
function isAboutRanks(item, wanted) {
  const firstList = /\[(\d[^\]]*)\]/.exec(item.textContent);
  if (firstList === null || wanted.length === 0) {
    return false;
  }
  const named = parseRanges(firstList[1]);
  if (named === null) {
    return true;
  }
  return named.some((range) => wanted.some((other) => overlap(range, other)));
}

// itemMatches judges a row, a branch of the stacks or a box of the graph.
function itemMatches(item, filter) {
  if (filter.query === "") {
    return true;
  }
  if (filter.ranges) {
    return isAboutRanks(item, filter.ranges);
  }
  return item.textContent.toLowerCase().includes(filter.query) || isAboutRanks(item, filter.nodeRanks);
}

function searchableText(detail) {
  const threads = detail.Threads ?? [];
  const frames = threads.flatMap((thread) => job.Stacks[thread.Stack]);
  const parts = [
    frames.map((frame) => `${frame.Function} ${frame.Place}`),
    threads.map((thread) => thread.Says),
    detail.Queues,
    detail.OpenMP,
    detail.Notes,
  ];
  return parts.join().toLowerCase();
}

// matchProcesses gives true or false for each process.
function matchProcesses(filter) {
  // Many processes share one detail, which is searched once.
  const searched = new Map();
  const detailMatches = (detail) => {
    if (!searched.has(detail)) {
      searched.set(detail, searchableText(detail).includes(filter.query));
    }
    return searched.get(detail);
  };
  return processes.map((process) => {
    if (filter.state && process.detail.State !== filter.state) {
      return false;
    }
    if (filter.ranges) {
      const number = rankOrPid(process);
      return filter.ranges.some((range) => range.first <= number && number <= range.last);
    }
    return filter.query === "" || process.host.toLowerCase().includes(filter.query) || detailMatches(process.detail);
  });
}

// applyFilter gives the index of the first process that matches, or -1.
function applyFilter() {
  const filter = readFilter();
  const matches = matchProcesses(filter);
  for (const cell of cells) {
    cell.element.classList.toggle("faded", !cell.members.some((member) => matches[member]));
  }
  for (const item of document.querySelectorAll("main .item")) {
    item.hidden = !itemMatches(item, filter);
  }
  for (const box of document.querySelectorAll(".box")) {
    box.classList.toggle("faded", !itemMatches(box, filter));
  }
  const count = matches.filter(Boolean).length;
  byId("matches").textContent = filter.query || filter.state ? `${count} of ${processes.length} match` : "";
  return matches.indexOf(true);
}

// toggleState presses at most one of the legend's buttons.
function toggleState(event) {
  const clicked = event.target.closest("button");
  for (const button of byId("legend").querySelectorAll("button")) {
    const wasPressed = button.getAttribute("aria-pressed") === "true";
    button.setAttribute("aria-pressed", String(button === clicked && !wasPressed));
  }
  applyFilter();
}

function setUpFilter() {
  const search = byId("search");
  search.hidden = !job;
  search.addEventListener("input", applyFilter);
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter") {
      event.preventDefault();
      const firstMatch = applyFilter();
      showDetails(`#process-${firstMatch}`);
    }
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  byId("legend")?.addEventListener("click", toggleState);
}
