// One signal: its trend, and what lies upstream and downstream of it.

import { timeTicks } from "./axes.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { isFaulty, percent } from "./format.js";
import { closer, facts, healthBadge, linkRow, listing, signalAnchor } from "./parts.js";
import { addressOf, route } from "./route.js";

export function signalPanel(plant, signal) {
  const { name, trend, unit } = signal;
  const [upstream, downstream] = [plant.into(name), plant.outOf(name)];
  const sharing = plant.noiseLinks.flatMap(({ source, target }) =>
    source === name ? [target] : target === name ? [source] : [],
  );
  const row = (end) => (link) =>
    linkRow(
      link,
      plant.label(link[end]),
      link.instant && (link.directed ? "within one sample" : "within one sample, either way"),
    );
  const times = trend?.lower.map((_, index) => trend.start + index * trend.step);
  return [
    h("p.kicker", "Signal", healthBadge(signal), closer()),
    h("h2", signal.label),
    h("p.note", [name !== signal.label && name, signal.description].filter(Boolean).join(" · ")),
    signal.reason && h("p.callout", { class: isFaulty(signal) && "lost" }, signal.reason),
    signal.caution && h("p.callout.changed", signal.caution),
    facts(
      ["Area", signal.area],
      [
        "Predicted",
        signal.fit != null && percent(Math.max(0, signal.fit)),
        "The share of its variance that is predicted one sample ahead",
      ],
    ),
    trend && chart(unit ? `Trend (${unit})` : "Trend", [{ kind: "trend", ...trend, times }], { ticks: timeTicks }),
    listing("Upstream: what drives it", upstream, row("source")) || h("p.note", "No recorded signal drives it."),
    listing("Downstream: what it drives", downstream, row("target")) || h("p.note", "It drives no recorded signal."),
    listing("Shares a disturbance with", sharing, (other) => h("li", signalAnchor(plant, other))),
    route().around !== name &&
      h("p", h("a.button", { href: addressOf({ around: name, signal: name }) }, "Show its neighbourhood")),
  ];
}
