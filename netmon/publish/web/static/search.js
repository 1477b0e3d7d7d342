// Finding a signal by any words of its name, description or area.

import { byId, h, render } from "./dom.js";
import { selecting } from "./route.js";

const MOST_MATCHES = 12;

export function enableSearch(signalsNow) {
  const [input, list] = [byId("search"), byId("matches")];
  let matches = [];
  let active = 0;

  function show() {
    list.hidden = !input.value.trim() || document.activeElement !== input;
    input.setAttribute("aria-expanded", !list.hidden);
    input.setAttribute("aria-activedescendant", matches.length ? `match-${active}` : "");
    const option = (signal, index) =>
      h(
        "li",
        {
          id: `match-${index}`,
          role: "option",
          "aria-selected": String(index === active),
          onclick: () => choose(signal),
        },
        signal.label,
        h("small", signal.description || (signal.name !== signal.label && signal.name)),
      );
    render(list, matches.length ? matches.map(option) : h("li.note", "No signal matches"));
  }

  function choose(signal) {
    location.hash = selecting({ signal: signal.name });
    input.value = "";
    byId("details").focus();
  }

  input.oninput = input.onfocus = () => {
    const terms = input.value.toLowerCase().split(/\s+/);
    const fits = ({ name, description, area }) =>
      terms.every((term) => `${name} ${description} ${area}`.toLowerCase().includes(term));
    matches = signalsNow()
      .filter(fits)
      .sort((a, b) => a.label.length - b.label.length)
      .slice(0, MOST_MATCHES);
    active = 0;
    show();
  };
  input.onblur = show;
  input.onkeydown = (event) => {
    if (list.hidden || !matches.length) return;
    if (event.key === "Enter") choose(matches[active]);
    else if (event.key === "ArrowDown") active = (active + 1) % matches.length;
    else if (event.key === "ArrowUp") active = (active + matches.length - 1) % matches.length;
    else return;
    event.preventDefault();
    show();
  };
  list.onmousedown = (event) => event.preventDefault(); // the input keeps the focus until the click lands
}
