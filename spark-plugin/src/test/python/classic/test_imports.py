"""The package's modules depend on one another in one direction, in annotations too."""

import ast
import graphlib
from pathlib import Path

PACKAGE = Path(__file__).parents[3] / "main/python/gemmgrid"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_there_is_no_cycle():
    graph = {
        f"gemmgrid.{path.stem}".removesuffix(".__init__"): set(imports(path))
        for path in PACKAGE.glob("*.py")
    }
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("gemmgrid._core") < order.index("gemmgrid")
