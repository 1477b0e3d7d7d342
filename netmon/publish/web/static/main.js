// Keeps the documents fresh, and draws the page from them and from the address.

import { enableActions, relearnButtons } from "./actions.js";
import { read, report } from "./api.js";
import { Camera } from "./camera.js";
import { byId, h, render } from "./dom.js";
import { incidentsPanel } from "./incidents.js";
import { linkPanel } from "./link-panel.js";
import { drawMap, legend } from "./map.js";
import { closer } from "./parts.js";
import { pairKey, Plant } from "./plant.js";
import { plantPanel } from "./plant-panel.js";
import { addressOf, route, selecting } from "./route.js";
import { sceneOf } from "./scene.js";
import { enableSearch } from "./search.js";
import { signalPanel } from "./signal-panel.js";
import { headerFigures, headline, learningProgress, trail } from "./status.js";
import { switchboard } from "./switches.js";

const INTERVAL = 1000; // ms between updates; longer for a large plant, and in a hidden tab
const REFUSAL_TIME = 5000; // ms

const known = { lit: new Set(), switches: [] };
const camera = new Camera(byId("map"));
let timer;
let newest = 0;

function readSelection({ signal, source, target }) {
  if (signal !== undefined) return read("signal", { name: signal });
  return source !== undefined && target !== undefined ? read("link", { source, target }) : undefined;
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++newest;
  const asked = [...["status", "graph", "incidents", "switches"].map((name) => read(name)), readSelection(route())];
  const update = await Promise.all(asked).then(
    ([status, graph, incidents, board, selected]) => ({
      status,
      plant: new Plant(graph),
      incidents,
      switches: board?.switches ?? [],
      selected,
      failure: null,
    }),
    (failure) => ({ failure }),
  );
  if (turn !== newest) return;
  Object.assign(known, update);
  const pace = document.hidden ? 10 : 1 + (known.status?.signals ?? 0) / 300;
  if (!report) timer = setTimeout(refresh, pace * INTERVAL);
  draw();
}

function draw() {
  const { status, plant, failure, refusal } = known;
  const [kind, text] = headline(known);
  document.title = `${text} · netmon`;
  document.body.classList.toggle("stale", Boolean(failure));
  render(byId("state"), h("span.badge", { class: kind }, text));
  const problems = failure
    ? [`${failure.message}. What is shown may be out of date.`]
    : [...status.problems, refusal?.until > Date.now() && refusal.message];
  render(
    byId("problems"),
    problems.map((problem) => problem && h("p", problem)),
  );
  if (!plant) return;
  render(byId("figures"), headerFigures(status, plant));
  render(byId("learning"), learningProgress(status));
  render(byId("switches"), switchboard(known.switches, light, showRefusal));
  render(byId("incidents"), incidentsPanel(plant, known.incidents, status));
  drawScene();
  render(byId("details"), details());
}

function drawScene() {
  const { plant } = known;
  const { signal, source, target } = route();
  let scene = sceneOf(plant, route());
  const isHidden = (name) => plant.signals.has(name) && (!scene.nodes.has(name) || scene.nodes.get(name).group);
  if ([signal, source, target].some(isHidden)) {
    history.replaceState(null, "", addressOf({ around: signal ?? target, signal, source, target }));
    scene = sceneOf(plant, route());
  }
  // A window that holds a change gives passing links, so these are drawn only where the user is looking.
  const isSelected = (edge) =>
    [edge.source, edge.target].includes(signal) || (edge.source === source && edge.target === target);
  scene.edges = scene.edges.filter((edge) => edge.state !== "unconfirmed" || isSelected(edge));
  const view = selecting({});
  if (view !== known.view) camera.show(null);
  known.view = view;
  camera.frame(drawMap(byId("map"), scene, route(), known.lit));
  render(byId("trail"), trail(plant, route()));
  render(byId("legend"), legend(scene, known.status.watching));
}

function details() {
  const { plant, selected, status } = known;
  if (selected === null)
    return [h("p.kicker", "Not found", closer()), h("p.note", "netmon has no such signal or link now.")];
  if (selected?.source !== undefined) return linkPanel(plant, selected);
  const { group } = route();
  const member = selected ?? [...plant.signals.values()].find((signal) => signal.group === group);
  return [
    selected ? signalPanel(plant, selected) : plantPanel(plant, group),
    status.watching && relearnButtons(selected, member),
  ];
}

function light(links) {
  known.lit = new Set(links.map((link) => pairKey(...link)));
  drawScene();
}

function showRefusal(error) {
  known.refusal = { message: error.message, until: Date.now() + REFUSAL_TIME };
  draw();
}

function onKey(event) {
  if (event.target.closest("input, textarea, dialog") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") byId("search").focus();
  else if (event.key === "Escape") location.hash = selecting({});
  else if (event.key === "+") byId("zoom-in").click();
  else if (event.key === "-") byId("zoom-out").click();
  else if (event.key === "0") byId("zoom-fit").click();
  else return;
  event.preventDefault();
}

function enableThemes() {
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("netmon-theme") ?? "";
  byId("theme").onclick = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = root.dataset.theme ? "" : system === "dark" ? "light" : "dark";
    localStorage.setItem("netmon-theme", root.dataset.theme);
  };
}

addEventListener("hashchange", async () => {
  const panel = byId("details");
  const hadFocus = panel.contains(document.activeElement);
  await refresh();
  panel.scrollTop = 0;
  if (hadFocus) panel.focus({ preventScroll: true });
});
addEventListener("acted", refresh);
addEventListener("resize", () => known.plant && drawScene());
addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", refresh);
enableSearch(() => [...(known.plant?.signals.values() ?? [])]);
enableActions();
refresh();
enableThemes();
