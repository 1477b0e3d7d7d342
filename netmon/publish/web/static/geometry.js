// The curve of an arrow between two boxes. A box has a centre (x, y) and half-sizes (rx, ry), in pixels.

const BENDS = [0, 44, -44, 84, -84, 130, -130];
const APART = 15; // the two directions of a two-way link

const covers = (box, point, margin) =>
  Math.abs(point.x - box.x) < box.rx + margin && Math.abs(point.y - box.y) < box.ry + margin;
const between = (a, b, t) => ({ x: a.x + t * (b.x - a.x), y: a.y + t * (b.y - a.y) });
const written = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;

/** A quadratic Bézier curve's blossom: at(t, t) is on the curve, and at(s, t) controls the piece from s to t. */
function curve(from, to, bend) {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const middle = between(from, to, 0.5);
  const control = { x: middle.x + (bend * (to.y - from.y)) / length, y: middle.y - (bend * (to.x - from.x)) / length };
  return (s, t) => between(between(from, control, s), between(control, to, s), t);
}

/** The least bend that passes the other boxes. Both directions of a link get the same curve. */
function clearBend(from, to, boxes) {
  if (from.x > to.x || (from.x === to.x && from.y > to.y)) return -clearBend(to, from, boxes);
  const middle = between(from, to, 0.5);
  const reach = { ...middle, rx: Math.abs(to.x - from.x) / 2, ry: Math.abs(to.y - from.y) / 2 };
  const near = boxes.filter((box) => box !== from && box !== to && covers(reach, box, box.rx + 70));
  const hits = BENDS.map((bend) => {
    const at = curve(from, to, bend);
    const points = Array.from({ length: 15 }, (_, index) => at((index + 1) / 16, (index + 1) / 16));
    return near.filter((box) => points.some((point) => covers(box, point, 8))).length;
  });
  return BENDS[hits.indexOf(Math.min(...hits))];
}

/** Where the curve, followed from `inside` towards its middle, leaves the box. */
function exit(at, inside, box, margin) {
  let outside = 0.5;
  for (let round = 0; round < 10; round++) {
    const t = (inside + outside) / 2;
    if (covers(box, at(t, t), margin)) inside = t;
    else outside = t;
  }
  return outside;
}

export function arrow(from, to, boxes, { width, twoWay, directed }) {
  const bend = clearBend(from, to, boxes);
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const aside = twoWay ? APART / 2 / length : 0;
  const moved = (box) => ({ x: box.x + aside * (to.y - from.y), y: box.y - aside * (to.x - from.x) });
  const at = curve(moved(from), moved(to), bend + (twoWay ? APART / 2 : 0));
  const [start, end] = [exit(at, 0, from, 2), exit(at, 1, to, 3)];
  const size = directed ? 6 + 1.2 * width : 0;
  const neck = Math.max(start, end - size / length);
  const [tip, base] = [at(end, end), at(neck, neck)];
  const wing = (side) => ({ x: base.x + side * (tip.y - base.y), y: base.y - side * (tip.x - base.x) });
  const markAt = start + (neck - start) * (twoWay ? 0.36 : 0.5);
  return {
    shaft: `M${written(at(start, start))}Q${written(at(start, neck))} ${written(base)}`,
    head: `M${written(tip)}L${written(wing(0.5))} ${written(wing(-0.5))}Z`,
    mark: written(at(markAt, markAt)),
  };
}
