// One link: its figures, its step response before and after, and its evidence over time.

import { elapsedTicks, timeTicks } from "./axes.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { duration, figure, LINK_STATES, moment, percent } from "./format.js";
import { closer, facts, linkBadge, signalAnchor } from "./parts.js";
import { linkAddress } from "./route.js";

const FEWEST_ROWS = 12; // of a step response

export function linkPanel(plant, link) {
  const { source, target, baseline, latest, last_alert: alert, evidence } = link;
  const estimate = baseline ?? latest ?? {};
  const [from, to] = [source, target].map((name) => plant.signals.get(name)?.unit);
  const reverse = plant.into(source).find((other) => other.source === target);
  const alarming = LINK_STATES[link.state].alarming && alert;
  return [
    h("p.kicker", link.instant ? "Link within one sample" : "Link", linkBadge(link), closer()),
    h("h2", signalAnchor(plant, source), link.directed ? " → " : " ↔ ", signalAnchor(plant, target)),
    alarming && h("p.callout", { class: link.state }, alert.message),
    link.state === "unconfirmed" &&
      h("p.note", "Only the newest fit has this link. It raises no alert unless the evidence for it grows."),
    facts(
      [
        "Strength",
        estimate.strength != null && percent(estimate.strength),
        "The share of the target's prediction error that knowing the source removes",
      ],
      [
        "Gain",
        estimate.gain != null && [figure(estimate.gain), from && to && from !== to && h("small", ` ${to} per ${from}`)],
        "The target's lasting change per unit change of the source",
      ],
      [
        "Delay",
        estimate.delay != null && duration(estimate.delay),
        "From a move of the source to the first move of the target",
      ],
      ["Probability", estimate.probability != null && percent(estimate.probability), "That the link exists"],
    ),
    stepChart("Step response", link, alarming ? alertSteps(alert, baseline) : fittedSteps(link)),
    alert &&
      !alarming &&
      baseline &&
      latest &&
      h("p.note", "The newest fit is off for as long as its window holds rows from a change."),
    evidence.times.length > 1 &&
      chart(
        "Evidence of a change",
        [{ kind: "evidence", times: evidence.times, values: evidence.values.map(onScale) }],
        {
          ticks: timeTicks,
          height: 110,
          level: [1, "alert"],
          include: [0, 1.25],
        },
      ),
    link.state === "present" &&
      link.noticed_within != null &&
      h("p.note", `Its loss would be noticed within about ${duration(link.noticed_within)}.`),
    !alarming && link.unwatched_because && h("p.note", `Not watched: ${link.unwatched_because}`),
    alert &&
      !alarming && [
        stepChart(`At the alert of ${moment(alert.time)}`, link, alertSteps(alert)),
        h("p.note", alert.message),
      ],
    reverse && h("p", h("a", { href: linkAddress(reverse) }, "The link in the other direction")),
  ];
}

// Evidence grows without bound after a change, and would flatten the rise that led to the alert.
const onScale = (share) => (share == null ? null : Math.min(3, Math.max(0, share)));

function fittedSteps({ baseline, latest }) {
  return [
    { kind: "before", label: "baseline", ...baseline?.step },
    { kind: baseline ? "latest" : "before", label: baseline ? "newest fit" : "with its 95% band", ...latest?.step },
  ];
}

function alertSteps(alert, baseline) {
  return [
    { kind: "before", label: "before", mean: alert.step_before, ...(alert.kind !== "link_appeared" && baseline?.step) },
    { kind: "after", label: "after", mean: alert.step_after },
  ];
}

/** How long a response takes to come within 2% of its end. */
function settlingRows(values) {
  const size = Math.max(...values.map(Math.abs));
  return 1 + values.findLastIndex((value) => Math.abs(value - values.at(-1)) > 0.02 * size);
}

function stepChart(title, { period }, steps) {
  const known = steps.filter((step) => step.mean?.length > 1);
  const rows = Math.max(FEWEST_ROWS, ...known.map((step) => Math.ceil(1.5 * settlingRows(step.mean))));
  const series = known.map(({ kind, label, ...curves }) => {
    const [values, lower, upper] = [curves.mean, curves.lower, curves.upper].map((curve) => curve?.slice(0, rows));
    return { kind, label, values, lower, upper, times: values.map((_, row) => row * period) };
  });
  return series.length > 0 && chart(title, series, { ticks: elapsedTicks, include: [0] });
}
