// Chart.js in the page's colours. Charts are remade when the theme or the range changes.

import { html } from "../shared/dom.js";
import { ticksOf, titleOf } from "./data.js";

/** @import {ChartConfiguration, ChartDataset} from "chart.js" */
/** @import {Stamp} from "./data.js" */

/**
 * @typedef {object} Line
 * @property {string} label
 * @property {(number | null)[]} values One for each stamp.
 * @property {string} colour The name of a CSS variable.
 * @property {(number | null)[][]} [band] Its lows and highs.
 * @property {boolean[]} [flagged] Points to draw in red.
 */

/**
 * @typedef {object} Plot
 * @property {Stamp[]} stamps
 * @property {Line[]} lines
 * @property {(value: number) => string} format
 * @property {"counts" | "levels" | "ratios"} shape Stacked bars, lines, or lines on a log scale.
 */

const MOST_BARS = 45;
const MOST_DOTS = 31;
const MOST_TICKS = 6;
const SERIES_COLOURS = 8;

const { Chart } = /** @type {{Chart: typeof import("chart.js").Chart}} */ (
  /** @type {unknown} */ (window)
);

/** @type {(() => void)[]} */
const redraws = [];
let pointsShown = Infinity;

/** @param {number} [points] How many of the latest to show. */
export function redrawCharts(points = pointsShown) {
  pointsShown = points;
  for (const redraw of redraws) redraw();
}

/** @param {number} index */
export const seriesColour = (index) => `series-${index % SERIES_COLOURS}`;

/** @param {string} variable */
function resolved(variable, opacity = 1) {
  const probe = document.body.appendChild(html("i"));
  probe.style.color = `var(--${variable})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color.replace(")", `, ${opacity})`).replace("rgb(", "rgba(");
}

/**
 * @param {Plot} plot
 * @param {Line} line
 * @param {boolean} asBars
 * @returns {ChartDataset<"bar" | "line", (number | null)[]>[]}
 */
function datasetsOf({ shape, lines }, { label, values, colour, band, flagged }, asBars) {
  const data = values.slice(-pointsShown);
  const solid = resolved(colour);
  if (asBars) {
    const borderRadius = lines.length === 1 ? 2 : 0;
    const maxBarThickness = data.length === 1 ? 44 : 26;
    return [{ label, data, backgroundColor: solid, maxBarThickness, borderRadius }];
  }
  const red = resolved("bad");
  const flags = flagged?.slice(-pointsShown) ?? [];
  const few = data.filter((value) => value !== null).length <= MOST_DOTS;
  const piled = shape === "counts" && lines.length > 1;
  const main = {
    label,
    data,
    borderColor: solid,
    backgroundColor: resolved(colour, piled ? 0.85 : 0.12),
    fill: piled ? "stack" : lines.length === 1 && shape !== "ratios" && !band && "origin",
    borderWidth: piled ? 0 : few ? 2 : 1.5,
    spanGaps: true,
    pointRadius: data.map((_, i) => (flags[i] ? 4 : few ? 2.5 : 0)),
    pointBackgroundColor: data.map((_, i) => (flags[i] ? red : solid)),
    pointBorderWidth: 0,
  };
  const edges = (band ?? []).map((edge, i) => ({
    label: ["Usually over", "Usually under"][i],
    data: edge.slice(-pointsShown),
    backgroundColor: resolved(colour, 0.16),
    fill: i === 1 && "-1",
    borderWidth: 0,
    spanGaps: true,
    pointRadius: 0,
  }));
  return [main, ...edges];
}

/**
 * @param {Plot} plot
 * @returns {ChartConfiguration<"bar" | "line", (number | null)[]>}
 */
function configurationOf(plot) {
  const stamps = plot.stamps.slice(-pointsShown);
  const stacked = plot.shape === "counts";
  const asBars = stamps.length <= (stacked ? MOST_BARS : 1);
  const color = resolved("halted");
  const font = { family: getComputedStyle(document.body).fontFamily, size: 11 };
  /** @type {(value: string | number, index: number, all: unknown[]) => string | null} */
  const tick = (value, _index, all) => {
    const isRound = /^[125]0*$|^0\.0*[125]$/.test(String(value));
    return plot.shape !== "ratios" || isRound || all.length <= MOST_TICKS
      ? plot.format(Number(value))
      : null;
  };
  return {
    type: asBars ? "bar" : "line",
    data: {
      labels: ticksOf(stamps),
      datasets: plot.lines.flatMap((line) => datasetsOf(plot, line, asBars)),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      scales: {
        x: {
          stacked,
          offset: asBars || stamps.length <= MOST_DOTS,
          grid: { display: false, borderColor: resolved("line-strong") },
          ticks: { color, font, maxRotation: 0, maxTicksLimit: MOST_TICKS, autoSkipPadding: 16 },
        },
        y: {
          stacked,
          grid: { color: resolved("line"), drawBorder: false, drawTicks: false },
          ...(plot.shape === "ratios"
            ? {
                type: "logarithmic",
                suggestedMin: 1,
                ticks: { color, font, padding: 8, callback: tick },
              }
            : {
                // A spread is too narrow to see on an axis from zero.
                beginAtZero: !plot.lines[0]?.band,
                ticks: {
                  color,
                  font,
                  padding: 8,
                  maxTicksLimit: 5,
                  precision: stacked ? 0 : undefined,
                  callback: tick,
                },
              }),
        },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          backgroundColor: resolved("ink", 0.94),
          titleColor: resolved("card"),
          bodyColor: resolved("card"),
          titleFont: font,
          bodyFont: font,
          boxPadding: 4,
          usePointStyle: true,
          filter: ({ raw }) => raw !== null && (raw !== 0 || plot.lines.length <= 2),
          callbacks: {
            title: (items) => (items.length > 0 ? titleOf(stamps[items[0].dataIndex]) : ""),
            label: ({ dataset, raw }) => `${dataset.label}: ${plot.format(Number(raw))}`,
          },
        },
      },
    },
  };
}

/**
 * A chart with its legend. It is first drawn by `redrawCharts`.
 * @param {string} description
 * @param {() => Plot} plotOf
 */
export function chartOf(description, plotOf) {
  const canvas = html("canvas", { role: "img", "aria-label": description });
  const legend = html("ul", "legend");
  const redraw = () => {
    const plot = plotOf();
    const keys = plot.lines.map(({ label, colour }) =>
      html("li", { style: `--tone: var(--${colour})` }, label),
    );
    legend.replaceChildren(...(keys.length > 1 ? keys : []));
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, configurationOf(plot));
  };
  redraws.push(redraw);
  return { redraw, nodes: [html("div", "plot", canvas), legend] };
}
