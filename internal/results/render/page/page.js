// @ts-check
/** @import {Chart, Spot, Surface} from "./scale.js" */
import { drawBars } from "./bars.js";
import { drawPlot } from "./plot.js";
import { write } from "./scale.js";

/** One chart on the page: it draws itself, shows values under the pointer, and saves itself as an image. */
class Figure {
  /** @param {HTMLElement} element */
  constructor(element) {
    /** @type {Chart} */
    this.chart = JSON.parse(element.querySelector("script")?.textContent ?? "");
    this.canvas = /** @type {HTMLCanvasElement} */ (element.querySelector("canvas"));
    this.tip = /** @type {HTMLElement} */ (element.querySelector(".tip"));
    /** @type {Spot[]} */
    this.spots = [];
    this.shown = -1;

    new ResizeObserver(() => this.draw()).observe(this.canvas);
    matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    this.canvas.addEventListener("pointermove", (event) => this.show(this.nearest(event)));
    this.canvas.addEventListener("click", (event) => this.show(this.nearest(event)));
    this.canvas.addEventListener("pointerleave", () => this.show(-1));
    this.canvas.addEventListener("blur", () => this.show(-1));
    this.canvas.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step) this.show((Math.max(this.shown, -step) + step + this.spots.length) % this.spots.length);
    });
    element.querySelector("button")?.addEventListener("click", () => this.save());
  }

  /** @param {Surface} surface */
  paint(surface) {
    return (this.chart.bars ? drawBars : drawPlot)(surface, this.chart);
  }

  draw() {
    const { clientWidth, clientHeight } = this.canvas;
    if (clientWidth === 0) return;
    const surface = prepare(this.canvas, clientWidth, clientHeight, devicePixelRatio);
    this.spots = this.paint(surface);
    const spot = this.spots[this.shown];
    if (!spot || this.chart.bars) return;
    surface.pen.beginPath();
    surface.pen.arc(spot.x, spot.y, 4.5, 0, 2 * Math.PI);
    surface.pen.fillStyle = surface.colour(spot.colour);
    surface.pen.strokeStyle = surface.colour("card");
    surface.pen.lineWidth = 2;
    surface.pen.fill();
    surface.pen.stroke();
  }

  /** @param {MouseEvent} event */
  nearest({ offsetX, offsetY }) {
    const distances = this.spots.map((spot) => Math.hypot(this.chart.bars ? 0 : spot.x - offsetX, spot.y - offsetY));
    return distances.indexOf(distances.reduce((a, b) => Math.min(a, b), Infinity));
  }

  /** @param {number} index A spot, or -1 for none. */
  show(index) {
    if (index === this.shown) return;
    this.shown = index;
    this.draw();
    const { tip, canvas } = this;
    const spot = this.spots[index];
    tip.hidden = !spot;
    if (!spot) return;
    tip.textContent = spot.describe().join("\n");
    const left = spot.x > canvas.clientWidth / 2 ? spot.x - tip.offsetWidth - 12 : spot.x + 12;
    tip.style.left = `${canvas.offsetLeft + Math.max(0, Math.min(left, canvas.clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${canvas.offsetTop + spot.y - tip.offsetHeight / 2}px`;
  }

  /** The image has the title and the note in it, and one size whatever the window's. */
  save() {
    const [width, height, margin] = [800, this.chart.bars ? 290 : 420, 24];
    const image = document.createElement("canvas");
    const surface = prepare(image, width, height, 2);
    const { pen } = surface;
    pen.fillStyle = surface.colour("card");
    pen.fillRect(0, 0, width, height);
    write(surface, this.chart.note ?? "", margin, height - 18, "left");
    pen.save();
    pen.font = `bold ${pen.font.replace("12px", "16px")}`;
    write(surface, this.chart.title, margin, margin, "left", "ink");
    pen.restore();
    pen.translate(margin, 40);
    this.paint({ ...surface, width: width - 2 * margin, height: height - 72 });

    const link = document.createElement("a");
    link.download = `${this.chart.title} ${this.chart.x.label}`.trim().toLowerCase().replace(/\W+/g, "-") + ".png";
    link.href = image.toDataURL();
    link.click();
  }
}

/**
 * Sizes and clears a canvas, and gives it the page's font and colours.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 * @param {number} density
 * @returns {Surface}
 */
function prepare(canvas, width, height, density) {
  canvas.width = Math.round(width * density);
  canvas.height = Math.round(height * density);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const style = getComputedStyle(document.body);
  pen.scale(density, density);
  pen.font = `12px ${style.fontFamily}`;
  pen.textBaseline = "middle";
  return { pen, width, height, colour: (name) => style.getPropertyValue(`--${name}`) };
}

document.querySelectorAll("figure").forEach((element) => new Figure(element));
