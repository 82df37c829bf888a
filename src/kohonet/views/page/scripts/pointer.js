/** Hovering and selecting with a mouse, a finger or the keyboard. */

import { report, units } from "./data.js";
import { height, width, xOf, yOf } from "./geometry.js";
import { select, state, toggleCluster, update } from "./state.js";

const TRACE_STEP = 0.25; // in units, short enough that a quick drag skips none

export function listenToPointer(node, raster) {
  let drag = null;
  const pointOf = (event) => {
    const box = node.getBoundingClientRect();
    return [((event.clientX - box.left) / box.width) * width, ((event.clientY - box.top) / box.height) * height];
  };
  node.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || event.target.closest("button")) return;
    node.setPointerCapture(event.pointerId);
    drag = new Drag(raster, pointOf(event), event.shiftKey ? (state.selection?.units ?? []) : []);
  });
  node.addEventListener("pointermove", (event) => {
    drag?.extend(pointOf(event));
    update({ hover: raster.unitAt(...pointOf(event)) });
  });
  node.addEventListener("pointerup", (event) => {
    drag?.finish();
    drag = null;
    update({ hover: raster.unitAt(...pointOf(event)) });
  });
  node.addEventListener("pointercancel", () => {
    drag = null;
  });
  node.addEventListener("pointerleave", (event) => {
    if (event.pointerType !== "touch") update({ hover: null });
  });
}

/** Selects the units that the pointer crosses and, once it is let go, those that its path goes round. */
class Drag {
  constructor(raster, point, kept) {
    this.raster = raster;
    this.point = point;
    this.chosen = new Set(kept);
    this.path = new Path2D();
    this.path.moveTo(...point);
    this.add(point);
  }

  add(point) {
    const unit = this.raster.unitAt(...point);
    if (unit !== null) this.chosen.add(unit);
  }

  extend([x, y]) {
    const [fromX, fromY] = this.point;
    const steps = Math.ceil(Math.hypot(x - fromX, y - fromY) / TRACE_STEP);
    const before = this.chosen.size;
    for (let step = 1; step <= steps; step++) {
      this.add([fromX + ((x - fromX) * step) / steps, fromY + ((y - fromY) * step) / steps]);
    }
    this.point = [x, y];
    this.path.lineTo(x, y);
    if (this.chosen.size > before) select(this.chosen);
  }

  finish() {
    const context = document.createElement("canvas").getContext("2d");
    const enclosed = units.filter((unit) => context.isPointInPath(this.path, xOf(unit), yOf(unit)));
    const chosen = new Set([...this.chosen, ...enclosed]);
    const again = chosen.size === 1 && state.selection?.units.length === 1 && chosen.has(state.selection.units[0]);
    select(again ? [] : chosen);
  }
}

export function listenToKeys(node) {
  const line = report.strides.at(-2) ?? 1;
  const moves = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -line, ArrowDown: line };
  node.addEventListener("keydown", (event) => {
    if (event.target !== node) return;
    const unit = state.hover;
    if (event.key in moves) update({ hover: unit === null ? 0 : (units[unit + moves[event.key]] ?? unit) });
    else if (event.key === " " && unit !== null) toggleUnit(unit);
    else if (event.key === "Enter" && unit !== null) toggleCluster(state.partition.clusterOf(unit));
    else return;
    event.preventDefault();
  });
  node.addEventListener("blur", () => update({ hover: null }));
}

function toggleUnit(unit) {
  const chosen = new Set(state.selection?.units);
  if (!chosen.delete(unit)) chosen.add(unit);
  select(chosen);
}
