// Builds elements, and brings the page up to date with them. Text only ever becomes a text node.

const $ = selector => document.querySelector(selector);

// A `key` says which thing an element stands for, so that `show` never reuses it for another.
function el(tag, { key, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  if (key) node.dataset.key = key;
  node.append(...children.flat(Infinity).filter(child => child != null && child !== false));
  return node;
}

const button = (label, onclick, className = "admin", key = label) => el("button", { type: "button", className, onclick, key }, label);
const dangerButton = (label, onclick) => button(label, onclick, "admin failing");
const actions = (...buttons) => el("div", { className: "actions" }, buttons);
const paragraph = text => el("p", {}, text);
const hint = text => el("p", { className: "hint" }, text);
const notice = (text, tone) => el("p", { className: "notice " + tone }, text);
const badge = (text, tone = "") => el("span", { className: "badge " + tone }, text);
const wrapped = text => el("span", { className: "text" }, text);

function bar(share, className = "") {
  const filled = el("div");
  filled.style.width = (100 * Math.min(1, share || 0)).toFixed(1) + "%";
  return el("div", { className: "bar " + className }, filled);
}

// Changes the elements that are there, so that a refresh takes away neither the focus nor a click that has begun.
function show(parent, ...children) {
  const focused = document.activeElement;
  updateChildren(parent, el("div", {}, children));
  // An element loses the focus when its row moves.
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
}

function updateChildren(parent, model) {
  const byKey = new Map([...parent.children].map(child => [child.dataset.key, child]));
  const keyless = [...parent.childNodes].filter(child => !child.dataset?.key);
  const wanted = [...model.childNodes].map(next => {
    const old = next.dataset?.key ? byKey.get(next.dataset.key) : keyless.shift();
    byKey.delete(next.dataset?.key);
    return old?.nodeName === next.nodeName ? update(old, next) : next;
  });
  const kept = new Set(wanted);
  [...parent.childNodes].filter(child => !kept.has(child)).forEach(child => child.remove());
  wanted.forEach((child, index) => {
    if (parent.childNodes[index] !== child) parent.insertBefore(child, parent.childNodes[index] ?? null);
  });
}

function update(old, next) {
  if (old instanceof Text) {
    if (old.data !== next.data) old.data = next.data;
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    if (old.getAttribute(name) === next.getAttribute(name)) continue;
    // The page's security policy allows styles through the object model only.
    if (name === "style") old.style.cssText = next.style.cssText;
    else if (next.hasAttribute(name)) old.setAttribute(name, next.getAttribute(name));
    else old.removeAttribute(name);
  }
  old.onclick = next.onclick;
  updateChildren(old, next);
  return old;
}
