// The controls and the keys.

const KEYS = new Map([
  ["ArrowDown", () => spanRows.step(1)],
  ["ArrowRight", () => spanRows.step(1)],
  ["ArrowUp", () => spanRows.step(-1)],
  ["ArrowLeft", () => spanRows.step(-1)],
  ["Home", () => spanRows.choose(0)],
  ["End", () => spanRows.choose(Infinity)],
  ["j", () => traceRows.step(1)],
  ["k", () => traceRows.step(-1)],
  ["/", () => byId("filter").select()],
]);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Enter" && event.target.id === "filter") byId("spans").focus();
  } else if (KEYS.has(event.key)) {
    event.preventDefault();
    KEYS.get(event.key)();
  }
});

for (const [id, test] of Object.entries(SWITCHES)) {
  byId(id).querySelector("b").textContent = formatCount(allTraces.filter(test).length);
  byId(id).addEventListener("click", () => {
    byId(id).setAttribute("aria-pressed", !isPressed(id));
    listTraces(true);
  });
}
byId("filter").addEventListener("input", () => listTraces(true));
byId("sort").addEventListener("change", () => listTraces(false));

byId("capture").textContent = "content " + document.documentElement.dataset.content;
byId("capture").classList.add(document.documentElement.dataset.content === "captured" ? "warn" : "good");
listTraces(false);
