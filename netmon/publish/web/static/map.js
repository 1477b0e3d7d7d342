// Draws a scene. A change shows by its mark and its line as well as by its colour.

import { boundsOf, boxesOf, LINE_HEIGHT } from "./boxes.js";
import { h, render } from "./dom.js";
import { LINK_STATES, shortened } from "./format.js";
import { arrow } from "./geometry.js";
import { pairKey } from "./plant.js";

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Returns the drawing's bounds. `lit` holds the pair keys of links to pick out. */
export function drawMap(svg, { nodes, edges }, selection, lit) {
  const boxes = boxesOf([...nodes.values()], svg);
  const boxOf = new Map(boxes.map((box) => [box.name, box]));
  const drawn = new Set(edges.map((edge) => pairKey(edge.source, edge.target)));
  const touches = (edge) => [edge.source, edge.target].includes(selection.signal);
  const near = new Set(edges.filter(touches).flatMap((edge) => [edge.source, edge.target]));
  const dimming = nodes.has(selection.signal) && selection.around !== selection.signal;

  const alarmingLast = edges.toSorted((a, b) => !LINK_STATES[b.state].alarming - !LINK_STATES[a.state].alarming);
  const links = alarmingLast.map((edge) => {
    const key = pairKey(edge.source, edge.target);
    const { alarming } = LINK_STATES[edge.state];
    const width = Math.max(alarming ? 2.4 : 0, 0.9 + 5 * Math.sqrt(edge.strength ?? 0));
    const twoWay = drawn.has(pairKey(edge.target, edge.source));
    const shape = arrow(boxOf.get(edge.source), boxOf.get(edge.target), boxes, { ...edge, width, twoWay });
    const picked = lit.has(key) || key === pairKey(selection.source, selection.target);
    const classes = [
      edge.state,
      picked && "picked",
      (edge.aside || (dimming && !touches(edge))) && !alarming && "dim",
      alarming && "alarming",
    ];
    return h(
      "a.edge",
      { key, href: edge.href, tabindex: -1, class: classes },
      h("title", edge.title),
      linkShape(edge, shape, width),
    );
  });
  const entry = nodes.has(selection.signal) ? selection.signal : boxes[0]?.name;
  const signals = boxes.map((box) => {
    const picked = box.name === selection.signal;
    const classes = [picked && "picked", dimming && !picked && !near.has(box.name) && !box.fault && "dim"];
    return nodeShape(box, classes, box.name === entry, (event) => stepFrom(box, boxes, event));
  });
  render(svg, h("g", links), h("g", signals));
  return boundsOf(boxes);
}

function linkShape({ state, instant }, shape, width) {
  const { mark } = LINK_STATES[state];
  return [
    h("path.halo", { d: shape.shaft }),
    h("path.shaft", { d: shape.shaft, "stroke-width": (width + (instant ? 2 : 0)).toFixed(1) }),
    instant && h("path.core", { d: shape.shaft }),
    h("path.head", { d: shape.head }),
    mark && h("g.mark", { transform: `translate(${shape.mark})` }, h("circle", { r: 9 }), h("text", mark)),
  ];
}

function nodeShape(box, classes, isEntry, onkeydown) {
  const { name, x, y, rx, ry, lines, caption, fault, href } = box;
  const top = y - (LINE_HEIGHT * (lines.length - (caption ? 0 : 1))) / 2;
  const kinds = ["fault", "idle", "outside", "group"].filter((kind) => box[kind]);
  const frame = (offset) => h("rect", { x: x - rx + offset, y: y - ry - offset, width: 2 * rx, height: 2 * ry, rx: 8 });
  return h(
    "a.node",
    { key: name, href, class: [...classes, ...kinds], tabindex: isEntry ? 0 : -1, "aria-label": box.title, onkeydown },
    h("title", box.title),
    box.group && frame(4),
    frame(0),
    lines.map((line, index) => h("text.label", { x, y: top + index * LINE_HEIGHT }, line)),
    caption &&
      h("text.caption", { x, y: top + lines.length * LINE_HEIGHT + 1 }, shortened(caption, Math.floor(rx / 3))),
    fault &&
      h("g.mark", { transform: `translate(${x + rx - 2} ${y - ry + 2})` }, h("circle", { r: 9 }), h("text", "!")),
  );
}

/** Moves the focus to the nearest box in an arrow key's direction. */
function stepFrom(box, boxes, event) {
  if (!Object.hasOwn(DIRECTIONS, event.key) || event.altKey) return;
  event.preventDefault();
  const [dx, dy] = DIRECTIONS[event.key];
  const costs = boxes.map(({ x, y }) => {
    const [ahead, aside] = [(x - box.x) * dx + (y - box.y) * dy, (x - box.x) * dy + (y - box.y) * dx];
    return ahead > 0 ? ahead + 2 * Math.abs(aside) : Infinity;
  });
  const least = Math.min(...costs);
  if (least < Infinity) event.currentTarget.parentNode.children[costs.indexOf(least)].focus();
}

/** Lost and new links are explained whenever netmon watches for them, and the other kinds when the scene has one. */
export function legend({ edges }, watching) {
  const shape = { shaft: "M2 10H36", head: "M44 10l-9 -4.5v9z", mark: "19 10" };
  const entry = (edge, text) =>
    h("li", h("svg", { viewBox: "0 0 46 20" }, h("g.edge", { class: edge.state }, linkShape(edge, shape, 2.4))), text);
  const shown = (state) =>
    (watching && ["lost", "appeared"].includes(state)) || edges.some((edge) => edge.state === state);
  return [
    entry({ state: "present" }, "drives; wider is stronger"),
    edges.some((edge) => edge.instant) && entry({ state: "present", instant: true }, "within one sample"),
    Object.keys(LINK_STATES)
      .slice(1)
      .filter(shown)
      .map((state) => entry({ state }, LINK_STATES[state].word)),
  ];
}
