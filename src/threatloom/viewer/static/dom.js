// Small helpers. Report text reaches the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const pageData = JSON.parse(byId("data").textContent);

function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, children);
  return element;
}

/** Replace an element's content. Lists are flattened, and empty values left out. */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
}

const button = (label, onclick, className = "") => el("button", { type: "button", onclick, className }, label);
const badge = (label, kind = label) => el("span", { className: `badge ${kind}` }, label);
const muted = (...children) => el("span", { className: "muted" }, children);
const figure = (confidence) => (confidence === null ? "" : confidence.toFixed(2));
const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
const shorten = (text, most) => (text.length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);
const tlpBadge = (level) => level && badge(`TLP:${level.toUpperCase()}`, `tlp ${level.split("+")[0]}`);

function dot(colour) {
  const element = el("i", { className: "dot" });
  element.style.background = colour;
  return element;
}

const entityName = (entity) => [dot(entity.colour), entity.name];

function grouped(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of keysOf(item)) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(item);
    }
  }
  return groups;
}

function grid(headings, rows) {
  const head = el("tr", {}, headings.map((heading) => el("th", {}, heading)));
  return el("table", {}, el("thead", {}, head), el("tbody", {}, rows));
}

/** A table row that acts on a click, or on Enter. */
function row(cells, onclick) {
  const element = el("tr", {}, cells.map((cell) => el("td", {}, cell)));
  if (!onclick) return element;
  const onkeydown = (event) => event.key === "Enter" && event.target === element && onclick();
  return Object.assign(element, { onclick, onkeydown, tabIndex: 0 });
}
