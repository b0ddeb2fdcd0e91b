"use strict";
// The scripts of this folder are joined into one, with this file first and main.js last.
// Names come from the job, so they only ever become text nodes.

// The states of a process, worst first.
const states = {
  culprit: { sign: "✕", words: "culprit" },
  missing: { sign: "?", words: "not read" },
  deadlocked: { sign: "▪", words: "deadlocked" },
  blocked: { sign: "◆", words: "waiting" },
  exited: { sign: "–", words: "exited" },
  free: { sign: "·", words: "not waiting" },
};

// job is the jobData of jobdata.go, or null on a page that has only a timeline.
let job = null;
// Each process has its rank, pid, host and detail. The ranks that are missing follow those that were read.
const processes = [];
const indexOfRank = new Map();

function byId(id) {
  return document.getElementById(id);
}

function make(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

function dimSpan(text) {
  return make("span", { className: "dim" }, text);
}

function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function hasRank(process) {
  return process.rank >= 0;
}

function nameOf(process) {
  return hasRank(process) ? `rank ${rankOrPid(process)}${ofWorld(process)}` : `pid ${process.pid}`;
}

function rankOrPid(process) {
  return hasRank(process) ? process.rank % ranksInWorld : process.pid;
}

// In a job of several worlds a rank is united, as in package rankset.
const ranksInWorld = 2 ** 24;

function ofWorld(process) {
  return process.rank < ranksInWorld ? "" : ` of world ${Math.floor(process.rank / ranksInWorld) - 1}`;
}

function addProcess(process) {
  indexOfRank.set(process.rank, processes.length);
  processes.push(process);
}

function loadProcesses() {
  let rank = 0;
  let pid = 0;
  for (let i = 0; i < job.Ranks.length; i++) {
    // Both lists hold differences from the process before.
    rank += job.Ranks[i];
    pid += job.PIDs[i];
    addProcess({ rank, pid, host: job.HostNames[job.Hosts[i]], detail: job.DetailList[job.Details[i]] });
  }
  const detail = { State: "missing", Notes: ["Nothing is known of this rank."] };
  for (const missing of job.Missing) {
    if (!indexOfRank.has(missing)) {
      addProcess({ rank: missing, pid: 0, host: "not read", detail });
    }
  }
}
