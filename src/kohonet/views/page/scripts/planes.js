/** A small map for each column. Only those in view are drawn. */

import { columns, hits, partitions } from "./data.js";
import { byId, element, setText, showMore } from "./dom.js";
import { formatValue } from "./format.js";
import { layerLegend } from "./legend.js";
import { Raster } from "./raster.js";
import { state, update, watch } from "./state.js";
import { meanOver } from "./statistics.js";
import { layerLook, Surface } from "./surface.js";

const PLANE_PIXELS = 110_000;
const PLANES_AT_FIRST = 24; // these stay drawn, in view or not, so that the page prints

export const separation = (layer) => layer.separation[partitions.indexOf(state.partition)];

/** The category that separates the clusters best or, of two, the rarer. */
export function tellingLayer({ layers }) {
  const merit = layers.length === 2 ? (layer) => -layer.mean : separation;
  return layers.reduce((best, next) => (merit(next) > merit(best) ? next : best));
}

const ORDERS = {
  separation: (column) => -separation(tellingLayer(column)),
  similarity: (column) => column.similarityRank,
  table: () => 0,
};

export const sortedColumns = (order) => columns.toSorted((a, b) => ORDERS[order](a) - ORDERS[order](b));
export const supplementaryTag = ({ supplementary }) =>
  supplementary && element("span.tag", { title: "Not trained on" }, "supplementary");

class Plane {
  constructor(column, raster) {
    this.column = column;
    this.layer = tellingLayer(column);
    this.surface = new Surface(raster, 1.7);
    this.readout = element("span.readout");
    this.legend = element("div");
    this.menu = column.kind === "category" && this.categoryMenu();
    const enlarge = () => {
      update({ view: this.layer });
      byId("map-card").scrollIntoView({ block: "nearest" });
    };
    const name = element("button.name", { dir: "auto", title: column.name, onclick: enlarge }, column.name);
    const kind = this.menu || element("span", {}, "mean");
    const caption = element(
      "figcaption",
      {},
      name,
      supplementaryTag(column),
      element("div.kind", {}, kind, this.readout),
    );
    this.node = element("figure.plane", {}, caption, this.surface.node, this.legend);
  }

  categoryMenu() {
    const { layers, name } = this.column;
    const onchange = () => {
      this.layer = layers[this.menu.selectedIndex];
      this.draw();
    };
    const options = layers.map((layer) => element("option", {}, layer.category));
    return element("select", { "aria-label": `Category of ${name}`, onchange }, ...options);
  }

  draw() {
    if (this.menu) this.menu.selectedIndex = this.column.layers.indexOf(this.layer);
    this.surface.draw(layerLook(this.layer));
    this.legend.replaceChildren(layerLegend(this.layer));
    this.mark();
  }

  /** The readout is of the unit under the pointer, or else the selection, or else the table. */
  mark() {
    const { layer } = this;
    const chosen = state.hover === null ? state.selection?.units : [state.hover].filter((unit) => hits[unit]);
    setText(this.readout, formatValue(layer, chosen ? meanOver(layer, chosen) : layer.mean));
    this.readout.classList.toggle("live", Boolean(chosen));
    this.surface.mark();
  }
}

export function startPlanes() {
  const raster = new Raster(PLANE_PIXELS);
  const planes = new Map();
  const planeAt = new WeakMap();
  const drawn = new Set();
  const cut = showMore(byId("more-planes"), PLANES_AT_FIRST, arrange);
  const observer = new IntersectionObserver((entries) => entries.forEach(follow), { rootMargin: "200px" });

  function follow({ target, isIntersecting }) {
    const plane = planeAt.get(target);
    if (isIntersecting) {
      drawn.add(plane);
      plane.draw();
    } else {
      drawn.delete(plane);
      plane.surface.clear();
    }
  }

  function planeOf(column) {
    if (!planes.has(column)) planes.set(column, new Plane(column, raster));
    planeAt.set(planes.get(column).node, planes.get(column));
    return planes.get(column);
  }

  function arrange() {
    const query = byId("plane-search").value.trim().toLowerCase();
    const matches = (text) => text?.toLowerCase().includes(query);
    const layerFound = (column) => column.layers.find((layer) => matches(layer.category));
    const found = sortedColumns(byId("plane-order").value).filter((c) => matches(c.name) || layerFound(c));
    const shown = cut(found).map(planeOf);
    observer.disconnect();
    for (const plane of drawn) plane.surface.clear();
    drawn.clear();
    shown.forEach((plane, place) => {
      if (!matches(plane.column.name)) plane.layer = layerFound(plane.column);
      if (place < PLANES_AT_FIRST) follow({ target: plane.node, isIntersecting: true });
      else observer.observe(plane.node);
    });
    byId("planes").replaceChildren(...shown.map((plane) => plane.node));
    byId("no-planes").hidden = shown.length > 0;
  }

  byId("plane-search").addEventListener("input", arrange);
  byId("plane-order").addEventListener("change", arrange);
  watch(["selection", "theme"], () => {
    for (const plane of drawn) plane.draw();
  });
  watch(["hover"], () => {
    for (const plane of drawn) plane.mark();
  });
  watch(["partition"], arrange);
}
