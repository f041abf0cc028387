"""Turns a class's ``transcript_files`` into test methods."""

import glob
import os
import re
import sys
from collections.abc import Callable
from typing import Any

from ..system import slashed
from ..text.arguments import as_words

__unittest = __tracebackhide__ = True


def add_transcript_tests(cls: type, owner: Any) -> None:
    """Add a test for each transcript. Paths start at the folder of ``owner``, the class that lists them."""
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
