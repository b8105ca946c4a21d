import ast
import re
from pathlib import Path

import pytest

import monmdp
from monmdp import analysis


def test_every_public_name_loads_and_is_known_to_type_checkers():
    tree = ast.parse(Path(monmdp.__file__).read_text())
    typed = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert typed == set(dir(monmdp))
    assert all(callable(getattr(monmdp, name)) for name in monmdp.__all__)
    assert not hasattr(monmdp, "sovle")


@pytest.mark.parametrize(("module", "prefix"), [(monmdp, ""), (analysis, "analysis.")])
def test_every_public_name_is_on_the_api_page(module, prefix):
    page = (Path(__file__).parent.parent / "docs/api.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`([\w.]+)[(`]", page))
    assert [name for name in module.__all__ if prefix + name not in named] == []
