// Trace data, and its way onto the page: always as text nodes, never as markup.
"use strict";

const PREVIEW = { characters: 800, lines: 12 };

const byId = (id) => document.getElementById(id);

/** element("div.card", ...children). Children may be text, nodes or arrays; false, null and "" are left out. */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes.filter(Boolean));
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

/** Undoes the wrappers of page.c: maps become Maps, and large integers BigInts. */
function revive(value) {
  if (Array.isArray(value)) return value.map(revive);
  if (value === null || typeof value !== "object") return value;
  if ("integer" in value) return BigInt(value.integer);
  const map = new Map();
  for (let i = 0; i < value.map.length; i += 2) map.set(value.map[i], revive(value.map[i + 1]));
  return map;
}

function spansOf(trace) {
  if (trace.spans) return trace.spans;
  trace.spans = JSON.parse(trace.data.textContent);
  let emitter;
  for (const span of trace.spans) {
    span.events ??= [];
    span.links ??= [];
    for (const owner of [span, span.emitter, ...span.events, ...span.links])
      if (owner) owner.attributes = revive(owner.attributes);
    if (span.emitter) span.emitter.resource = revive(span.emitter.resource);
    emitter = span.emitter ??= emitter;
  }
  return trace.spans;
}

const isContainer = (value) => value instanceof Map || Array.isArray(value);

function asJson(value, indent = "") {
  if (!isContainer(value)) return typeof value === "string" ? JSON.stringify(value) : String(value);
  const inner = indent + "  ";
  const [open, close] = value instanceof Map ? "{}" : "[]";
  const entries = [...value.entries()].map(
    ([key, item]) => (value instanceof Map ? JSON.stringify(key) + ": " : "") + asJson(item, inner),
  );
  if (entries.reduce((length, entry) => length + entry.length + 2, 0) < 48) return open + entries.join(", ") + close;
  return `${open}\n${inner}${entries.join(",\n" + inner)}\n${indent}${close}`;
}

const asText = (value) => (typeof value === "string" ? value : value === undefined ? "" : asJson(value));

/** Control characters and direction overrides are spelled out, so that text cannot hide or reorder itself. */
function visible(text) {
  return text.replace(
    /[\0-\x08\v\f\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"),
  );
}

function marked(text) {
  return visible(text)
    .split(/(\[REDACTED:[\w:]+\])/)
    .map((piece, i) => (i % 2 ? element("mark", piece) : piece));
}

/** Any value. A long one shows its start, and the rest on request. */
function valueNode(value) {
  const text = asText(value);
  const selector = isContainer(value) ? "div.mono" : "div.text";
  const start = text.slice(0, PREVIEW.characters).split("\n", PREVIEW.lines).join("\n");
  if (text.length <= start.length * 1.5) return element(selector, marked(text));
  const more = element("button.more", `Show all ${formatCount(text.length)} characters`);
  const node = element(selector, marked(start), "…", more);
  more.addEventListener("click", () => node.replaceWith(element(selector, marked(text))));
  return node;
}

const tag = (text, hue = "") => element("span.tag." + hue, visible(text));
const formatCount = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatDuration(nanoseconds) {
  const units = [[864e11, "d"], [36e11, "h"], [6e10, "min"], [1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
  const [size, unit] = units.find(([size]) => Math.abs(nanoseconds) >= size) ?? [1, "ms"];
  return `${Number((nanoseconds / size).toPrecision(3))} ${unit}`;
}

const ROLES = new Map([
  ["chat", "model"], ["text_completion", "model"], ["generate_content", "model"], ["embeddings", "model"],
  ["execute_tool", "tool"], ["retrieval", "retrieval"],
  ["invoke_agent", "run"], ["invoke_workflow", "run"], ["create_agent", "run"],
]);
const hasFailed = (span) => span.status === 2;
const hueOf = (span) => (hasFailed(span) ? "failed" : ROLES.get(span.attributes.get("gen_ai.operation.name")) ?? "code");
const siteText = (trace, span, name) => asText(span.attributes.get(trace.site + name));

function tokensOf(span) {
  return [["input", "in"], ["output", "out"]]
    .map(([side, word]) => [span.attributes.get(`gen_ai.usage.${side}_tokens`), word])
    .filter(([count]) => count !== undefined)
    .map(([count, word]) => `${formatCount(count)} ${word}`)
    .join(", ");
}

