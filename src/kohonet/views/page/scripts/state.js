/** What the reader is looking at. Each part of the page watches only the keys that it draws. */

import { partitions, report, units } from "./data.js";

export const state = {
  partition: partitions[report.chosen],
  hover: null, // a unit
  selection: null, // { units, mask, cluster }; cluster is null unless the selection is one
  view: "clusters", // or "distances", "hits", or a column's layer
  theme: "light",
};

const watchers = [];

/** Call `draw` now, and again whenever one of `keys` changes. */
export function watch(keys, draw) {
  watchers.push({ keys, draw });
  draw();
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, draw } of watchers) {
    if (keys.some((key) => changed.includes(key))) draw();
  }
}

export function select(chosen, cluster = null) {
  const mask = new Uint8Array(units.length);
  for (const unit of chosen) mask[unit] = 1;
  const selected = units.filter((unit) => mask[unit]);
  update({ selection: selected.length ? { units: selected, mask, cluster } : null });
}

export function unitsOfCluster(cluster) {
  return units.filter((unit) => state.partition.clusterOf(unit) === cluster);
}

export function toggleCluster(cluster) {
  select(state.selection?.cluster === cluster ? [] : unitsOfCluster(cluster), cluster);
}
