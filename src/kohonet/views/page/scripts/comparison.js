/** The selection against the whole table, column by column. */

import { columns, report } from "./data.js";
import { byId, element, showMore } from "./dom.js";
import { counted, formatShare, formatValue, layerName, unitName } from "./format.js";
import { supplementaryTag } from "./planes.js";
import { select, state, watch } from "./state.js";
import { borrowedRows, contrasts, rowsIn } from "./statistics.js";

const COMPARED_AT_FIRST = 30;

export function startComparison() {
  const cut = showMore(byId("more-compared"), COMPARED_AT_FIRST, draw);

  function draw() {
    byId("comparison").hidden = state.selection === null;
    if (state.selection === null) return;
    const { units: chosen, cluster } = state.selection;
    const size = rowsIn(chosen);
    const borrowed = borrowedRows(chosen);
    const found = cut(size ? contrasts(columns, chosen) : []);
    const longest = Math.max(1, ...found.map(({ score }) => Math.abs(score)));
    byId("selection-name").textContent = selectionName(state.selection);
    byId("selection-size").textContent = `${counted(size, "row")}, ${formatShare(size / report.nRows)} of the table`;
    byId("selection-description").textContent = state.partition.clusters[cluster]?.phrases.join(", ") ?? "";
    byId("selection-pooled").textContent = borrowed
      ? `Approximate: pooled with ${counted(borrowed, "other row")}.`
      : "";
    byId("compared").replaceChildren(...found.map((item) => comparedLine(item, longest)));
  }

  byId("clear-selection").addEventListener("click", () => select([]));
  document.addEventListener("keydown", (event) => event.key === "Escape" && select([]));
  watch(["selection"], draw);
}

function selectionName({ units: chosen, cluster }) {
  if (cluster !== null) return `Cluster ${cluster}`;
  return chosen.length === 1 ? unitName(chosen[0]) : counted(chosen.length, "unit");
}

function comparedLine({ layer, value, score }, longest) {
  const title = `${Math.abs(score).toFixed(2)} standard deviations ${score < 0 ? "below" : "above"} the table`;
  const bar = element(`span.${score < 0 ? "below" : "above"}`, { "--length": Math.abs(score) / longest });
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, element("bdi", {}, layerName(layer)), " ", supplementaryTag(layer.column)),
    element("td.effect", { title }, bar),
    element("td.number", {}, formatValue(layer, value)),
    element("td.number.quiet", {}, formatValue(layer, layer.mean)),
  );
}
