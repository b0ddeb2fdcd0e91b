
// Links from the ranks and pids in the page's text to their details.

function processLink(index, text) {
  return make("a", { href: `#process-${index}` }, text);
}

// rankLink gives the bare text if the job has no such rank.
function rankLink(rank, text) {
  return indexOfRank.has(rank) ? processLink(indexOfRank.get(rank), text) : text;
}

// splitAndReplace splits a text at a separator that leaves every second part marked, and replaces those parts.
// The separator is a pattern with one group, or a mark that stands on both sides.
function splitAndReplace(text, separator, replace) {
  return text.split(separator).map((part, i) => (i % 2 === 1 ? replace(part) : part));
}

// This matches "[0,3-5", "rank 3" and "pid 4182", but not the index in "a[3]".
const processMention = /((?<![\w\]])\[\d[\d,\-. ]*|\b[Rr]ank \d+\b|\bpid \d+\b)/;

function linkMention(mention) {
  if (mention.startsWith("pid ")) {
    const pid = Number(mention.slice("pid ".length));
    const index = processes.findIndex((process) => !hasRank(process) && process.pid === pid);
    return index < 0 ? mention : processLink(index, mention);
  }
  const parts = splitAndReplace(mention, /(\d+)/, (digits) => rankLink(Number(digits), digits));
  return make("span", { className: "ranks" }, ...parts);
}

function textNodesOf(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) {
    texts.push(walker.currentNode);
  }
  return texts;
}

function linkMentions() {
  for (const element of document.querySelectorAll(".linked")) {
    for (const text of textNodesOf(element)) {
      text.replaceWith(...splitAndReplace(text.data, processMention, linkMention));
    }
  }
}

// A peer in the table of queues is a bare number, which linkMentions does not see.
function linkQueuePeers() {
  const peerColumn = 3;
  for (const row of document.querySelectorAll("#queues tbody tr")) {
    const cell = row.cells[peerColumn];
    if (cell) {
      cell.replaceChildren(rankLink(parseInt(cell.textContent, 10), cell.textContent));
    }
  }
}
