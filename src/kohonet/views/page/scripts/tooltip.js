/** The card that follows the pointer, with a unit's values. */

import { clusterStyle } from "./colors.js";
import { columns, hits } from "./data.js";
import { byId, element } from "./dom.js";
import { counted, formatValue, layerName, unitName } from "./format.js";
import { state, watch } from "./state.js";
import { borrowedRows, contrasts } from "./statistics.js";

const TOOLTIP_LINES = 6;
const TOOLTIP_OFFSET = 18;

export function startTooltip() {
  const tooltip = byId("tooltip");
  let surface = document.querySelector("#map .surface");
  const follow = (event) => {
    surface = event.target.closest(".surface") ?? event.target.querySelector("#map > .surface");
  };
  for (const type of ["pointerover", "keydown"]) document.addEventListener(type, follow, true);
  addEventListener("scroll", () => tooltip.toggleAttribute("hidden", true));

  watch(["hover", "partition"], () => {
    tooltip.hidden = state.hover === null || !surface;
    if (tooltip.hidden) return;
    // Over a small plane the values are already on the planes, which a long card would hide.
    tooltip.replaceChildren(...describeUnit(state.hover, surface.closest("#map") ? TOOLTIP_LINES : 0));
    placeBeside(tooltip, surface.querySelector(".marker").getBoundingClientRect());
  });
}

function describeUnit(unit, nLines) {
  const cluster = state.partition.clusterOf(unit);
  const borrowed = borrowedRows([unit]);
  const found = hits[unit] && nLines ? contrasts(columns, [unit]).slice(0, nLines) : [];
  const lines = found.flatMap(({ layer, value }) => [
    element("dt", {}, layerName(layer)),
    element("dd", {}, formatValue(layer, value)),
  ]);
  return [
    element(
      "header",
      clusterStyle(cluster),
      element("span.badge", { "aria-label": `Cluster ${cluster}` }, String(cluster)),
      element("strong", {}, unitName(unit)),
      element("span.rows", {}, counted(hits[unit], "row")),
    ),
    element("dl", {}, ...lines),
    element("p", {}, borrowed > 0 && `Values are pooled with ${counted(borrowed, "similar row")}.`),
  ];
}

function placeBeside(tooltip, mark) {
  const { offsetWidth, offsetHeight } = tooltip;
  const { clientWidth, clientHeight } = document.documentElement;
  const [x, y] = [mark.right + TOOLTIP_OFFSET / 2, (mark.top + mark.bottom) / 2 + TOOLTIP_OFFSET];
  const left = x + offsetWidth < clientWidth ? x : mark.left - TOOLTIP_OFFSET / 2 - offsetWidth;
  const top = y + offsetHeight < clientHeight ? y : y - 2 * TOOLTIP_OFFSET - offsetHeight;
  tooltip.style.translate = `${Math.max(0, Math.round(left))}px ${Math.max(0, Math.round(top))}px`;
}
