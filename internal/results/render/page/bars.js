// @ts-check
/** @import {Chart, Spot, Surface} from "./scale.js" */
import { withUnit, write } from "./scale.js";

/**
 * Draws a waterfall: a row for each bar, which starts where the one above it ends.
 * @param {Surface} surface
 * @param {Chart} chart
 * @returns {Spot[]}
 */
export function drawBars(surface, chart) {
  const { pen, width, height } = surface;
  const bars = chart.bars ?? [];
  const widest = (/** @type {string[]} */ texts) => Math.max(...texts.map((text) => pen.measureText(text).width));
  const total = bars.reduce((sum, bar) => sum + Math.max(0, bar.value), 0) || 1;
  const values = widest(bars.map((bar) => bar.name)) + 16 + widest(bars.map((bar) => withUnit(bar.value, chart.x)));
  const [left, right] = [values + 14, width - 52];
  const row = (height - 10) / bars.length;
  let start = left;
  return bars.map((bar, i) => {
    const y = 10 + (i + 0.5) * row;
    const length = (Math.max(0, bar.value) / total) * (right - left);
    const share = `${((100 * Math.max(0, bar.value)) / total).toFixed(1)}%`;
    write(surface, bar.name, 0, y, "left", "ink");
    write(surface, withUnit(bar.value, chart.x), values, y, "right", "ink");
    write(surface, share, width, y, "right");
    pen.fillStyle = surface.colour("page");
    pen.fillRect(left, y - 8, right - left + 2, 16);
    pen.fillStyle = surface.colour(bar.colour);
    pen.fillRect(start, y - 8, Math.max(2, length), 16);
    start += length;
    return {
      x: start - length / 2,
      y,
      colour: bar.colour,
      describe: () => [bar.name, `${withUnit(bar.value, chart.x)}, ${share} of the whole`],
    };
  });
}
