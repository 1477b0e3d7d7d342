// The incidents and the operator's actions: on a timeline, and as a log with the open incidents first.

import { actionButton, ACTIONS } from "./actions.js";
import { report } from "./api.js";
import { h } from "./dom.js";
import { counted, duration, moment, words } from "./format.js";
import { pairLabel } from "./parts.js";
import { linkAddress, selecting } from "./route.js";
import { timeline } from "./timeline.js";

const MOST_LOGGED = 200;

export function incidentsPanel(plant, { incidents, actions }, status) {
  if (!status.watching && !incidents.length) return null;
  const spans = incidents.map((incident) => summarised(plant, incident));
  const points = actions.map(({ time, message }) => ({ time, title: message }));
  const entries = [
    ...spans.map((span) => ({
      open: span.resolved == null,
      time: span.raised,
      row: () => incidentRow(plant, span, status.time),
    })),
    ...actions.map((record) => ({ open: false, time: record.time, row: () => actionRow(record) })),
  ].sort((a, b) => b.open - a.open || b.time - a.time);
  const shown = report ? entries : entries.slice(0, MOST_LOGGED);
  const now = Math.max(status.time, ...spans.map((span) => span.resolved ?? span.raised));
  return [
    h("div", h("h2", "Incidents"), timeline(spans, points, report?.start, now)),
    entries.length
      ? h(
          "ul.log",
          { tabindex: 0 },
          shown.map((entry) => entry.row()),
        )
      : h("p.note", report ? "None in this recording." : "None so far."),
  ];
}

function summarised(plant, { id, alerts }) {
  const [cause] = alerts;
  const open = alerts.some((alert) => alert.resolved == null);
  return {
    id,
    alerts,
    since: Math.min(...alerts.map((alert) => alert.since)),
    raised: Math.min(...alerts.map((alert) => alert.raised)),
    resolved: open ? null : Math.max(...alerts.map((alert) => alert.resolved)),
    kind: { link_appeared: "appeared", link_changed: "changed", coverage_low: "changed" }[cause.kind] ?? "lost",
    title: alertLabel(plant, cause),
    href: alertAddress(cause),
  };
}

function alertLabel(plant, alert) {
  const subject = alert.source != null ? pairLabel(plant, alert) : alert.target != null && plant.label(alert.target);
  const kind = words(alert.kind).replace(/^(?!netmon)./, (letter) => letter.toUpperCase());
  return subject ? `${kind}: ${subject}` : kind;
}

function alertAddress(alert) {
  if (alert.target == null) return null;
  return alert.source == null ? selecting({ signal: alert.target }) : linkAddress(alert);
}

function incidentRow(plant, { id, alerts, since, raised, resolved, kind, title }, now) {
  const [cause, ...others] = alerts;
  const subject = (alert) =>
    h(alert.target == null ? "span.subject" : "a.subject", { href: alertAddress(alert) }, alertLabel(plant, alert));
  const shelved = alerts.some((alert) => alert.shelved);
  const state = resolved == null ? "firing" : shelved ? "shelved" : "resolved";
  const timing = [
    cause.raised > cause.since && `raised ${duration(cause.raised - cause.since)} after it began`,
    state === "resolved" && `lasted ${duration(resolved - since)}`,
  ];
  const other = (alert) =>
    h(
      "li",
      { title: alert.message },
      subject(alert),
      h(
        "small",
        [alert.knock_on && "knock-on", resolved == null && alert.resolved != null && "resolved"]
          .filter(Boolean)
          .join(", "),
      ),
    );
  const possible =
    cause.target != null ? ["accept", "shelve", "mark_false"] : cause.kind === "coverage_low" ? ["shelve"] : [];
  const offered = state === "resolved" ? [] : possible;
  return h(
    "li",
    { key: `incident ${id}` },
    h("div", h("span.badge", { class: state === "firing" && kind }, state), h("small", moment(raised))),
    h(
      "div",
      h("p", subject(cause), h("small", timing.filter(Boolean).join(" · "))),
      h("p", cause.message),
      cause.resolution !== cause.message && h("p.note", cause.resolution),
      others.length > 0 &&
        h("ul.effects", { "aria-label": counted(others.length, "further alert") }, others.map(other)),
    ),
    h(
      "div.buttons",
      offered.map((action) => actionButton(action, id, title, { now })),
    ),
  );
}

function actionRow({ id, time, action, message, undone }) {
  return h(
    "li",
    { key: `action ${id}`, class: undone && "undone" },
    h("div", h("span.badge.learning", `◆ ${ACTIONS[action.kind].done}`), h("small", moment(time))),
    h("div", h("p", message), h("small", action.note)),
    h("div.buttons", undone ? h("small", "undone") : action.kind !== "undo" && actionButton("undo", id, message)),
  );
}
