"use strict";
// Names come from the job, so they only ever become text nodes.
const byId = (id) => document.getElementById(id);
const signs = { culprit: "✕", missing: "?", deadlocked: "▪", blocked: "◆", exited: "–", free: "·" };
const stateWords = { culprit: "culprit", missing: "not read", deadlocked: "deadlocked", blocked: "waiting", exited: "exited", free: "not waiting" };
// Each process has its rank, pid, host and detail. The ranks that are missing follow those that were read.
const processes = [];
const placeOfRank = new Map();
let job = null;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const nameOf = (process) => (process.rank < 0 ? `pid ${process.pid}` : `rank ${process.rank}`);

function rankLink(rank, text) {
  return placeOfRank.has(rank) ? make("a", { href: `#process-${placeOfRank.get(rank)}` }, text) : text;
}

// linkRanks makes a link of each number in "[0,3-5]", "rank 3" and "pid 4182".
function linkRanks(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const node of texts) {
    const pieces = node.data.split(/((?<![\w\]])\[\d[\d,\-. ]*|\b[Rr]ank \d+\b|\bpid \d+\b)/).flatMap((part, i) => {
      if (i % 2 === 0) return [part];
      if (!part.startsWith("pid")) {
        return [make("span", { className: "ranks" }, ...part.split(/(\d+)/).map((word, j) => (j % 2 ? rankLink(Number(word), word) : word)))];
      }
      const place = processes.findIndex((process) => process.rank < 0 && process.pid === Number(part.slice(4)));
      return [place < 0 ? part : make("a", { href: `#process-${place}` }, part)];
    });
    node.replaceWith(...pieces);
  }
}

function loadJob() {
  let rank = 0;
  let pid = 0;
  job.Ranks.forEach((step, i) => {
    rank += step;
    pid += job.PIDs[i];
    processes.push({ rank, pid, host: job.HostNames[job.Hosts[i]], detail: job.DetailList[job.Details[i]] });
    placeOfRank.set(rank, i);
  });
  const detail = { State: "missing", Notes: ["Nothing is known of this rank."] };
  for (const missing of job.Missing.filter((number) => !placeOfRank.has(number))) {
    placeOfRank.set(missing, processes.push({ rank: missing, pid: 0, host: "not read", detail }) - 1);
  }
}

async function unpack(text) {
  const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const set = (dark) => {
    document.documentElement.classList.toggle("dark", dark);
    dispatchEvent(new Event("resize"));
  };
  set(system.matches);
  system.addEventListener("change", () => set(system.matches));
  byId("theme").addEventListener("click", () => set(!document.documentElement.classList.contains("dark")));
}

setUpTheme();
unpack(byId("data").dataset.packed).then((data) => {
  job = data.Job;
  if (job) {
    loadJob();
    document.querySelectorAll(".linked").forEach(linkRanks);
    for (const row of document.querySelectorAll("#queues tbody tr")) {
      row.cells[3]?.replaceChildren(rankLink(parseInt(row.cells[3].textContent, 10), row.cells[3].textContent));
    }
    drawMap();
    setUpDetails();
  }
  if (data.Timeline) setUpTimeline(data.Timeline);
  setUpFilter();
  document.body.dataset.ready = Math.round(performance.now());
});
