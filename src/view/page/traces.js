// The list of traces, with its filter and its order.

const allTraces = [...document.querySelectorAll("script.trace")].map((summary) => ({
  ...JSON.parse(summary.textContent),
  data: summary.nextElementSibling,
}));

const RANKS = {
  newest: (trace) => trace.order,
  oldest: (trace) => -trace.order,
  duration: (trace) => trace.took,
  tokens: (trace) => trace.tokensIn + trace.tokensOut,
  errors: (trace) => trace.errors,
  down: (trace) => trace.thumbsDown,
};
const SWITCHES = { "only-errors": (trace) => trace.errors > 0, "only-down": (trace) => trace.thumbsDown > 0 };

function traceRow(trace) {
  const name = (trace.name ?? trace.id).replace(/^invoke_(workflow|agent) /, "");
  const tokens = trace.tokensIn + trace.tokensOut;
  const size = [counted(trace.spanCount, "span"), tokens > 0 && counted(tokens, "token")].filter(Boolean).join(" · ");
  const tags = [trace.errors > 0 && tag(counted(trace.errors, "error"), "failed"), trace.thumbsDown > 0 && tag("thumbs down", "warn")];
  const row = element(
    "div.trace-row",
    element("div", element("b.cut", visible(name)), element("span", formatDuration(trace.took))),
    element("div.faint", element("span.cut", visible(trace.service ?? "")), element("span", trace.start.slice(0, 16).replace("T", " "))),
    element("div.faint", element("span.cut", size), tags),
  );
  row.dataset.id = trace.id;
  return row;
}

const traceRows = new Rows(byId("traces"), 72, traceRow, showTrace);

function gatherText(value, into) {
  if (value instanceof Map) value.forEach((item, key) => gatherText([key, item], into));
  else if (Array.isArray(value)) value.forEach((item) => gatherText(item, into));
  else if (value !== undefined) into.push(value);
  return into;
}

function searchText(trace) {
  const textsOf = (span) => [
    span.id, span.name, span.message, span.attributes, span.events.map((event) => [event.name, event.attributes]),
  ];
  trace.text ??= gatherText([trace.id, trace.service, spansOf(trace).map(textsOf)], []).join("\n").toLowerCase();
  return trace.text;
}

const isPressed = (id) => byId(id).getAttribute("aria-pressed") === "true";

/** `keep` says whether the trace in view stays chosen, if it is still listed. */
function listTraces(keep) {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const tests = Object.keys(SWITCHES).filter(isPressed).map((id) => SWITCHES[id]);
  const rank = RANKS[byId("sort").value];
  const listed = allTraces
    .filter((trace) => tests.every((test) => test(trace)) && words.every((word) => searchText(trace).includes(word)))
    .sort((a, b) => rank(b) - rank(a));
  const share = listed.length < allTraces.length ? formatCount(listed.length) + " of " : "";
  byId("count").textContent = share + counted(allTraces.length, "trace");
  traceRows.show(listed, keep ? listed.indexOf(shownTrace) : 0);
}

