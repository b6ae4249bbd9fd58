// Builds and updates elements. Strings only ever become text nodes or attribute values.

const SVG_TAGS = new Set(["svg", "path", "title"]);

const $ = (id) => document.getElementById(id);

/** `h("td.name", {title}, ...children)`. Children that are null, false or empty are left out. */
function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat().filter((child) => child != null && child !== false && child !== "");

/**
 * Makes `parent` hold `children`, changing only what differs, so that focus, a selection and a
 * half-made click survive a refresh. An element with a `data-id` is never reused for another.
 */
function patch(parent, children) {
  const wanted = present([children]).map((child) => (child instanceof Node ? child : new Text(child)));
  const id = (node) => node.dataset?.id;
  const ids = new Set(wanted.map(id));
  const known = new Map();
  for (const old of [...parent.children].filter((old) => id(old) != null)) {
    if (ids.has(id(old))) known.set(id(old), old);
    else old.remove();
  }
  wanted.forEach((node, index) => {
    const here = parent.childNodes[index] ?? null;
    const alike = here?.nodeName === node.nodeName && id(here) == null;
    const old = id(node) != null ? known.get(id(node)) : alike ? here : null;
    if (!old || old !== here) parent.insertBefore(old ?? node, here);
    if (old) update(old, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(old, node) {
  if (old.isEqualNode(node)) return;
  if (old instanceof Text) {
    old.data = node.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) old.setAttribute(name, value);
  patch(old, [...node.childNodes]);
}
