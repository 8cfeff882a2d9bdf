// Numbers and durations as text.

/** @type {[nanoseconds: number, unit: string][]} */
const TIME_UNITS = [
  [3600e9, "h"],
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];

const wholeFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const roughFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compactFormat = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

/** @param {number} value */
export const whole = (value) => wholeFormat.format(value);

/** @param {number} value */
export const rough = (value) => roughFormat.format(value);

/** @param {number} value */
export const compact = (value) => compactFormat.format(value);

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  if (nanoseconds === 0) return "0";
  const [size, unit] = TIME_UNITS.find(([least]) => nanoseconds >= least) ?? [1, "ns"];
  return `${rough(nanoseconds / size)} ${unit}`;
}
