"""Drawing with matplotlib, from arrays."""

from kohonet.checks import require

require("matplotlib", "plot")
