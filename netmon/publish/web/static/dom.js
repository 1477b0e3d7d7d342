// Views describe elements with h(), and render() changes the page to match. It leaves alone what is already right,
// so focus, hover and scrolling survive an update. Strings only ever become text nodes, never markup.

const SVG = "http://www.w3.org/2000/svg";
const drawnAs = new WeakMap();

export const byId = (id) => document.getElementById(id);

/** `selector` is a tag with classes, as in "p.note". The attributes may be left out. */
export function h(selector, ...rest) {
  const given = rest[0]?.constructor === Object && !rest[0].tag ? rest.shift() : {};
  const [tag, ...classes] = selector.split(".");
  const attributes = { ...given, class: [classes, given.class].flat().filter(Boolean).join(" ") || null };
  return { tag, attributes, children: rest };
}

export function render(parent, ...content) {
  const wanted = content.flat(Infinity).filter((child) => child || child === 0);
  const keyed = new Map([...parent.children].map((node) => [drawnAs.get(node)?.key, node]));
  let next = parent.firstChild;
  for (const child of wanted) {
    const key = child.attributes?.key;
    let node = key === undefined ? next : keyed.get(key);
    if (!node || node.localName !== child.tag || drawnAs.get(node)?.key !== key) node = createNode(parent, child);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (child.tag) updateElement(node, child);
    else if (node.data !== String(child)) node.data = child;
  }
  while (next) {
    const stale = next;
    next = next.nextSibling;
    stale.remove();
  }
}

function createNode(parent, { tag }) {
  return tag ? document.createElementNS(tag === "svg" ? SVG : parent.namespaceURI, tag) : document.createTextNode("");
}

function updateElement(element, { attributes, children }) {
  const before = drawnAs.get(element) ?? {};
  for (const name in { ...before, ...attributes }) {
    const value = attributes[name];
    if (name === "key" || value === before[name]) continue;
    if (name.startsWith("on")) element[name] = value;
    else if (value == null || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
  drawnAs.set(element, attributes);
  render(element, children);
}
