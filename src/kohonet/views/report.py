"""The report: one page that holds its own data, styles and scripts."""

import html
import re
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from numpy.typing import NDArray

from kohonet.storage.files import PathLike, replacing
from kohonet.tables.words import counted
from kohonet.views.findings import Findings
from kohonet.views.payload import build_payload

PAGE = Path(__file__).parent / "page"
STYLES = ("base", "maps", "panels", "adapt")
IMPORT = re.compile(r'^import [^;]+ from "\./(\w+)\.js";\n', re.MULTILINE)
EXPORT = re.compile(r"^export ", re.MULTILINE)
CURVE_POINTS = 200


@dataclass(frozen=True)
class Report:
    """An interactive page that works offline. A notebook displays it inline.

    Attributes
    ----------
    html : str
        The whole page.
    """

    html: str = field(repr=False)

    def write(self, path: PathLike) -> None:
        """Write the page to a file, whole or not at all."""
        with replacing(path) as draft:
            draft.write_text(self.html, encoding="utf-8", errors="replace")

    def _repr_html_(self) -> str:
        # In a frame, the page's styles and scripts stay apart from the notebook's, and from another report's.
        return (
            '<iframe title="kohonet report" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: 820px; border: 0" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def render(findings: Findings) -> Report:
    payload = build_payload(findings)
    page = _template().render(
        findings=findings,
        payload=payload,
        clusters=payload["partitions"][findings.chosen]["clusters"],
        curve=_curve(findings.learning_curve),
    )
    return Report(page)


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(PAGE), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False, "ensure_ascii": False}
    environment.filters["counted"] = counted
    styles = "\n".join((PAGE / "styles" / f"{name}.css").read_text(encoding="utf-8") for name in STYLES)
    scripts: dict[str, str] = {}
    _gather("main", scripts)
    shared = {"styles": styles, "scripts": "\n".join(scripts.values()), "version": version("kohonet")}
    return environment.get_template("report.html", globals=shared)


def _gather(module: str, scripts: dict[str, str]) -> None:
    """Add a module after those that it imports. A page opened from a file cannot import, so they share one scope."""
    if module not in scripts:
        source = (PAGE / "scripts" / f"{module}.js").read_text(encoding="utf-8")
        for needed in IMPORT.findall(source):
            _gather(needed, scripts)
        scripts[module] = EXPORT.sub("", IMPORT.sub("", source))


def _curve(distances: NDArray[np.floating]) -> dict[str, object] | None:
    """The learning curve as points in a square of side 100, with 0 at the bottom."""
    epochs = np.flatnonzero(np.isfinite(distances))
    if len(epochs) < 2 or not (top := distances[epochs].max()):
        return None
    drawn = epochs[np.unique(np.linspace(0, len(epochs) - 1, CURVE_POINTS).astype(int))]
    points = np.column_stack([drawn / (len(distances) - 1), 1 - distances[drawn] / top]) * 100
    return {"points": " ".join(f"{x:.1f},{y:.1f}" for x, y in points), "top": top, "last": distances[epochs[-1]]}
