// Pieces that several panels use.

import { h } from "./dom.js";
import { counted, isFaulty, LINK_STATES, percent, words } from "./format.js";
import { pairKey } from "./plant.js";
import { linkAddress, selecting } from "./route.js";

const MOST_UNFOLDED = 18;
const MOST_LISTED = 200;

export const linkBadge = ({ state }) =>
  h("span.badge", { class: state }, [LINK_STATES[state].mark, LINK_STATES[state].word].join(" ").trim());
export const healthBadge = (signal) => h("span.badge", { class: isFaulty(signal) && "lost" }, words(signal.health));
export const signalAnchor = (plant, name) =>
  h("a", { href: selecting({ signal: name }), title: name }, plant.label(name));
export const pairLabel = (plant, link) =>
  `${plant.label(link.source)} ${link.directed === false ? "↔" : "→"} ${plant.label(link.target)}`;
export const closer = () => h("a.close", { href: selecting({}), "aria-label": "Close", title: "Close (Esc)" }, "✕");

/** Each is [name, value, explanation]; one without a value is left out. */
export const facts = (...entries) =>
  h(
    "dl.facts",
    entries.map(([name, value, title]) => value && h("div", { title }, h("dt", name), h("dd", value))),
  );

export function listing(title, items, row) {
  const rows = (from, to) => h("ul.rows", items.slice(from, to).map(row));
  const [folded, unlisted] = [items.length - MOST_UNFOLDED, items.length - MOST_LISTED];
  const rest =
    folded > 0 &&
    h(
      "details",
      h("summary", counted(folded, "other")),
      rows(MOST_UNFOLDED, MOST_LISTED),
      unlisted > 0 && h("p.note", `Search, or open an area, for the last ${unlisted}.`),
    );
  return items.length > 0 && h("section", { key: title }, h("h3", title), rows(0, MOST_UNFOLDED), rest);
}

export function linkRow(link, text, note) {
  const strength = [
    h("meter", { value: Math.sqrt(link.strength ?? 0), "aria-hidden": "true" }),
    h("span.share", percent(link.strength ?? 0)),
  ];
  return h(
    "li",
    { key: pairKey(link.source, link.target) },
    h(
      "a",
      { href: linkAddress(link), title: `${link.source} → ${link.target}` },
      h("span.name", text, note && h("small", note)),
      link.state === "present" ? strength : linkBadge(link),
    ),
  );
}
