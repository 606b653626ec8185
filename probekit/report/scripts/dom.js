// Making elements and writing numbers. Text always enters as a text node, and never as markup.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function element(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function setOptions(select, titles, chosen) {
  select.replaceChildren(...titles.map((title) => element("option", {}, title)));
  select.selectedIndex = chosen;
}

const signed = (text) => text.replace("-", "−");
const count = (number) => number.toLocaleString("en");
const withMeaning = (name, meaning) => (meaning ? `${name} (${meaning})` : name);

function withInterval(value, low, high, digits) {
  const [middle, from, to] = [value, low, high].map((x) => x !== null && signed(x.toFixed(digits)));
  return from ? `${middle} [${from}, ${to}]` : middle;
}
