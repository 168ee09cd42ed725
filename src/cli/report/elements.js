// Helpers that build the page from nodes and text. No value is ever parsed as markup.

// Children that are null, undefined or false are skipped. A function is an event listener.
function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => (child ?? false) !== false));
  return element;
}

const html = (tag, attributes, ...children) =>
  fillElement(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  fillElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const makeNote = (...children) => html("p", { class: "faint" }, children);
const makeBadge = (severity, text) => html("span", { class: `badge ${severity}` }, text);

// A disclosure whose body is built when it is first opened, so that long lists load quickly.
function makeDisclosure(className, summary, buildBody, isOpen = false) {
  const details = html("details", { class: className }, html("summary", {}, summary));
  const ensureBody = () => details.childElementCount === 1 && fillElement(details, {}, [buildBody()]);
  details.firstChild.addEventListener("click", ensureBody);
  if (isOpen) ensureBody();
  details.open = isOpen;
  return details;
}

function makeCell(value) {
  if (value === null || value === undefined) return html("i", {}, "NULL");
  return value === "" ? html("i", {}, "empty") : value;
}

// On a narrow screen each row becomes a list, in which data-label names the cells.
function makeTable(className, headings, rows) {
  return html("div", { class: "scroll" }, html("table", { class: className },
    html("thead", {}, html("tr", {}, headings.map((heading) => html("th", {}, heading)))),
    html("tbody", {}, rows.map((row) => html("tr", {}, row.map((value, index) =>
      html("td", { "data-label": headings[index] }, html("span", {}, makeCell(value)))))))));
}

function makeArrowhead(id) {
  return svg("marker", {
    id, viewBox: "0 0 8 8", refX: 7, refY: 4, orient: "auto-start-reverse",
    markerWidth: 7, markerHeight: 7, markerUnits: "userSpaceOnUse",
  }, svg("path", { d: "M0,0 L8,4 L0,8 z", fill: "context-stroke" }));
}

const formatCount = (value) => value.toLocaleString("en");
const formatPlural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatTime = (time) =>
  new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

// Rounds down, so that only a rule without violations shows 100%.
const formatConfidence = (share) => `${Math.floor(share * 1000 + 1e-9) / 10}%`;

const truncateText = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

// Returns a Map from each key to its items, in the order of their first appearance.
function groupBy(items, getKey) {
  const groups = new Map();
  for (const item of items) {
    const key = getKey(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// The class that colors a group of rules: bad if one fails, warn if one has offending rows.
function getSeverity(rules) {
  if (rules.some((rule) => rule.failed)) return "bad";
  return rules.some((rule) => rule.exceptions > 0) ? "warn" : "good";
}
