"""The code in the manual and in the docstrings runs."""

import doctest
import inspect
import re
import warnings
from importlib import import_module
from pathlib import Path

import pytest

import kohonet

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text("utf-8"))
]
MODULES = [path for path in sorted(ROOT.glob("src/kohonet/**/*.py")) if ">>>" in path.read_text("utf-8")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_a_page_runs_from_top_to_bottom(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    namespace = {"__name__": "__main__"}
    with warnings.catch_warnings():
        warnings.simplefilter("error", DeprecationWarning)
        # Without onnxruntime, the page's other blocks still run before the test is skipped.
        for block in sorted(BLOCK.findall(page.read_text("utf-8")), key=lambda block: "onnxruntime" in block):
            if "onnxruntime" in block:
                request.getfixturevalue("onnxruntime")
            exec(compile(block, page.name, "exec"), namespace)


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_docstring_examples_give_what_they_show(path):
    module = import_module(".".join(path.relative_to(ROOT / "src").with_suffix("").parts))
    assert doctest.testmod(module).failed == 0


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^::: .*\.(\w+)$", (ROOT / "docs" / "reference.md").read_text("utf-8"), re.MULTILINE)
    assert set(kohonet.__all__) <= set(listed)


def test_every_public_signature_can_be_inspected():
    exports = [getattr(kohonet, name) for name in kohonet.__all__]
    owners = [kohonet.plot, *filter(inspect.isclass, exports)]
    members = [
        each for owner in owners for name, each in inspect.getmembers(owner, inspect.isfunction) if name[0] != "_"
    ]
    assert len([inspect.signature(each) for each in exports + members]) > 100
