// A small line chart. A series has a `kind`, `times`, and `values` or a band (`lower`, `upper`) or both. Null is a gap.

import { numberTicks } from "./axes.js";
import { h } from "./dom.js";

const FRAME = { width: 360, top: 8, right: 14, bottom: 20 };

function extent(values, padding) {
  const known = values.filter((value) => value != null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  if (high - low > 1e-9 * Math.abs(high)) return [low && low - padding * (high - low), high + padding * (high - low)];
  return known.length ? [low - (Math.abs(low) / 100 || 1), high + (Math.abs(high) / 100 || 1)] : [0, 1];
}

/** The indices of each unbroken stretch of values. */
function stretches(values) {
  const found = [];
  values.forEach((value, index) => {
    if (value == null) return;
    if (values[index - 1] == null) found.push([]);
    found.at(-1).push(index);
  });
  return found;
}

/** `level` is a value to mark with a line, as [value, label]. */
export function chart(title, series, { ticks, height = 150, level = [], include = [] }) {
  const [first, last] = extent(
    series.flatMap((one) => one.times),
    0,
  );
  const [low, high] = extent(
    [series.map((one) => [one.values, one.lower, one.upper]), level[0], include].flat(3),
    0.06,
  );
  const valueTicks = numberTicks(low, high, height / 30);
  const left = 10 + 6.5 * Math.max(3, ...valueTicks.map(([, label]) => label.length));
  const right = FRAME.width - FRAME.right;
  const x = (time) => (left + ((time - first) / (last - first)) * (right - left)).toFixed(1);
  const y = (value) => (FRAME.top + ((high - value) / (high - low)) * (height - FRAME.top - FRAME.bottom)).toFixed(1);
  const rule = (kind, value) => h(`line.${kind}`, { x1: left, x2: right, y1: y(value), y2: y(value) });

  const plotted = series.map(({ kind, times, values, lower, upper }) => {
    const points = (ys, indices) => indices.map((index) => `${x(times[index])} ${y(ys[index])}`).join(" ");
    const band = (run) => `M${points(upper, run)} ${points(lower, run.toReversed())}Z`;
    return h(
      "g.series",
      { class: kind },
      lower && h("path.band", { d: stretches(lower).map(band).join("") }),
      values &&
        h("path.line", {
          d: stretches(values)
            .map((run) => `M${points(values, run)}`)
            .join(""),
        }),
    );
  });
  const key = ({ kind, label }) =>
    h("li", h("svg.series", { class: kind, viewBox: "0 0 20 6" }, h("path.line", { d: "M0 3H20" })), label);
  return h(
    "figure",
    h("figcaption", h("h3", title), h("ul.keys", series.filter((one) => one.label).map(key))),
    h(
      "svg.chart",
      { viewBox: `0 0 ${FRAME.width} ${height}`, role: "img", "aria-label": title },
      valueTicks.map(([value, label]) => [rule("grid", value), h("text.value", { x: left - 6, y: y(value) }, label)]),
      ticks(first, last, 5).map(([time, label]) => h("text.time", { x: x(time), y: height - 4 }, label)),
      plotted,
      level.length > 0 && [rule("level", level[0]), h("text.level", { x: left + 4, y: y(level[0]) - 4 }, level[1])],
    ),
  );
}
