// The demo's valves and pumps.

import { send } from "./api.js";
import { h } from "./dom.js";
import { words } from "./format.js";

const POSITIONS = { valve: ["shut", "open"], pump: ["failed", "running"] };

/** `point` is told which links a switch under the pointer makes, and `fail` why a switch did not move. */
export function switchboard(switches, point, fail) {
  const button = ({ name, kind, on, links }) =>
    h(
      "button.switch",
      {
        key: name,
        role: "switch",
        title: POSITIONS[kind][Number(on)],
        "aria-checked": String(on),
        onclick: () => send("switches", { name, on: !on }).catch(fail),
        onpointerenter: () => point(links),
        onfocus: () => point(links),
        onpointerleave: () => point([]),
        onblur: () => point([]),
      },
      h("span.toggle"),
      words(name.split("/").at(-1)),
    );
  return (
    switches.length > 0 && [
      h("p", h("strong", "Break the plant."), " Shut a valve or stop a pump: netmon has only the signals to go by."),
      [...Map.groupBy(switches, (each) => each.kind).values()].map((alike) => h("div", alike.map(button))),
    ]
  );
}
