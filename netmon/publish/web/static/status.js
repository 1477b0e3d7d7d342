// The header, the progress of learning, and the trail above the map.

import { report } from "./api.js";
import { h } from "./dom.js";
import { counted, duration, isDate, moment, percent } from "./format.js";
import { addressOf } from "./route.js";

/** The state in a word or two, as [kind, words]. */
export function headline({ status, incidents, failure }) {
  const open = incidents?.incidents.filter((incident) =>
    incident.alerts.some((alert) => alert.resolved == null),
  ).length;
  if (failure) return ["lost", "No contact"];
  if (report) return ["", report.title];
  if (open) return ["lost", counted(open, "open incident")];
  if (status.problems.length) return ["changed", "Needs attention"];
  return status.watching ? ["appeared", "Watching"] : ["learning", "Learning"];
}

export function headerFigures(status, plant) {
  const links = plant.links.filter((link) => link.state !== "unconfirmed").length;
  return [
    counted(status.signals, "signal"),
    counted(links, "link"),
    status.watched_share != null && `${percent(status.watched_share)} watched`,
    report && counted(status.rows, "sample"),
    report && `over ${duration(status.time - report.start)}`,
    isDate(status.time) && `${report ? "up to" : "plant time"} ${moment(status.time)}`,
  ].map((text) => text && h("span", text));
}

export function learningProgress({ learning }) {
  return (
    learning && [
      h("strong", `Learning the plant: ${Math.floor(100 * learning.progress)}%`),
      h("progress", { value: learning.progress, "aria-label": "Learning" }),
      h("span", `Waiting for ${learning.waiting_for}`),
    ]
  );
}

export function trail(plant, { group, around }) {
  const area = plant.signals.get(around)?.group ?? group;
  const steps = [
    ["Whole plant", {}],
    plant.groups.has(area) && [area, { group: area }],
    plant.signals.has(around) && [`Around ${plant.label(around)}`],
  ].filter(Boolean);
  return steps.map(([text, view], index) =>
    index < steps.length - 1 ? h("a", { href: addressOf(view) }, text) : h("span", text),
  );
}
