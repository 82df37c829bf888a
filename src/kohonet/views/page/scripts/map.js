/** The large map and its views. */

import { clusterStyle, fromHex, rampColor } from "./colors.js";
import { columns, distanceOf, hits } from "./data.js";
import { byId, element } from "./dom.js";
import { counted, formatNumber, layerName } from "./format.js";
import { captions, placeAt, xOf, yOf } from "./geometry.js";
import { colorBar, layerLegend } from "./legend.js";
import { listenToKeys } from "./pointer.js";
import { Raster } from "./raster.js";
import { state, toggleCluster, update, watch } from "./state.js";
import { layerLook, Surface } from "./surface.js";

const MAP_PIXELS = 1_200_000;
const MOST_CAPTIONS = 64;

const sortedHits = hits.filter(Boolean).sort();
const mostHits = sortedHits.at(-1) ?? 1;
const manyHits = sortedHits[Math.floor(0.95 * sortedHits.length)] ?? 1;
const sequential = (place) => rampColor("sequential", place);

const VIEWS = {
  clusters: () => {
    const colors = state.partition.clusters.map(({ color }) => fromHex(color));
    return {
      lookOf: (unit) => ({
        color: colors[state.partition.clusterOf(unit)],
        size: hits[unit] ? 0.9 * Math.sqrt(Math.min(1, hits[unit] / manyHits)) : -1,
        tint: 0.36,
      }),
      legend: element("div.legend", {}, "The fuller a cell, the more rows it holds."),
    };
  },
  distances: () => ({
    lookOf: (unit) => ({ color: sequential(distanceOf(unit)) }),
    legend: colorBar(sequential, "Like its neighbours", "Far from them"),
  }),
  hits: () => ({
    lookOf: (unit) => ({ color: sequential(Math.sqrt(hits[unit] / mostHits)), size: hits[unit] ? 1 : -1, tint: 0 }),
    legend: colorBar((place) => sequential(Math.sqrt(place)), formatNumber(0, 1), counted(mostHits, "row")),
  }),
};

export function startMap() {
  const surface = new Surface(new Raster(MAP_PIXELS), 4);
  const labels = element("div.labels");
  const named = captions.length <= MOST_CAPTIONS ? captions : [];
  surface.node.append(labels, ...named.map(([x, y, text]) => element("span.caption", placeAt(x, y), text)));
  byId("map").append(surface.node);
  listenToKeys(byId("map"));
  startViewControls();

  watch(["view", "partition", "selection", "theme"], () => {
    const { view } = state;
    const { lookOf, legend } = view.column ? { lookOf: layerLook(view), legend: layerLegend(view) } : VIEWS[view]();
    surface.draw(lookOf, { seams: true, borderOpacity: 0.85 });
    byId("map-legend").replaceChildren(legend);
  });
  watch(["partition"], () => labels.replaceChildren(...state.partition.clusters.map(clusterLabel)));
  watch(["partition", "view"], () => untangle(labels));
  watch(["hover"], () => surface.mark());
  new ResizeObserver(() => untangle(labels)).observe(surface.node);
}

function startViewControls() {
  const buttons = [...document.querySelectorAll("[data-view]")];
  const layers = columns.flatMap((column) => column.layers);
  const menu = byId("view-column");
  for (const button of buttons) button.addEventListener("click", () => update({ view: button.dataset.view }));
  for (const layer of layers) menu.append(element("option", {}, layerName(layer)));
  menu.addEventListener("change", () => update({ view: layers[menu.selectedIndex - 1] ?? "clusters" }));
  watch(["view"], () => {
    for (const button of buttons) button.setAttribute("aria-pressed", button.dataset.view === state.view);
    menu.selectedIndex = layers.indexOf(state.view) + 1;
    menu.classList.toggle("active", menu.selectedIndex > 0);
  });
}

function clusterLabel({ anchor, label }, cluster) {
  const attributes = { ...placeAt(xOf(anchor), yOf(anchor)), ...clusterStyle(cluster), tabindex: -1 };
  return element(
    "button.label",
    { ...attributes, onclick: () => toggleCluster(cluster) },
    element("span.badge", {}, String(cluster)),
    label && element("bdi", {}, label),
  );
}

/** Labels keep their words where there is room, the larger clusters' first. */
function untangle(labels) {
  const all = [...labels.children];
  const frame = byId("map").getBoundingClientRect();
  const meets = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  for (const label of all) label.classList.add("short");
  if (state.view !== "clusters") return;
  for (const label of all.filter((node) => node.childElementCount > 1)) {
    label.classList.remove("short");
    const box = label.getBoundingClientRect();
    const crowded = all.some((other) => other !== label && meets(box, other.getBoundingClientRect()));
    label.classList.toggle("short", crowded || box.left < frame.left || box.right > frame.right);
  }
}
