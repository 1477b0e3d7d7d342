// From a scene's cells to boxes in pixels. Health plays no part in the sizes, so that an alert never moves the map.

import { shortened } from "./format.js";

export const LINE_HEIGHT = 15;

const LONGEST_LINE = 16; // letters
const COLUMN_GAP = 58;
const ROW_GAPS = [42, 120]; // rows spread to fill the frame

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "600 14px system-ui, sans-serif";

/** A long label in two lines, broken at the mark nearest to its middle. */
function linesOf(label) {
  if (label.length <= LONGEST_LINE) return [label];
  const offCentre = (place) => Math.abs(place - label.length / 2);
  const breaks = [...label.slice(0, -1).matchAll(/[\s_./:-]/g)].map((mark) => mark.index + 1);
  const [cut] = breaks.sort((a, b) => offCentre(a) - offCentre(b));
  return (cut ? [label.slice(0, cut), label.slice(cut)] : [label]).map((line) => shortened(line, LONGEST_LINE + 4));
}

/** Each node with its label's lines, its centre (x, y) and its half-sizes (rx, ry). */
export function boxesOf(nodes, frame) {
  const boxes = nodes.map((node) => ({ ...node, lines: linesOf(node.label) }));
  const most = (measure) => Math.max(...boxes.map(measure));
  const rx = 10 + Math.max(52, ...boxes.flatMap((box) => box.lines).map((line) => ruler.measureText(line).width)) / 2;
  const ry = 13 + (LINE_HEIGHT * most((box) => box.lines.length)) / 2;
  const span = (axis) => 1 + most((box) => box[axis]) + most((box) => -box[axis]);
  const column = 2 * rx + COLUMN_GAP;
  const filling = (column * span("x") * (frame.clientHeight - 40)) / frame.clientWidth / span("y") - 2 * ry;
  const row = 2 * ry + Math.min(ROW_GAPS[1], Math.max(ROW_GAPS[0], filling));
  return boxes.map((box) => ({ ...box, x: box.x * column, y: box.y * row, rx, ry }));
}

/** With room above for the trail and the zoom buttons. */
export function boundsOf(boxes) {
  if (!boxes.length) return { x: 0, y: 0, width: 1, height: 1 };
  const [{ rx, ry }] = boxes;
  const [xs, ys] = [boxes.map((box) => box.x), boxes.map((box) => box.y)];
  const [x, y] = [Math.min(...xs) - rx - 24, Math.min(...ys) - ry - 50];
  return { x, y, width: Math.max(...xs) + rx + 24 - x, height: Math.max(...ys) + ry + 16 - y };
}
