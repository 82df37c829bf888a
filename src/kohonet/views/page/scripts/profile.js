/** The table of each cluster's means. */

import { clusterStyle, inkOn, rampColor, toCss } from "./colors.js";
import { report } from "./data.js";
import { byId, element, showMore } from "./dom.js";
import { formatValue, layerName } from "./format.js";
import { separation, sortedColumns, supplementaryTag, tellingLayer } from "./planes.js";
import { state, unitsOfCluster, watch } from "./state.js";
import { borrowedRows, deviation, meanOver } from "./statistics.js";

const PROFILED_AT_FIRST = 30;
const FULL_COLOR = 2.5; // standard deviations

export function startProfile() {
  const cut = showMore(byId("more-profiled"), PROFILED_AT_FIRST, draw);

  function draw() {
    const { clusters } = state.partition;
    const members = clusters.map(({ size }, cluster) => (size < report.fewestRows ? [] : unitsOfCluster(cluster)));
    const layers = sortedColumns("separation").flatMap((c) => (c.layers.length > 2 ? c.layers : [tellingLayer(c)]));
    const telling = new Set(cut(layers.toSorted((a, b) => separation(b) - separation(a))));
    const heads = clusters.map((_, cluster) => profileHead(cluster, borrowedRows(members[cluster]) > 0));
    const sizes = [...clusters.map(({ size }) => size), report.nRows].map((size) => size.toLocaleString("en"));
    byId("profile").replaceChildren(
      element("thead", {}, element("tr", {}, element("th", {}, "Cluster"), ...heads, element("th.number", {}, "All"))),
      element(
        "tbody",
        {},
        element("tr", {}, element("th", { scope: "row" }, "Rows"), ...sizes.map((n) => element("td.number", {}, n))),
        ...layers.filter((layer) => telling.has(layer)).map((layer) => profileLine(layer, members)),
      ),
    );
  }

  watch(["partition", "theme"], draw);
}

function profileHead(cluster, approximate) {
  const note = approximate && element("span", { title: "Approximate: pooled with rows of another cluster" }, "≈ ");
  return element("th.number", {}, note, element("span.badge", clusterStyle(cluster), String(cluster)));
}

function profileLine(layer, members) {
  const cells = members.map((chosen) => {
    const value = meanOver(layer, chosen);
    const color = rampColor("diverging", 0.5 + deviation(layer, value) / FULL_COLOR / 2);
    return element("td.number.heat", { "--heat": toCss(color), "--on-heat": inkOn(color) }, formatValue(layer, value));
  });
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, element("bdi", {}, layerName(layer)), " ", supplementaryTag(layer.column)),
    ...cells,
    element("td.number.quiet", {}, formatValue(layer, layer.mean)),
  );
}
