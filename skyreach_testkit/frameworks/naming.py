"""How a ``TestCase`` is named: to rerun it, and in the names of its snapshots."""

from __future__ import annotations

import os
import sys
import unittest
from collections.abc import Mapping

from ..sandbox.origin import Origin


def origin_of(case: unittest.TestCase, pytest_item: object = None) -> Origin:
    kind, method = type(case), case._testMethodName
    module = sys.modules.get(kind.__module__)
    file = getattr(module, "__file__", None)
    if not isinstance(file, str) or file.startswith("<"):
        return Origin(None, method, case.id())
    file = os.path.abspath(file)
    name = f"{kind.__qualname__}.{method}"
    if node := getattr(pytest_item, "nodeid", None):
        return Origin(file, method, case.id(), ("-m", "pytest", f"{file}::{node.partition('::')[2]}"))
    if kind.__module__ == "__main__":
        return Origin(file, method, case.id(), (file, name))
    # `discover -s tests` imports from a folder that a plain `python -m unittest` doesn't search.
    depth = kind.__module__.count(".") + 1 + file.endswith("/__init__.py")
    import_root = file.rsplit("/", depth)[0]
    return Origin(file, method, case.id(), ("-m", "unittest", f"{kind.__module__}.{name}"), import_root)


def class_name(kind: type) -> tuple[str, list[str]]:
    """The name under which its module has the class, and the names of all its classes."""
    members = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    # `import notes` beside `class Notes` must not rename its snapshots.
    classes = [name for name, member in members.items() if isinstance(member, type)]
    if members.get(kind.__name__) is kind:
        return kind.__name__, classes
    # Classes from one factory all have the same __name__.
    return next((name for name, member in members.items() if member is kind), kind.__name__), classes


def subtest_label(message: tuple[object, ...], parameters: Mapping[str, object]) -> str:
    named = [f"{name}={_stable(value)}" for name, value in parameters.items()]
    return ",".join([*map(_stable, message), *named])


def _stable(value: object) -> str:
    """The default repr() holds an address, and a set's order differs between runs."""
    if value is None or isinstance(value, (str, int, float, os.PathLike)):
        return str(value)
    if isinstance(value, (list, tuple)):
        return "+".join(map(_stable, value))
    if isinstance(value, Mapping):
        return "+".join(f"{_stable(key)}={_stable(item)}" for key, item in value.items())
    return str(getattr(value, "__name__", type(value).__name__))
