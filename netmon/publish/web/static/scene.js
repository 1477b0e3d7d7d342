// What the map shows: the whole plant, one group, or one signal's neighbourhood. Places are in cells.

import { counted, isFaulty, LINK_STATES, words } from "./format.js";
import { pairKey } from "./plant.js";
import { addressOf, linkAddress, selecting } from "./route.js";

const COLUMN = 1.3; // cells from one column of a neighbourhood to the next
const MOST_IN_COLUMN = 14; // changed links first, then the strongest
const BUNDLES_PER_GROUP = 4; // more arrows than this make an overview a blot

export function sceneOf(plant, { group, around }) {
  if (plant.signals.has(around)) {
    const scene = signalScene(plant, neighbourhood(plant, around));
    const column = (name) => scene.nodes.get(name).x;
    for (const edge of scene.edges) edge.aside = Math.abs(column(edge.source) - column(edge.target)) > 1.5 * COLUMN;
    return scene;
  }
  if (plant.groups.has(group)) return signalScene(plant, plant.groups.get(group), group);
  return plant.groups.size ? groupScene(plant) : signalScene(plant, plant.overview);
}

function signalScene(plant, places, group) {
  const nodes = new Map();
  for (const [name, [x, y]] of places) {
    const signal = plant.signals.get(name);
    const outside = group !== undefined && signal.group !== group;
    const fault = isFaulty(signal);
    const area = outside ? signal.group : group === undefined && signal.area;
    nodes.set(name, {
      name,
      x,
      y,
      fault,
      outside,
      label: signal.label,
      caption: fault || signal.health === "left_out" ? words(signal.health) : area || "",
      title: [name, signal.description, signal.reason].filter(Boolean).join("\n"),
      idle: signal.health === "left_out",
      href: selecting({ signal: name }),
    });
  }
  const edges = [...nodes.keys()]
    .flatMap((name) => plant.outOf(name))
    .filter(({ source, target }) => nodes.has(target) && !(nodes.get(source).outside && nodes.get(target).outside))
    .map((link) => ({
      ...link,
      title: `${link.source} ${link.directed ? "→" : "↔"} ${link.target}: ${LINK_STATES[link.state].word}`,
      href: linkAddress(link),
    }));
  return { nodes, edges };
}

function groupScene(plant) {
  const groupOf = (name) => plant.signals.get(name).group;
  const members = Map.groupBy(plant.signals.values(), (signal) => signal.group);
  const isAlarming = (link) => LINK_STATES[link.state].alarming;
  const nodes = new Map();
  for (const [name, [x, y]] of plant.overview) {
    const signals = members.get(name);
    const alerts =
      signals.filter(isFaulty).length + signals.flatMap((s) => plant.into(s.name)).filter(isAlarming).length;
    const caption = alerts ? counted(alerts, "alert") : counted(signals.length, "signal");
    const href = addressOf({ group: name });
    nodes.set(name, {
      name,
      x,
      y,
      label: name,
      caption,
      title: `${name}: ${caption}`,
      fault: alerts > 0,
      href,
      group: true,
    });
  }
  const crossing = plant.links.filter(
    (link) => link.state !== "unconfirmed" && groupOf(link.source) !== groupOf(link.target),
  );
  const bundles = Map.groupBy(crossing, (link) => pairKey(groupOf(link.source), groupOf(link.target)));
  const heaviest = [...bundles.values()].sort((a, b) => b.length - a.length);
  const drawn = heaviest.filter((links, rank) => rank < BUNDLES_PER_GROUP * nodes.size || links.some(isAlarming));
  const edges = drawn.map((links) => {
    const link = links.find(isAlarming) ?? links[0];
    const [source, target] = [groupOf(link.source), groupOf(link.target)];
    return {
      source,
      target,
      state: isAlarming(link) ? link.state : "present",
      directed: true,
      strength: Math.min(1, links.length / 40),
      title: `${source} → ${target}: ${counted(links.length, "link")}`,
      href: linkAddress(link),
    };
  });
  return { nodes, edges };
}

/** Two columns of causes to the left, two of effects to the right. A neighbour that is both takes the emptier side. */
function neighbourhood(plant, centre) {
  const alarmingFirst = (links) =>
    links.toSorted((a, b) => !LINK_STATES[a.state].alarming - !LINK_STATES[b.state].alarming);
  const causes = (name) => alarmingFirst(plant.into(name)).map((link) => link.source);
  const effects = (name) => alarmingFirst(plant.outOf(name)).map((link) => link.target);
  const [upstream, downstream] = [causes(centre), effects(centre)];
  const left = upstream.filter((name) => !downstream.includes(name));
  const right = downstream.filter((name) => !upstream.includes(name));
  for (const name of upstream) if (downstream.includes(name)) (left.length <= right.length ? left : right).push(name);

  const places = new Map([[centre, [0, 0]]]);
  const column = (x, names) => {
    const fresh = [...new Set(names)].filter((name) => !places.has(name)).slice(0, MOST_IN_COLUMN);
    fresh.forEach((name, row) => places.set(name, [COLUMN * x, row - (fresh.length - 1) / 2]));
  };
  column(-1, left);
  column(1, right);
  column(-2, left.flatMap(causes));
  column(2, right.flatMap(effects));
  return places;
}
