import ast
from pathlib import Path

import monmdp


def test_every_public_name_loads_and_is_known_to_type_checkers():
    tree = ast.parse(Path(monmdp.__file__).read_text())
    typed = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert typed == set(dir(monmdp))
    assert all(callable(getattr(monmdp, name)) for name in monmdp.__all__)
    assert not hasattr(monmdp, "sovle")
