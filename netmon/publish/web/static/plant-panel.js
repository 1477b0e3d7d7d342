// With nothing selected: what needs a look in the plant, or in one group of it.

import { h } from "./dom.js";
import { counted, isFaulty, LINK_STATES } from "./format.js";
import { healthBadge, linkRow, listing, pairLabel } from "./parts.js";
import { addressOf, selecting } from "./route.js";

export function plantPanel(plant, group) {
  const signals = [...plant.signals.values()].filter((signal) => !plant.groups.has(group) || signal.group === group);
  const links = signals.flatMap((signal) => plant.into(signal.name)).sort((a, b) => b.strength - a.strength);
  const steady = links.filter((link) => link.state === "present");
  const row = (link) => linkRow(link, pairLabel(plant, link), link.state === "present" && link.unwatched_because);
  const signalRow = (signal) =>
    h(
      "li",
      { key: signal.name },
      h(
        "a",
        { href: selecting({ signal: signal.name }), title: signal.name },
        h("span.name", signal.label, h("small", signal.reason)),
        healthBadge(signal),
      ),
    );
  const areas = [...plant.groups.keys()].sort(new Intl.Collator("en", { numeric: true }).compare);
  const chip = (name) => h("li", h("a.button", { href: addressOf({ group: name }) }, name));
  const inGroup = plant.groups.has(group);
  return [
    h("p.kicker", inGroup ? "Area" : "Plant"),
    h("h2", inGroup ? group : "Which signals drive which"),
    h(
      "p.note",
      signals.length
        ? `${counted(signals.length, "signal")}. Choose a signal or an arrow to see more.`
        : "No signal has arrived yet.",
    ),
    listing(
      "Changed links",
      links.filter((link) => LINK_STATES[link.state].alarming),
      row,
    ),
    listing("Faulty signals", signals.filter(isFaulty), signalRow),
    listing(
      "Switched off",
      links.filter((link) => link.state === "switched_off"),
      row,
    ),
    !inGroup && areas.length > 0 && h("section", h("h3", "Areas"), h("ul.chips", areas.map(chip))),
    listing(
      "Links, strongest first",
      steady.filter((link) => !link.unwatched_because),
      row,
    ),
    listing(
      "Not watched",
      steady.filter((link) => link.unwatched_because),
      row,
    ),
    listing(
      "Only in the newest fit",
      links.filter((link) => link.state === "unconfirmed"),
      row,
    ),
    listing(
      "Left out",
      signals.filter((signal) => signal.health === "left_out"),
      signalRow,
    ),
  ];
}
