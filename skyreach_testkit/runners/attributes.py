"""Reads the mixin's attributes: as its sandbox's settings, and as tests for its transcripts.

An attribute that is set too late to have an effect gets a warning.
"""

from __future__ import annotations

import glob
import os
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ..files.layout import Layout
from ..isolation.policy import Isolation
from ..settings.findings import Findings
from ..settings.keywords import ChangeableKeywords
from ..system import slashed
from ..system.warning import Line
from ..text.arguments import as_words
from .detection import identify_case

# The attributes that are used only when the sandbox is made, each with its keyword.
READ_IN_SETUP = {
    "layout": "layout",
    "init_git": "init_git",
    "project_root": "project_root",
    "repo_base": "base",
    "isolation": "isolation",
}
# A value of another type is the suite's own, under a name that happens to be a setting's.
_TYPES: dict[str, tuple[type, ...]] = {
    "layout": (Layout,),
    "init_git": (bool,),
    "project_root": (str, os.PathLike, type(None)),
    "repo_base": (str, os.PathLike, type(None)),
    "isolation": (Isolation, type(None)),
    "transcript_files": (list, tuple, set, str, os.PathLike),
}


def current_settings(case: Any) -> ChangeableKeywords:
    return ChangeableKeywords(
        entry=(),  # The mixin has three entries, and each of its methods passes its own.
        env=case.command_env,
        aliases=case.command_aliases,
        timeout=case.command_timeout,
        redactions=case.redactions,
        keep_on_fail_env=case.keep_on_fail_env,
        strict=case.strict_sandbox,
        failure_type=case.failureException,
    )


def warn(case: Any, message: str, line: Line | None = None) -> None:
    """Warn of a mistake in this test, whether or not it has a sandbox yet."""
    Findings(identify_case(case), lambda: current_settings(case)).warn(message, line)


def warn_if_too_late(case: Any, name: str, value: object, used: Mapping[str, object]) -> None:
    """Warn if the test has just set an attribute that was read already. ``used`` has those values."""
    if name == "transcript_files" and isinstance(value, _TYPES[name]):
        warn(case, "transcript_files adds tests only if it is set in the class's body")
    elif name in used and (warning := _too_late(name, value, used[name])):
        warn(case, warning)


def warn_of_sandbox_mark(case: Any) -> None:
    """Warn if the test or its class has pytest's ``sandbox`` mark. One on the module may be for functions."""
    for marked in (getattr(case, case._testMethodName, None), *type(case).__mro__):
        marks = getattr(marked, "pytestmark", [])
        if any(
            getattr(mark, "name", "") == "sandbox" for mark in (marks if isinstance(marks, list) else [marks])
        ):
            warn(
                case,
                "@pytest.mark.sandbox is for the `sandbox` fixture, and has no effect on a SandboxTestCase: "
                "set the class's attributes instead, such as init_git = True or command_entry = [...]",
                identify_case(case).first_line(),
            )
            return


def late_changes_to_the_class(case: Any, used: Mapping[str, object]) -> str:
    """Return the warning for attributes that were changed on the class, which ``__setattr__`` can't see."""
    # Not by getattr, which would run a property once more.
    in_class = {
        name: vars(kind)[name] for kind in type(case).__mro__[::-1] for name in used if name in vars(kind)
    }
    warnings = [
        _too_late(name, in_class[name], value)
        for name, value in used.items()
        if name not in vars(case) and not hasattr(in_class[name], "__get__")
    ]
    return "\n".join(filter(None, warnings))


def _too_late(name: str, value: object, used: object) -> str:
    """Return the warning for an attribute that now has this value, if the sandbox was made with another."""
    if not isinstance(value, _TYPES[name]) or value is used or (type(value) is type(used) and value == used):
        return ""
    return (
        f"{name} was set after the sandbox had been made, so it has no effect: "
        "set it in the class, or in setUp before super().setUp()"
    )


# A test for each of ``transcript_files``


def read_transcript_files(cls: type, mixin: type) -> None:
    """Give a new subclass of the mixin a test for each of its ``transcript_files``.

    Paths start at the folder of the class that lists them.
    """
    owner: Any = next(kind for kind in cls.__mro__ if "transcript_files" in vars(kind))
    if owner is not cls and issubclass(owner, mixin):
        return  # That base has its tests already, and they are inherited like any other.
    for name in dir(cls):
        if name.startswith("test_") and hasattr(getattr(cls, name), "_is_transcript"):
            setattr(cls, name, None)  # It is from the list that this one replaces.
    module_file = getattr(sys.modules.get(owner.__module__), "__file__", None)
    folder = os.path.dirname(os.path.abspath(module_file)) if module_file else os.getcwd()
    files: dict[str, str] = {}
    for pattern in as_words(owner.transcript_files, "transcript_files"):
        for name in _files_named_by(pattern, folder):
            files.setdefault(slashed.join(folder, name), name)
    for path, name in files.items():
        method = "test_" + re.sub(r"\W+", "_", name).strip("_")
        while getattr(cls, method, None) is not None:
            method += "_"
        setattr(cls, method, _test_of(path, method))


def _files_named_by(pattern: str, folder: str) -> list[str]:
    if os.path.isfile(os.path.join(folder, pattern)):
        return [pattern]
    matches = sorted(glob.glob(pattern, root_dir=folder, recursive=True))
    files = [name for name in matches if not os.path.isdir(os.path.join(folder, name))]
    # A glob that matches nothing stays, and its test fails for want of that file.
    return files or [pattern]


def _test_of(path: str, name: str) -> Callable[[Any], None]:
    def test(self: Any) -> None:
        self.assertTranscript(path)

    test.__name__ = name
    vars(test)["_is_transcript"] = True
    return test
