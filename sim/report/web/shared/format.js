// Numbers and durations as text.

/** @type {[nanoseconds: number, unit: string][]} */
const TIME_UNITS = [
  [365 * 86400e9, "years"],
  [86400e9, "days"],
  [3600e9, "h"],
  [60e9, "min"],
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

/**
 * 90 s and 36 h read better than 1.5 min and 1.5 days, and 999.9 ms must not round to 1,000 ms.
 * @param {number} nanoseconds
 * @returns {[nanoseconds: number, unit: string]}
 */
export const timeUnitOf = (nanoseconds) =>
  TIME_UNITS.find(([size]) => nanoseconds >= size * (size > 1e9 ? 2 : 0.9995)) ?? [1, "ns"];

/**
 * @param {number} nanoseconds
 * @param {[nanoseconds: number, unit: string]} unit
 */
export const duration = (nanoseconds, [size, unit] = timeUnitOf(nanoseconds)) =>
  nanoseconds === 0 ? "0 s" : `${rough(nanoseconds / size)} ${unit}`;
