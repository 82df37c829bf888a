import { startClusters } from "./clusters.js";
import { startComparison } from "./comparison.js";
import { report } from "./data.js";
import { startMap } from "./map.js";
import { startPlanes } from "./planes.js";
import { startProfile } from "./profile.js";
import { startRows } from "./rows.js";
import { startTheme } from "./theme.js";
import { startTooltip } from "./tooltip.js";

startTheme();
startClusters();
startMap();
startPlanes();
startComparison();
startProfile();
startTooltip();
if (report.rows) startRows();
