
// unpack undoes pack in html.go: base64 for URLs, gzip, JSON.
async function unpack(text) {
  const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) {
    bytes[i] = binary.charCodeAt(i);
  }
  const unzipped = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
  return new Response(unzipped).json();
}

function setDark(dark) {
  document.documentElement.classList.toggle("dark", dark);
  // This makes the timeline draw itself again, in the new colours.
  dispatchEvent(new Event("resize"));
}

function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  setDark(system.matches);
  system.addEventListener("change", () => setDark(system.matches));
  byId("theme").addEventListener("click", () => setDark(!document.documentElement.classList.contains("dark")));
}

async function main() {
  setUpTheme();
  const data = await unpack(byId("data").dataset.packed);
  job = data.Job;
  if (job) {
    loadProcesses();
    linkMentions();
    linkQueuePeers();
    drawMap();
    setUpDetails();
  }
  if (data.Timeline) {
    setUpTimeline(data.Timeline);
  }
  setUpFlameGraph();
  setUpFilter();
  // Tests wait for this, and read from it how many milliseconds the page took.
  document.body.dataset.ready = Math.round(performance.now());
}

main();
