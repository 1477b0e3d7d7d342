// Incidents as bars: pale from the estimated start to the alert, then solid until it resolved. Actions are diamonds.

import { timeTicks } from "./axes.js";
import { h } from "./dom.js";

const LANES = 3;
const LANE_HEIGHT = 11;
const SHORTEST = 600; // seconds shown

/** A span has since, resolved, kind, title, href and its alerts; a point has time and title. */
export function timeline(spans, points, start, now) {
  const earliest = Math.min(...spans.map((span) => span.since), ...points.map((point) => point.time), now);
  const first = Math.min(start ?? now - Math.max(SHORTEST, 1.1 * (now - earliest)), now - 1);
  const share = (time) => (100 * (Math.min(now, Math.max(first, time)) - first)) / (now - first);
  const at = (time) => `${share(time).toFixed(2)}%`;
  const bottom = LANES * LANE_HEIGHT + 4;
  const busyUntil = Array(LANES).fill(-Infinity);

  const bars = spans
    .toSorted((a, b) => a.since - b.since)
    .map(({ since, resolved, kind, title, href, alerts }) => {
      const free = busyUntil.findIndex((time) => time < since);
      const lane = free < 0 ? busyUntil.indexOf(Math.min(...busyUntil)) : free;
      busyUntil[lane] = resolved ?? now;
      const bar = (from, to) =>
        h("rect", {
          x: at(from),
          y: bottom - (lane + 1) * LANE_HEIGHT,
          width: `${Math.max(0.3, share(to) - share(from)).toFixed(2)}%`,
          height: LANE_HEIGHT - 2,
          rx: 2,
        });
      return h(
        "a.span",
        { href, class: kind, tabindex: -1 },
        h("title", title),
        h(
          "g.unseen",
          alerts.map((alert) => bar(alert.since, alert.raised)),
        ),
        alerts.map((alert) => bar(alert.raised, alert.resolved ?? now)),
      );
    });
  return h(
    "svg.timeline",
    { height: bottom + 18, role: "img", "aria-label": "The incidents and actions below, over time" },
    timeTicks(first, now, 7).map(([time, label]) => [
      h("line.grid", { x1: at(time), x2: at(time), y1: 0, y2: bottom + 3 }),
      h("text.time", { x: at(time), y: bottom + 15 }, label),
    ]),
    h("line.axis", { x1: 0, x2: "100%", y1: bottom, y2: bottom }),
    bars,
    points.map(({ time, title }) => h("text.point", { x: at(time), y: bottom + 4 }, h("title", title), "◆")),
  );
}
