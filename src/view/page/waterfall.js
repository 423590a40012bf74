// The chosen trace: its heading and its waterfall.

const DEEPEST_INDENT = 10;
let shownTrace;

function barOf(span, dashed) {
  const bar = element("div.bar" + (dashed ? ".dashed" : ""));
  const percent = (time) => Math.min(Math.max(time / (shownTrace.took || 1), 0), 1) * 100 + "%";
  bar.style.left = `min(${percent(span.at)}, 100% - ${dashed ? 8 : 3}px)`;
  bar.style.width = percent(span.took);
  return bar;
}

function spanRow(span) {
  const name = visible(span.name ?? "");
  const failure = hasFailed(span) && asText(span.attributes.get("error.type") ?? "_OTHER").replace("_OTHER", "error");
  const notes = visible([failure, siteText(shownTrace, span, "title"), tokensOf(span)].filter(Boolean).join(" · "));
  const label = element("div.label", element("div", element("div.name.cut", name), notes && element("div.faint.cut", notes)));
  label.style.paddingLeft = Math.min(span.depth, DEEPEST_INDENT) * 14 + "px";
  label.title = `${name}\n${notes}`.trim();
  const track = element("div.track", barOf(span, siteText(shownTrace, span, "decided_by") === "model"));
  return element("div.span-row." + hueOf(span), label, track, element("div.took", formatDuration(span.took)));
}

const spanRows = new Rows(byId("spans"), 38, spanRow, (span) => showSpan(shownTrace, span));

function traceHeading(trace) {
  const root = spansOf(trace)[0];
  const figure = (value, name, hue = "") => element("div." + hue, element("b", value), element("span", name));
  const cost = Number(siteText(trace, root, "cost_usd"));
  const facts = [trace.service, trace.start.replace("T", " ").replace("Z", " UTC"), trace.id];
  return [
    element("h1", visible(trace.name ?? "")),
    element("p.facts.faint", facts.map((fact) => fact && element("span.cut", visible(fact)))),
    element("div.figures", [
      figure(formatDuration(trace.took), "duration"),
      figure(formatCount(trace.spanCount), trace.late ? "spans that came late" : "spans"),
      trace.tokensIn > 0 && figure(formatCount(trace.tokensIn), "tokens in"),
      trace.tokensOut > 0 && figure(formatCount(trace.tokensOut), "tokens out"),
      cost > 0 && figure("$" + Number(cost.toPrecision(3)), "cost"),
      trace.errors > 0 && figure(formatCount(trace.errors), "failed", "failed"),
      trace.thumbsDown > 0 && figure("Thumbs down", "feedback", "warn"),
    ]),
  ];
}

function showTrace(trace) {
  if (trace && trace === shownTrace) return;
  shownTrace = trace;
  const spans = trace ? spansOf(trace) : [];
  const ticks = trace ? ["0", formatDuration(trace.took / 2), formatDuration(trace.took)] : [];
  byId("heading").replaceChildren(...(trace ? traceHeading(trace) : [element("p.faint", "No trace to show.")]));
  byId("axis").replaceChildren(element("div", ticks.map((tick) => element("span", tick))));
  byId("decisions").hidden = !spans.some((span) => siteText(trace, span, "decided_by"));
  spanRows.show(spans);
}

