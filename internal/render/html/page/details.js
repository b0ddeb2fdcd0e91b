
// The panel that a rank or a node opens.
let opener = null;

// withRanks turns the distances between marks into links to ranks.
function withRanks(text, process) {
  return text.split("\u0001").map((part, i) => (i % 2 ? rankLink(process.rank + Number(part), String(process.rank + Number(part))) : part));
}

function sourceOf(frame) {
  const lines = frame.Source.map((line, i) =>
    make("span", { className: frame.First + i === frame.Line ? "here" : "" }, `${String(frame.First + i).padStart(5)}  ${line}`));
  return make("pre", { className: "scroll" }, ...lines);
}

function framesOf(stack) {
  const line = (frame) => make("div", {},
    make("span", { className: frame.Application ? "own" : "foreign" }, frame.Function), " ",
    make("span", { className: "dim" }, frame.Place), frame.Source ? sourceOf(frame) : "");
  // The inside of a runtime is seldom wanted, but the function by which it was entered is.
  const inner = Math.max(0, stack.findIndex((frame) => frame.Application) - 1);
  const folded = inner > 1 ? [make("details", {}, make("summary", { className: "dim" }, `${inner} frames inside libraries`), ...stack.slice(0, inner).map(line))] : [];
  return make("div", { className: "frames" }, ...folded, ...stack.slice(folded.length ? inner : 0).map(line));
}

function queuesOf(process) {
  const cells = (tag, texts) => make("tr", {}, ...texts.map((text) => make(tag, {}, ...withRanks(text, process))));
  return make("div", { className: "scroll" }, make("table", {},
    make("thead", {}, cells("th", ["QUEUE", "COMMUNICATOR", "PEER", "TAG", "BYTES", "DATA", "STATUS"])),
    make("tbody", {}, ...process.detail.Queues.map((row) => cells("td", row)))));
}

function describeProcess(process) {
  const { State, Threads, Queues, OpenMP, Notes } = process.detail;
  const parts = [
    make("h2", {}, nameOf(process).replace(/^./, (letter) => letter.toUpperCase()), make("span", { className: "dim" }, `${signs[State]} ${stateWords[State]}`)),
    make("p", { className: "dim" }, process.pid ? `${process.host}, pid ${process.pid}` : ""),
    ...(Notes ?? []).map((note) => make("p", {}, note)),
  ];
  if (Threads) parts.push(make("h3", {}, "Threads"));
  for (const thread of Threads ?? []) {
    parts.push(make("details", { open: thread.Focus },
      make("summary", {}, `tid ${process.pid + thread.ID}${thread.Says ? ": " : ""}`, ...withRanks(thread.Says, process)), framesOf(job.Stacks[thread.Stack])));
  }
  if (Queues) parts.push(make("h3", {}, "Queues"), queuesOf(process));
  if (OpenMP) parts.push(make("h3", {}, "OpenMP"), make("pre", { className: "scroll" }, OpenMP));
  return parts;
}

function closeDetails() {
  byId("details").hidden = true;
  opener?.focus();
}

// show opens "#process-3" or "#node-3", and reports whether the address was one of those.
function show(address) {
  const [, kind, number] = /^#(process|node)-(\d+)$/.exec(address) ?? [];
  const place = Number(number);
  const items = kind === "node" ? nodes : processes;
  if (!items[place]) return false;
  const step = (by, text) => (items[place + by] ? make("a", { href: `#${kind}-${place + by}` }, text) : "");
  const close = make("button", { type: "button", onclick: closeDetails }, "Close (Esc)");
  const content = kind === "node" ? [make("h2", {}, items[place].name), rankCells(items[place], true)] : describeProcess(items[place]);
  const panel = byId("details");
  if (!panel.contains(document.activeElement)) opener = document.activeElement;
  panel.replaceChildren(make("div", { className: "tools" }, step(-1, "Previous"), step(1, "Next"), close), ...content);
  panel.hidden = false;
  panel.scrollTop = 0;
  panel.focus();
  return true;
}

function setUpDetails() {
  document.addEventListener("click", (event) => {
    if (show(event.target.closest("a")?.getAttribute("href") ?? "")) event.preventDefault();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !byId("details").hidden) closeDetails();
  });
  show(location.hash);
}
