/** Paints units pixel by pixel from a table that all maps of one size share, so the cost ignores the units' count. */

import { units } from "./data.js";
import { corners, height, width, xOf, yOf } from "./geometry.js";

const LONGEST_SIDE = 8000;

/** For each side of a cell, the vector whose product with an offset from the centre is 1 on that side. */
const normals = corners.map(([x, y], side) => {
  const [nextX, nextY] = corners[(side + 1) % corners.length];
  const [middleX, middleY] = [(x + nextX) / 2, (y + nextY) / 2];
  const squared = middleX ** 2 + middleY ** 2;
  return { x: middleX / squared, y: middleY / squared };
});

export const cellWidth = 2 * Math.max(...corners.map(([x]) => x));
export const cellHeight = 2 * Math.max(...corners.map(([, y]) => y));

export class Raster {
  /** A table of about `area` pixels: each one's unit, and how far out in the cell it is, from 0 to 1. */
  constructor(area) {
    this.scale = Math.min(Math.sqrt(area / (width * height)), LONGEST_SIDE / Math.max(width, height));
    this.width = Math.ceil(width * this.scale);
    this.height = Math.ceil(height * this.scale);
    this.units = new Int32Array(this.width * this.height).fill(-1);
    this.radii = new Float32Array(this.width * this.height);
    this.image = new ImageData(this.width, this.height);
    for (const unit of units) this.stamp(unit);
  }

  stamp(unit) {
    const { scale } = this;
    const [centerX, centerY] = [xOf(unit) * scale, yOf(unit) * scale];
    const [reachX, reachY] = [(cellWidth * scale) / 2, (cellHeight * scale) / 2];
    for (let y = Math.max(0, Math.floor(centerY - reachY)); y < Math.min(this.height, centerY + reachY); y++) {
      for (let x = Math.max(0, Math.floor(centerX - reachX)); x < Math.min(this.width, centerX + reachX); x++) {
        let radius = 0;
        for (const normal of normals) {
          radius = Math.max(radius, (normal.x * (x + 0.5 - centerX) + normal.y * (y + 0.5 - centerY)) / scale);
        }
        if (radius > 1.001) continue;
        this.units[y * this.width + x] = unit;
        this.radii[y * this.width + x] = radius;
      }
    }
  }

  /** The unit at a point of the layout, or null. */
  unitAt(x, y) {
    if (!(x >= 0 && x < width && y >= 0 && y < height)) return null;
    const unit = this.units[Math.floor(y * this.scale) * this.width + Math.floor(x * this.scale)];
    return unit < 0 ? null : unit;
  }

  /**
   * Each unit's look is { color, size, tint, opacity }: solid out to `size`, and as faint as `tint` beyond that.
   * `seam` is the gap between cells, in pixels.
   */
  paint(context, looks, seam) {
    const pixels = this.image.data;
    const sharpness = this.scale / 2;
    const edge = seam ? 1 - seam / this.scale : Infinity;
    for (let i = 0; i < this.units.length; i++) {
      if (this.units[i] < 0) continue;
      const { color, size, tint, opacity } = looks[this.units[i]];
      const solid = size >= 1 ? 1 : Math.min(1, Math.max(0, (size - this.radii[i]) * sharpness + 0.5));
      const inside = Math.min(1, Math.max(0, (edge - this.radii[i]) * sharpness + 0.5));
      pixels[4 * i] = color[0];
      pixels[4 * i + 1] = color[1];
      pixels[4 * i + 2] = color[2];
      pixels[4 * i + 3] = 255 * opacity * inside * (tint + (1 - tint) * solid);
    }
    context.putImageData(this.image, 0, 0);
  }
}
