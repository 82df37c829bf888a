/** One drawing of the map, large or small, with the shared hover mark, borders and selection. */

import { layerColor } from "./colors.js";
import { report, units } from "./data.js";
import { byId, element } from "./dom.js";
import { clusterBorders, height, selectionBorders, width, xOf, yOf } from "./geometry.js";
import { listenToPointer } from "./pointer.js";
import { cellHeight, cellWidth } from "./raster.js";
import { state } from "./state.js";

const UNSELECTED_OPACITY = 0.3;
const ROOMY_CELL = 16; // pixels; smaller cells get no seams

export class Surface {
  /** `pen` is the width of a border, in pixels of the raster. */
  constructor(raster, pen) {
    this.raster = raster;
    this.pen = Math.min(pen, Math.max(pen / 2, raster.scale / 4));
    this.canvas = element("canvas", { width: 0, height: 0 });
    this.marker = byId("marker").content.firstElementChild.cloneNode(true);
    const sizes = { "--aspect": width / height, "--cell-x": cellWidth / width, "--cell-y": cellHeight / height };
    this.node = element("div.surface", sizes, this.canvas, this.marker);
    listenToPointer(this.node, raster);
  }

  /** `lookOf(unit)` gives { color, size, tint }. */
  draw(lookOf, { seams = false, borderOpacity = 0.6 } = {}) {
    const { canvas, raster } = this;
    const { selection } = state;
    const looks = units.map((unit) => {
      const { color, size = 1, tint = 0 } = lookOf(unit);
      return { color, size, tint, opacity: !selection || selection.mask[unit] ? 1 : UNSELECTED_OPACITY };
    });
    [canvas.width, canvas.height] = [raster.width, raster.height];
    const context = canvas.getContext("2d");
    raster.paint(context, looks, seams && raster.scale > ROOMY_CELL ? this.pen / 2 : 0);
    context.scale(raster.scale, raster.scale);
    context.lineCap = "round";
    context.strokeStyle = report.inks[state.theme];
    this.stroke(context, clusterBorders(state.partition), 1, selection ? 0.2 : borderOpacity);
    if (selection) this.stroke(context, selectionBorders(selection), 1.5, 1);
  }

  stroke(context, path, weight, opacity) {
    context.lineWidth = (weight * this.pen) / this.raster.scale;
    context.globalAlpha = opacity;
    context.stroke(path);
  }

  /** Give the canvas's memory back. */
  clear() {
    this.canvas.width = 0;
  }

  /** Move the hover mark. The canvas is left alone. */
  mark() {
    const unit = state.hover;
    this.marker.classList.toggle("shown", unit !== null);
    if (unit === null) return;
    this.marker.style.translate = `${(100 * xOf(unit)) / width}cqw ${(100 * yOf(unit)) / width}cqw`;
  }
}

/** An empty unit takes the colour of its pool. */
export function layerLook(layer) {
  return (unit) => ({ color: layerColor(layer, layer.valueAt(unit)) });
}
