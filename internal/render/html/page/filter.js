
// parseRanges gives null unless the text is like "0,3-5".
function parseRanges(text) {
  if (!/^\[?\d+(-\d+)?(, ?\d+(-\d+)?)*\]?$/.test(text)) return null;
  return text.match(/\d+(-\d+)?/g).map((range) => [Number(range.split("-")[0]), Number(range.split("-").at(-1))]);
}

// An item is about the ranks that it names first. One with a list that is cut may be about any.
function itemMatches(item, query, ranges, onHost) {
  const own = /\[(\d[^\]]*)\]/.exec(item.textContent);
  const named = own && parseRanges(own[1]);
  const overlaps = (wanted) => own !== null && (named === null || named.some(([first, last]) => wanted.some(([from, to]) => first <= to && from <= last)));
  return ranges ? overlaps(ranges) : item.textContent.toLowerCase().includes(query) || (onHost.length > 0 && overlaps(onHost));
}

function matchingProcesses(query, ranges, state) {
  const known = new Map();
  const says = (detail) => {
    if (!known.has(detail)) {
      const frames = (detail.Threads ?? []).flatMap((thread) => job.Stacks[thread.Stack].map((frame) => `${frame.Function} ${frame.Place}`));
      known.set(detail, [frames, detail.Threads?.map((thread) => thread.Says), detail.Queues, detail.OpenMP, detail.Notes].join().toLowerCase().includes(query));
    }
    return known.get(detail);
  };
  return processes.map(({ rank, pid, host, detail }) => (!state || detail.State === state) &&
    (ranges ? ranges.some(([from, to]) => from <= (rank < 0 ? pid : rank) && (rank < 0 ? pid : rank) <= to) : !query || host.toLowerCase().includes(query) || says(detail)));
}

function applyFilter() {
  const query = byId("search").value.trim().toLowerCase();
  const state = document.querySelector("#legend [aria-pressed=true]")?.value;
  const ranges = parseRanges(query);
  const matches = matchingProcesses(query, ranges, state);
  const onHost = nodes.filter((node) => node.name.toLowerCase() === query).flatMap((node) => node.places.map((place) => [processes[place].rank, processes[place].rank]));
  for (const { element, places } of cells) element.classList.toggle("faded", !places.some((place) => matches[place]));
  for (const item of document.querySelectorAll("main .item")) item.hidden = query !== "" && !itemMatches(item, query, ranges, onHost);
  for (const box of document.querySelectorAll(".box")) box.classList.toggle("faded", query !== "" && !itemMatches(box, query, ranges, onHost));
  byId("matches").textContent = query || state ? `${matches.filter(Boolean).length} of ${processes.length} match` : "";
  return matches.indexOf(true);
}

function setUpFilter() {
  const search = byId("search");
  search.hidden = !job;
  search.addEventListener("input", applyFilter);
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    show(`#process-${applyFilter()}`);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
  });
  byId("legend")?.addEventListener("click", (event) => {
    const pressed = event.target.closest("button");
    for (const button of byId("legend").querySelectorAll("button")) {
      button.setAttribute("aria-pressed", String(button === pressed && button.getAttribute("aria-pressed") === "false"));
    }
    applyFilter();
  });
}
