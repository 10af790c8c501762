// Elements, tables, dialogs and figures. Text only ever becomes a text node.

const $ = selector => document.querySelector(selector);
const MAX_ROWS = 100;
const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(child => child !== null && child !== false));
  return node;
}

const button = (label, onclick, className = "admin") => el("button", { type: "button", className, onclick }, label);
const hint = text => el("p", { className: "hint" }, text);
const wrapped = text => el("span", { className: "text" }, text);
const actions = (...buttons) => el("div", { className: "actions" }, buttons);

function bar(share, className = "") {
  const filled = el("div");
  filled.style.width = (100 * Math.min(1, share || 0)).toFixed(1) + "%";
  return el("div", { className: "bar " + className }, filled);
}

// Keeps what has not changed, so that a refresh takes away neither the focus nor a click that has begun.
function show(parent, ...children) {
  children.flat().forEach((next, index) => {
    const old = parent.children[index];
    if (!old) parent.append(next);
    else if (old.matches("table, tr") && old.cloneNode().isEqualNode(next.cloneNode())) show(old, ...next.children);
    else if (!old.isEqualNode(next)) old.replaceWith(next);
  });
  [...parent.children].slice(children.flat().length).forEach(old => old.remove());
}

// A row's key keeps its buttons from outliving the thing that they act on.
function row(key, cells, className = "") {
  const line = el("tr", { className }, cells.map(cell => el("td", {}, cell)));
  line.dataset.key = key;
  return line;
}

function showTable(section, heading, items, textOf, rowsOf, ifEmpty) {
  const filter = $(section + " input")?.value.trim().toLowerCase() ?? "";
  const matching = items.filter(item => textOf(item).includes(filter));
  const table = el("table", {}, el("tr", {}, heading.map(title => el("th", {}, title))), matching.slice(0, MAX_ROWS).flatMap(rowsOf));
  const more = matching.length > MAX_ROWS ? [hint(`${matching.length - MAX_ROWS} more: use the filter.`)] : [];
  show($(section + " .content"), matching.length ? [table, ...more] : hint(items.length ? "Nothing matches." : ifEmpty));
}

const field = (label, name, properties = {}) => el("label", {}, label, el("input", { name, autocomplete: "off", ...properties }));
const checkbox = (label, name) => el("label", {}, el("input", { name, type: "checkbox" }), label);
const choice = (label, name, options) =>
  el("label", {}, label, el("select", { name }, options.map(([value, text]) => el("option", { value }, text))));

// Stays open, with the server's own words, if `submit` fails.
function dialog(title, content, verb, submit, tone = "") {
  const error = el("p", { className: "error", role: "alert" });
  const confirm = verb && el("button", { className: "primary " + tone }, verb);
  const form = el("form", {}, el("h2", {}, title), content, error, actions(button(verb ? "Cancel" : "Close", () => box.close(), ""), confirm));
  const box = document.body.appendChild(el("dialog", { onclose: () => box.remove() }, form));
  form.onsubmit = async event => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)));
      box.close();
      await refresh();
    } catch (failure) {
      error.textContent = failure.message;
    }
    confirm.disabled = false;
  };
  box.showModal();
}

const short = value => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });
const count = value => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const micros = value => value < 1e3 ? short(value) + " µs" : value < 1e6 ? short(value / 1e3) + " ms" : short(value / 1e6) + " s";
const moment = time => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

function bytes(value) {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return short(value / 1024 ** power) + " " + UNITS[power];
}

function parseSize(text) {
  const size = /^(\d+(?:\.\d+)?) *(?:([KMGTP])I?)?B?$/i.exec(text.trim());
  if (!size) throw new Error(`'${text}' is not a size: write it like 512M or 1.5GiB`);
  return size[1] * 1024 ** (size[2] ? 1 + "KMGTP".indexOf(size[2].toUpperCase()) : 0);
}
