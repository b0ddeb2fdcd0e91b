
// The panel that a rank or a node opens.

// focusBeforePanel gets the focus back when the panel closes.
let focusBeforePanel = null;

// withRankLinks turns the distances that details.go has marked into links to ranks.
function withRankLinks(text, process) {
  const distanceMark = "\u0001";
  return splitAndReplace(text, distanceMark, (distance) => {
    const rank = process.rank + Number(distance);
    return rankLink(rank, String(rank));
  });
}

function sourceExcerpt(frame) {
  const lines = frame.Source.map((text, i) => {
    const number = frame.First + i;
    const className = number === frame.Line ? "here" : "";
    return make("span", { className }, `${String(number).padStart(5)}  ${text}`);
  });
  return make("pre", { className: "scroll" }, ...lines);
}

function frameLine(frame) {
  const name = make("span", { className: frame.Application ? "own" : "foreign" }, frame.Function);
  const line = make("div", {}, name, " ", dimSpan(frame.Place));
  if (frame.Source) {
    line.append(sourceExcerpt(frame));
  }
  return line;
}

function frameList(stack) {
  const lines = stack.map(frameLine);
  // The inside of a runtime is seldom wanted, but the function by which it was entered is.
  const inner = stack.findIndex((frame) => frame.Application) - 1;
  if (inner <= 1) {
    return make("div", { className: "frames" }, ...lines);
  }
  const summary = make("summary", { className: "dim" }, `${inner} frames inside libraries`);
  const folded = make("details", {}, summary, ...lines.slice(0, inner));
  return make("div", { className: "frames" }, folded, ...lines.slice(inner));
}

function threadSection(thread, process) {
  const summary = make("summary", {}, `tid ${process.pid + thread.ID}`);
  if (thread.Says) {
    summary.append(": ", ...withRankLinks(thread.Says, process));
  }
  return make("details", { open: thread.Focus }, summary, frameList(job.Stacks[thread.Stack]));
}

function queueTable(process) {
  const makeRow = (tag, texts) => {
    const row = make("tr", {});
    for (const text of texts) {
      row.append(make(tag, {}, ...withRankLinks(text, process)));
    }
    return row;
  };
  const head = make("thead", {}, makeRow("th", ["QUEUE", "COMMUNICATOR", "PEER", "TAG", "BYTES", "DATA", "STATUS"]));
  const body = make("tbody", {}, ...process.detail.Queues.map((texts) => makeRow("td", texts)));
  return make("div", { className: "scroll" }, make("table", {}, head, body));
}

function describeProcess(process) {
  const detail = process.detail;
  const state = states[detail.State];
  const parts = [
    make("h2", {}, capitalized(nameOf(process)), dimSpan(`${state.sign} ${state.words}`)),
    make("p", { className: "dim" }, process.pid ? `${process.host}, pid ${process.pid}` : ""),
  ];
  for (const note of detail.Notes ?? []) {
    parts.push(make("p", {}, note));
  }
  if (detail.Threads) {
    parts.push(make("h3", {}, "Threads"));
    parts.push(...detail.Threads.map((thread) => threadSection(thread, process)));
  }
  if (detail.Queues) {
    parts.push(make("h3", {}, "Queues"));
    parts.push(queueTable(process));
  }
  if (detail.OpenMP) {
    parts.push(make("h3", {}, "OpenMP"));
    parts.push(make("pre", { className: "scroll" }, detail.OpenMP));
  }
  return parts;
}

function describeNode(node) {
  return [make("h2", {}, node.name), rankCells(node, { numbered: true })];
}

function panelTools(kind, index, count) {
  const tools = make("div", { className: "tools" });
  if (index > 0) {
    tools.append(make("a", { href: `#${kind}-${index - 1}` }, "Previous"));
  }
  if (index + 1 < count) {
    tools.append(make("a", { href: `#${kind}-${index + 1}` }, "Next"));
  }
  tools.append(make("button", { type: "button", onclick: closePanel }, "Close (Esc)"));
  return tools;
}

function openPanel(content) {
  const panel = byId("details");
  if (!panel.contains(document.activeElement)) {
    focusBeforePanel = document.activeElement;
  }
  panel.replaceChildren(...content);
  panel.hidden = false;
  panel.scrollTop = 0;
  panel.focus();
}

function closePanel() {
  byId("details").hidden = true;
  focusBeforePanel?.focus();
}

// showDetails opens "#process-3" or "#node-3", and reports whether the address was one of those.
function showDetails(address) {
  const match = /^#(?<kind>process|node)-(?<index>\d+)$/.exec(address);
  if (!match) {
    return false;
  }
  const kind = match.groups.kind;
  const index = Number(match.groups.index);
  const items = kind === "node" ? nodes : processes;
  if (index >= items.length) {
    return false;
  }
  const describe = kind === "node" ? describeNode : describeProcess;
  openPanel([panelTools(kind, index, items.length), ...describe(items[index])]);
  return true;
}

function setUpDetails() {
  document.addEventListener("click", (event) => {
    const address = event.target.closest("a")?.getAttribute("href") ?? "";
    const shown = showDetails(address);
    if (shown) {
      event.preventDefault();
    }
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !byId("details").hidden) {
      closePanel();
    }
  });
  showDetails(location.hash);
}
