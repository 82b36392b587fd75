// @ts-check

/**
 * @typedef {{label: string, unit: string, percentiles?: boolean, log?: boolean}} Axis
 * @typedef {{name: string, style: string, colour: string, points: [number, number][], labels?: string[], tags?: string[], gaps?: number[]}} Series
 * @typedef {{name: string, value: number, colour: string}} Bar
 * @typedef {{from: number, to: number, label: string}} Mark
 * @typedef {{title: string, note?: string, x: Axis, y: Axis, series?: Series[], bars?: Bar[], marks?: Mark[]}} Chart
 * @typedef {{at: (value: number) => number, ticks: {value: number, text: string}[]}} Scale
 * @typedef {{pen: CanvasRenderingContext2D, width: number, height: number, colour: (name: string) => string}} Surface
 * @typedef {{x: number, y: number, colour: string, describe: () => string[]}} Spot A place that has values to show.
 */

/** @param {number} value */
function format(value) {
  const digits = Math.abs(value) < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 };
  return value.toLocaleString("en", digits);
}

/**
 * @param {number} value
 * @param {Axis} axis
 */
export function withUnit(value, axis) {
  if (axis.percentiles) return `p${value}`;
  return axis.unit ? `${format(value)} ${axis.unit}` : `${axis.label} ${format(value)}`;
}

/**
 * Maps values to the pixels from one end of an axis to the other.
 * @param {Axis} axis
 * @param {number[]} values
 * @param {{from: number, to: number, ticks: number, padded?: boolean}} room Padded ends the axis on a tick.
 * @returns {Scale}
 */
export function makeScale(axis, values, room) {
  let low = values.reduce((a, b) => Math.min(a, b), axis.log ? Infinity : 0);
  let high = values.reduce((a, b) => Math.max(a, b), 0);
  /** @type {(value: number) => number} */
  let warp = (value) => value;
  let ticks;
  if (axis.percentiles) {
    warp = (percent) => -Math.log10(1 - percent / 100);
    ticks = [50, 90, 99, 99.9, 99.99].filter((percent) => percent <= high);
  } else if (axis.log) {
    warp = Math.log2;
    const step = Math.max(1, Math.ceil(Math.log2(high / low) / room.ticks));
    ticks = multiples(step, Math.log2(low), Math.log2(high)).map((power) => 2 ** power);
  } else {
    if (high === low) high = low + 1;
    const step = roundStep((high - low) / room.ticks);
    if (room.padded) [low, high] = [Math.floor(low / step) * step, Math.ceil((high * 1.02) / step) * step];
    ticks = multiples(step, low, high);
  }
  const span = warp(high) - warp(low) || 1;
  return {
    at: (value) => room.from + ((warp(value) - warp(low)) / span) * (room.to - room.from),
    ticks: ticks.map((value) => ({ value, text: axis.percentiles ? `p${value}` : format(value) })),
  };
}

/**
 * The smallest of 1, 2 or 5 times a power of ten that is at least a given step.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * @param {number} step
 * @param {number} low
 * @param {number} high
 */
function multiples(step, low, high) {
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step);
}

/**
 * Draws text, and returns its width.
 * @param {Surface} surface
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {CanvasTextAlign} align
 */
export function write({ pen, colour }, text, x, y, align, tone = "muted") {
  pen.fillStyle = colour(tone);
  pen.textAlign = align;
  pen.fillText(text, x, y);
  return pen.measureText(text).width;
}
