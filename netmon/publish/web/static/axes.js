// Round positions along an axis, each as [value, label].

import { dayAndClock, figure, isDate } from "./format.js";

const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const DAY = 86400;

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
}

export function numberTicks(low, high, most) {
  const label = (value) =>
    value && (Math.abs(value) >= 1e7 || Math.abs(value) < 1e-4)
      ? Number(value.toPrecision(6)).toExponential()
      : figure(value, 10);
  return multiples(roundStep((high - low) / most), low, high).map((value) => [value, label(value)]);
}

export function elapsedTicks(
  low,
  high,
  most,
  units = [
    ["d", DAY],
    ["h", 3600],
    ["min", 60],
  ],
) {
  const [unit, size] = units.find(([, size]) => high - low >= 4 * size) ?? ["s", 1];
  return numberTicks(low / size, high / size, most).map(([value, label]) => [
    value * size,
    value ? `${label} ${unit}` : "0",
  ]);
}

export function timeTicks(low, high, most) {
  if (!isDate(high)) return elapsedTicks(low, high, most, []);
  const least = (high - low) / most;
  const step = CLOCK_STEPS.find((step) => step >= least) ?? DAY * roundStep(Math.max(1, least / DAY));
  const zone = 60 * new Date(1000 * high).getTimezoneOffset();
  return multiples(step, low - zone, high - zone).map((local) => {
    const [day, clock] = dayAndClock(local + zone);
    return [local + zone, step >= DAY || clock === "00:00:00" ? day.slice(5) : clock.slice(0, step < 60 ? 8 : 5)];
  });
}
