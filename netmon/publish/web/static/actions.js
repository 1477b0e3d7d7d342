// The operator's actions. Each asks first, and takes a note.

import { report, send } from "./api.js";
import { byId, h } from "./dom.js";
import { dayAndClock } from "./format.js";

const SHELF_TIME = 8 * 3600; // seconds offered at first

export const ACTIONS = {
  accept: {
    verb: "Accept",
    done: "accepted",
    effect: "The change is meant. It becomes the baseline, and netmon watches the plant as it is now.",
  },
  shelve: {
    verb: "Shelve",
    done: "shelved",
    effect: "netmon keeps quiet about it until then, on the plant's clock, and alerts again if it still holds.",
  },
  mark_false: {
    verb: "Mark false",
    done: "marked false",
    effect: "The alert was wrong. It ends, and netmon asks for more evidence there in future.",
  },
  relearn: {
    verb: "Learn again",
    done: "learn again",
    effect: "What netmon knows of it is learned afresh, and is not watched meanwhile. The rest stays watched.",
  },
  undo: { verb: "Undo", done: "undo", effect: "Things go back to how they were before that action." },
};

let pending;

/** `about` names the subject for people. `now` is the plant's time, which shelving needs. */
export function actionButton(kind, subject, about, { now, text = ACTIONS[kind].verb } = {}) {
  return !report && h("button", { key: kind + subject, onclick: () => ask({ kind, subject }, about, now) }, text);
}

/** For the selected signal, and for the area of `member`; with no member in view, for the whole plant. */
export function relearnButtons(signal, member) {
  const button = (subject, about) => actionButton("relearn", subject, about, { text: `Learn ${about} again` });
  return h(
    "div.buttons",
    signal && button(signal.name, signal.label),
    member?.area_configured && button(member.area, `all of ${member.area}`),
    !member && button("*", "the whole plant"),
  );
}

function ask(action, about, now) {
  const { verb, effect } = ACTIONS[action.kind];
  const form = byId("action").querySelector("form");
  const { until } = form.elements;
  pending = action;
  form.reset();
  byId("action-title").textContent = `${verb} · ${about}`;
  byId("action-effect").textContent = effect;
  byId("action-confirm").textContent = verb;
  byId("action-error").textContent = "";
  byId("action-until").hidden = until.disabled = action.kind !== "shelve";
  if (!until.disabled) until.value = dayAndClock(now + SHELF_TIME).join("T");
  byId("action").showModal();
}

export function enableActions() {
  const [dialog, confirm] = [byId("action"), byId("action-confirm")];
  byId("action-cancel").onclick = () => dialog.close();
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    const { note, until } = event.target.elements;
    confirm.disabled = true;
    try {
      await send("actions", {
        ...pending,
        note: note.value,
        until: until.disabled ? null : new Date(until.value) / 1000,
      });
      dialog.close();
    } catch (error) {
      byId("action-error").textContent = error.message;
    } finally {
      confirm.disabled = false;
    }
  };
}
