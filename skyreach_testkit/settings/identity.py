"""Which test a sandbox belongs to, how to run that test again, and what is running it."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ..files.tree import working_directory
from ..repo_root import _find_project_root
from ..system import programs, slashed
from ..system.warning import Line
from ..text.arguments import StrPath
from ..text.display import say

_NOT_THE_CALLER = (__name__.partition(".")[0], "contextlib", "unittest")


class TestIdentity(NamedTuple):
    """A test, or the function that made a sandbox outside of one."""

    file: str | None
    function: str
    test_id: str
    # Arguments for Python, and the PYTHONPATH that they need.
    rerun: tuple[str, ...]
    import_root: str | None
    namespace: Mapping[str, Any]  # Its module's.
    kind: type | None  # Its class.

    @classmethod
    def of(cls, namespace: Mapping[str, Any], kind: type | None, function: str) -> TestIdentity:
        """Identify a function of a module or class. Only a script can be run again without a runner."""
        module = str(namespace.get("__name__"))
        file = namespace.get("__file__")
        file = slashed.abspath(file) if isinstance(file, str) and not file.startswith("<") else None
        name = f"{kind.__qualname__}.{function}" if kind else function
        rerun: tuple[str, ...] = ()
        if file and module == "__main__":
            rerun = (file, name) if kind else (file,)
        return cls(file, function, f"{module}.{name}", rerun, None, namespace, kind)

    @classmethod
    def of_caller(cls) -> TestIdentity:
        frame = sys._getframe(1)
        while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in _NOT_THE_CALLER:
            frame = frame.f_back
        return runner.identify_function(frame.f_globals, frame.f_code.co_name)

    @property
    def module(self) -> str:
        return str(self.namespace.get("__name__"))

    @property
    def suite(self) -> str:
        return os.path.splitext(os.path.basename(self.file))[0] if self.file else "sandbox"

    @property
    def has_generated_name(self) -> bool:
        """Whether code made up the test's name, which may then hold a secret."""
        code = getattr(getattr(self.kind, self.function, None), "__code__", None)
        return self.kind is not None and getattr(code, "co_name", None) != self.function

    def first_line(self) -> Line:
        """Return where the test's function begins, or the top of its file if it has no source there."""
        function: Any = getattr(self.kind, self.function, None) or self.namespace.get(self.function)
        function = inspect.unwrap(function)
        if inspect.isfunction(function) and not function.__module__.startswith(_NOT_THE_CALLER[0]):
            return Line(function.__code__.co_filename, function.__code__.co_firstlineno, function.__module__)
        return Line(self.file or "<test>", 1, self.module)

    def reveals(self, value: str) -> bool:
        """Tell whether this is the test's own name, or stands as a string literal in its source."""
        # Not any part of its id: a parameter may be a token that has the function's name in it.
        is_name = value == self.function or (self.function in value and self.test_id.endswith(value))
        if is_name or self._has_literal(value):
            return True
        running = runner.identify_test()
        return running is not None and running._has_literal(value)

    def _has_literal(self, value: str) -> bool:
        """Search the string literals of the test's file, its base classes' files, and each conftest.py."""
        names = [kind.__module__ for kind in self.kind.__mro__] if self.kind else []
        theirs = [sys.modules.get(n) for n in names if n.partition(".")[0] not in _NOT_THE_CALLER]
        files = [self.file, *(getattr(module, "__file__", None) for module in theirs)]
        files += [f"{folder}/conftest.py" for folder in Path(self.file or "/").parents]
        return any(value in _literals_in(file) for file in files if file)

    def rerun_command(self) -> str:
        return rerun_command("python", self.rerun, self.import_root, working_directory() or "/")

    def project_root(self, chosen: StrPath | None) -> Path:
        folder = os.path.dirname(self.file) if self.file else os.getcwd()
        if chosen is None:
            return _find_project_root(folder)
        root = Path(os.path.abspath(os.path.join(folder, chosen)))
        if not root.is_dir():
            raise NotADirectoryError(
                f"project_root is {root}, which is not a folder; a relative one starts at {folder}"
            )
        return root


def rerun_command(python: str, args: Sequence[str], import_root: str | None, folder: str) -> str:
    """Return the shell command that runs a test again from ``folder``."""
    words = [arg.removeprefix(f"{folder}/") for arg in args]
    return programs.python_command(python, words, None if import_root == folder else import_root)


@functools.lru_cache(maxsize=256)
def _literals_in(source_file: str) -> frozenset[str]:
    try:
        with warnings.catch_warnings():  # Python has warned of this source already, when it compiled it.
            warnings.simplefilter("ignore")
            nodes = ast.walk(ast.parse(Path(source_file).read_bytes()))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return frozenset()
    return frozenset(n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))


class _Runner:
    """What the kit asks of whatever runs the tests. ``runners/`` replaces these answers."""

    def __init__(self) -> None:
        # Has ``running_test`` follow this thread's tests until the stack closes, if it has a runner.
        self.listen: Callable[[contextlib.ExitStack], bool] = lambda undo: False
        self.identify_test: Callable[[], TestIdentity | None] = lambda: None
        self.identify_function: Callable[[Mapping[str, Any], str], TestIdentity] = (
            lambda namespace, function: TestIdentity.of(namespace, None, function)
        )
        self.shared_fixture: Callable[[], list[str] | None] = lambda: None
        self.parameters: Callable[[], tuple[str, str]] = lambda: ("", "")
        self.is_in_test_body: Callable[[], bool] = lambda: True
        self.is_expected_to_fail: Callable[[], bool] = lambda: False
        self.temporary_folder: Callable[[], str | None] = lambda: None
        self.placeholders: Callable[[], dict[str, str]] = dict  # For those temporary folders, by path.
        self.stderr: Callable[[], TextIO] = lambda: sys.stderr
        self.announce: Callable[..., None] = say


runner = _Runner()
