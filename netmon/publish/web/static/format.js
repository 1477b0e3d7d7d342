// Numbers, times and states in words.

const FIRST_DATE = 1e8; // earlier times count from the start of a recording

export const LINK_STATES = {
  present: { word: "present" },
  lost: { word: "lost", mark: "✕", alarming: true },
  appeared: { word: "new", mark: "+", alarming: true },
  changed: { word: "changed", mark: "Δ", alarming: true },
  switched_off: { word: "switched off", mark: "‖" },
  unconfirmed: { word: "unconfirmed" },
  absent: { word: "no longer there" },
};

export const isDate = (time) => time >= FIRST_DATE;
export const isFaulty = (signal) => ["stuck", "stale", "saturated", "erratic"].includes(signal.health);
export const words = (name) => name.replaceAll("_", " ");
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const figure = (value, digits = 3) => String(Number(value?.toPrecision(digits) ?? NaN)).replace("-", "−");

export function percent(share) {
  if (share >= 0.995 && share < 1) return ">99%";
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}

export function duration(seconds) {
  const [unit, size] = [
    ["d", 86400],
    ["h", 3600],
    ["min", 60],
  ].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${figure(seconds / size, seconds / size < 100 ? 2 : 3)} ${unit}`;
}

const twoDigits = (count) => String(count).padStart(2, "0");

/** In the browser's time zone, as ["2025-03-09", "14:05:00"]. */
export function dayAndClock(time) {
  const date = new Date(1000 * time);
  return [
    [date.getFullYear(), date.getMonth() + 1, date.getDate()].map(twoDigits).join("-"),
    [date.getHours(), date.getMinutes(), date.getSeconds()].map(twoDigits).join(":"),
  ];
}

/** The day is left out where it is today. */
export function moment(time) {
  if (!isDate(time)) return `${figure(time, 7)} s`;
  const [day, clock] = dayAndClock(time);
  return day === dayAndClock(Date.now() / 1000)[0] ? clock : `${day} ${clock}`;
}

/** Tags differ at their ends more than in their middles. */
export function shortened(text, most) {
  const letters = [...text];
  if (letters.length <= most) return text;
  return `${letters.slice(0, Math.floor(most / 3)).join("")}…${letters.slice(Math.floor(most / 3) + 1 - most).join("")}`;
}
