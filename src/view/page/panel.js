// The panel for the chosen span. Each section takes the attributes that it draws; the table has the rest.

const SPAN_KINDS = ["unspecified", "internal", "server", "client", "producer", "consumer"];
const SPEAKERS = new Map([["user", "run"], ["assistant", "model"], ["tool", "tool"]]);

function take(map, key) {
  const value = map.get(key);
  map.delete(key);
  return value;
}

const isListOfMaps = (value) => Array.isArray(value) && value.every((item) => item instanceof Map);
const takeList = (map, key) => (isListOfMaps(map.get(key)) ? take(map, key).map((item) => new Map(item)) : []);

function section(name, title, ...children) {
  const present = children.flat(Infinity).filter(Boolean);
  return present.length > 0 && element("section." + name, element("h3", title), present);
}

function table(map) {
  const rows = [...map].map(([key, value]) => {
    const wide = asText(value).length > 60 ? ".wide" : "";
    return [element("dt" + wide, visible(key)), element("dd" + wide, valueNode(value))];
  });
  return rows.length > 0 && element("dl", rows);
}

function card(classes, title, notes, ...body) {
  return element("div.card." + classes, element("div.card-head", element("b", visible(title)), notes), body);
}

const note = (value) => value !== undefined && value !== null && element("span.faint", visible(asText(value)));

function partNode(source) {
  const part = new Map(source);
  const type = asText(take(part, "type"));
  if (type === "text") return [valueNode(take(part, "content")), table(part)];
  const [title, hue, field] =
    type === "tool_call" ? ["calls " + asText(take(part, "name")), "tool", "arguments"]
    : type === "tool_call_response" ? ["result", "tool", "response"]
    : [type, "code", "content"];
  return card(hue, title, note(take(part, "id")), valueNode(take(part, field)), table(part));
}

function messageNode(message) {
  const role = asText(take(message, "role"));
  const parts = takeList(message, "parts").map(partNode);
  const reason = take(message, "finish_reason");
  const notes = [note(take(message, "name")), reason !== "unknown" && note(reason)];
  return card("message.hued." + (SPEAKERS.get(role) ?? "code"), role, notes, parts, table(message));
}

function conversation(rest) {
  const instructions = takeList(rest, "gen_ai.system_instructions").map(partNode);
  const system = instructions.length > 0 && card("message.hued.code", "system", [], instructions);
  return [
    section("prompt", "Conversation", system, takeList(rest, "gen_ai.input.messages").map(messageNode)),
    section("reply", "Reply", takeList(rest, "gen_ai.output.messages").map(messageNode)),
  ];
}

/** Without content, a retrieval still has its chunks' ids, scores and use. */
function chunksOf(trace, rest) {
  const chunks = [...takeList(rest, "gen_ai.retrieval.documents"), ...takeList(rest, trace.site + "documents")];
  for (const [key, field] of [["ids", "id"], ["scores", "score"], ["used", "used"]]) {
    const name = `${trace.site}retrieval.${key}`;
    if (!Array.isArray(rest.get(name))) continue;
    take(rest, name).forEach((value, i) => (chunks[i] ??= new Map()).set(field, value));
  }
  return chunks;
}

function chunkNode(chunk, index) {
  const used = typeof chunk.get("used") === "boolean" ? take(chunk, "used") : undefined;
  const use = used === undefined ? "" : used ? "used" : "unused";
  const tokens = typeof chunk.get("tokens") === "number" && note(counted(take(chunk, "tokens"), "token"));
  const score = chunk.has("score") && note("score " + asText(take(chunk, "score")));
  const title = asText(take(chunk, "id")) || `Chunk ${index + 1}`;
  const text = ["text", "content"].filter((key) => chunk.has(key)).map((key) => valueNode(take(chunk, key)));
  return card("chunk." + use, title, [tokens, score, use && tag(use, used ? "good" : "")], text, table(chunk));
}

function contentSections(trace, rest, titles) {
  return Object.entries(titles).map(([key, title]) => {
    const name = key.replace(/^site\./, () => trace.site);
    return rest.has(name) && section("content", title, element("div.card", valueNode(take(rest, name))));
  });
}

function eventNode(event) {
  const rest = new Map(event.attributes);
  const when = note("at " + formatDuration(event.at));
  if (event.name !== "gen_ai.evaluation.result") return card("", event.name ?? "", when, table(rest));
  const name = asText(take(rest, "gen_ai.evaluation.name"));
  const verdicts = ["label", "value"].map((key) => asText(take(rest, "gen_ai.evaluation.score." + key)));
  const explanation = valueNode(take(rest, "gen_ai.evaluation.explanation"));
  return card("evaluation", name, [when, verdicts.map((text) => text && tag(text, "run"))], explanation, table(rest));
}

function withheldSection(span) {
  if (!span.withheld) return false;
  const remedy = document.documentElement.dataset.content === "captured" ? "A larger --content-sample" : "--capture-content";
  return section(
    "withheld", "Withheld",
    element("div.tags", [...new Set(span.withheld)].map((name) => tag(name, "warn"))),
    element("p.faint", `Neither sent nor in this page. ${remedy} lets content through.`),
  );
}

function identitySections(span) {
  const { resource, scope, version, attributes } = span.emitter;
  const facts = [
    ["span id", span.id], ["parent id", span.parent], ["kind", SPAN_KINDS[span.kind]],
    ["status", ["unset", "ok", "error"][span.status]], ["trace state", span.state],
    ["scope", [scope, version].filter(Boolean).join(" ")],
  ];
  return [
    section("identity", "Span and scope", table(new Map(facts.filter(([, value]) => value))), table(attributes)),
    section("resource", "Resource", table(resource)),
  ];
}

function panelHeading(trace, span) {
  const decider = siteText(trace, span, "decided_by");
  const tags = [
    hasFailed(span) && tag("error", "failed"), tag(formatDuration(span.took)), tag("at " + formatDuration(span.at)),
    tokensOf(span) && tag(tokensOf(span), "model"), decider && tag("decided by " + decider),
  ];
  const title = siteText(trace, span, "title");
  return [element("h2", visible(span.name ?? "")), title && element("p.faint", visible(title)), element("div.tags", tags)];
}

function showSpan(trace, span) {
  const panel = byId("panel");
  panel.scrollTop = 0;
  if (!span) return panel.replaceChildren();
  const rest = new Map(span.attributes);
  const sections = [
    panelHeading(trace, span),
    span.message && section("status", "Status", element("div.card.hued." + hueOf(span), valueNode(span.message))),
    contentSections(trace, rest, {
      "site.input": "Input", "site.input.value": "Input",
      "gen_ai.retrieval.query.text": "Query", "gen_ai.tool.call.arguments": "Arguments",
    }),
    conversation(rest),
    section("chunks", "Retrieved", chunksOf(trace, rest).map(chunkNode)),
    contentSections(trace, rest, {
      "gen_ai.tool.call.result": "Result", "site.output": "Output", "site.output.value": "Output", "site.detail": "Detail",
    }),
    withheldSection(span),
    section("events", "Scores and events", span.events.map(eventNode)),
    section("attributes", "Attributes", table(rest)),
    section("links", "Links", span.links.map((link) => card("", `${link.trace} ${link.span}`, [], table(link.attributes)))),
    identitySections(span),
  ];
  panel.replaceChildren(element("div", sections));
}

