
// The flame graph: a choice of a function gives it the whole width.

function setUpFlameGraph() {
  const graph = byId("flame");
  if (!graph) return;
  const boundsOf = (flame) => ["--start", "--share"].map((name) => Number(flame.style.getPropertyValue(name)));
  const zoomTo = (chosen) => {
    const [from, span] = boundsOf(chosen);
    graph.style.setProperty("--from", from);
    graph.style.setProperty("--span", span);
    for (const flame of graph.children) {
      const [start, share] = boundsOf(flame);
      const overlap = Math.min(start + share, from + span) - Math.max(start, from);
      flame.hidden = overlap < Math.min(share, span) / 2;
    }
    // A screen without a pointer shows no title.
    byId("flame-pointed").textContent = chosen.title;
  };
  for (const flame of graph.children) flame.addEventListener("click", () => zoomTo(flame));
}
