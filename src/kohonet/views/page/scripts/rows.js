/** The table's own rows, for a report that was asked to hold them. */

import { clusterStyle } from "./colors.js";
import { report } from "./data.js";
import { byId, element } from "./dom.js";
import { counted } from "./format.js";
import { state, update, watch } from "./state.js";

const ROWS_PER_PAGE = 15;
const MOST_CELLS_SHOWN = 60;

const formulas = new Set(report.rows?.formulas);

export function startRows() {
  const { names, cells, numbers, units: placed, distances, outliers, blame } = report.rows;
  const rows = cells.map((line, i) => ({
    cells: line,
    number: numbers[i],
    unit: placed[i] < 0 ? null : placed[i],
    distance: distances[i],
    outlier: outliers[i],
    blame: blame[i],
  }));
  let found = [];
  let start = 0;

  function turnTo(first) {
    start = first;
    const page = found.slice(start, start + ROWS_PER_PAGE);
    const total = counted(found.length, "row") + (state.selection ? " in the selection" : "");
    byId("row-count").textContent =
      found.length > page.length ? `${start + 1}–${start + page.length} of ${total}` : total;
    byId("earlier-rows").disabled = start === 0;
    byId("later-rows").disabled = start + ROWS_PER_PAGE >= found.length;
    byId("row-lines").replaceChildren(...page.map(rowLine));
  }

  function find() {
    const query = byId("row-search").value.trim().toLowerCase();
    const onlyOutliers = byId("only-outliers").checked;
    found = rows.filter((row) => isSelected(row) && (row.outlier || !onlyOutliers) && (!query || holds(row, query)));
    if (onlyOutliers) found.sort((a, b) => a.outlier - b.outlier);
    turnTo(0);
  }

  byId("row-head").append(...names.slice(0, MOST_CELLS_SHOWN).map((name) => element("th", { dir: "auto" }, name)));
  byId("row-search").addEventListener("input", find);
  byId("only-outliers").addEventListener("change", find);
  byId("earlier-rows").addEventListener("click", () => turnTo(start - ROWS_PER_PAGE));
  byId("later-rows").addEventListener("click", () => turnTo(start + ROWS_PER_PAGE));
  byId("download").addEventListener("click", () => download(found));
  watch(["selection", "partition"], find);
}

const isSelected = (row) => !state.selection || state.selection.mask[row.unit];
const clusterOfRow = (row) => (row.unit === null ? null : state.partition.clusterOf(row.unit));

function holds(row, query) {
  row.text ??= row.cells.join("\n").toLowerCase();
  return row.text.includes(query);
}

function rowLine(row) {
  const cluster = clusterOfRow(row);
  const point = () => update({ hover: row.unit });
  const locate = () => {
    point();
    byId("map-card").scrollIntoView({ block: "nearest" });
    byId("map").focus({ preventScroll: true });
  };
  const placed = row.unit !== null;
  return element(
    "tr",
    {},
    element("td.number.quiet", {}, String(row.number)),
    element("td", {}, placed && element("span.badge", clusterStyle(cluster), String(cluster))),
    element("td", {}, placed && element("button.link", { title: "Show on the map", onclick: locate }, `${row.unit}`)),
    element("td.blame", { dir: "auto" }, row.outlier > 0 && (row.blame || "yes")),
    ...row.cells.slice(0, MOST_CELLS_SHOWN).map((cell) => element("td", { dir: "auto" }, cell)),
  );
}

/** Text that a spreadsheet would run as a formula gains an apostrophe, as in rows.csv. */
function csvCell(cell) {
  const text = String(cell ?? "");
  const safe = formulas.has(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function download(found) {
  const added = (row) => [row.unit, clusterOfRow(row), row.distance, row.outlier > 0];
  const lines = [
    [...report.rows.names, ...report.rows.addedNames],
    ...found.map((row) => [...row.cells, ...added(row)]),
  ];
  const text = lines.map((line) => `${line.map(csvCell).join(",")}\r\n`).join("");
  const address = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  element("a", { href: address, download: "selection.csv" }).click();
  URL.revokeObjectURL(address);
}
