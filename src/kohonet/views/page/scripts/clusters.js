/** The clusters' cards, and the control for their number. */

import { clusterStyle } from "./colors.js";
import { partitions, report } from "./data.js";
import { byId, element } from "./dom.js";
import { counted, formatShare } from "./format.js";
import { state, toggleCluster, update, watch } from "./state.js";

export function startClusters() {
  const slider = byId("cluster-count");
  slider.addEventListener("input", () => {
    const selection = state.selection?.cluster === null ? state.selection : null;
    update({ partition: partitions[slider.valueAsNumber], selection });
  });
  watch(["partition"], () => {
    const { clusters, command } = state.partition;
    slider.value = partitions.indexOf(state.partition);
    slider.setAttribute("aria-valuetext", counted(clusters.length, "cluster"));
    byId("cluster-count-value").textContent = clusters.length;
    byId("recluster").hidden = state.partition === partitions[report.chosen];
    byId("recluster-command").textContent = command;
    byId("cards").replaceChildren(...clusters.map(card));
  });
  watch(["partition", "selection"], () => {
    byId("side").classList.toggle("comparing", state.selection !== null);
    for (const [cluster, node] of [...byId("cards").children].entries()) {
      node.setAttribute("aria-pressed", state.selection?.cluster === cluster);
    }
  });
}

/** The figures at its end are set apart. */
function phraseLine(phrase) {
  const [, words, figures] = phrase.match(/^(.*?)(?: \(([^()]*\d[^()]*)\))?$/s);
  return element(
    "span.phrase",
    {},
    element("bdi", {}, words),
    figures && " ",
    figures && element("span.figure", {}, figures),
  );
}

function card({ size, phrases }, cluster) {
  const share = size / report.nRows;
  return element(
    "button.cluster",
    { ...clusterStyle(cluster), "--share": share, onclick: () => toggleCluster(cluster) },
    element("span.badge", {}, String(cluster)),
    element("span.description", {}, ...phrases.map(phraseLine)),
    element("span.size", {}, element("strong", {}, formatShare(share)), counted(size, "row")),
    element("span.meter"),
  );
}
