"""Compares what a block changed on disk with what the test said it would."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..files.globs import matching
from ..files.scan import Scan, differences, scan
from ..storage.place import Place
from ..text.arguments import StrPath, as_words
from ..text.diff import diff
from ..text.display import first_few, indented, one_line
from ..text.parsing import as_text

__unittest = __tracebackhide__ = True

_HOME = "~/"
_MOST_DIFFS = 5


@dataclass
class Changes:
    """Sorted, absolute paths. The lists fill when the block ends."""

    created: list[Path] = field(default_factory=list)
    modified: list[Path] = field(default_factory=list)
    deleted: list[Path] = field(default_factory=list)


class Watch:
    """The ``with`` block of the check. A generator would put contextlib's frames in the traceback."""

    def __init__(
        self,
        place: Place,
        patterns: Mapping[str, Iterable[StrPath]],
        watch_home: bool,
        failure: type[BaseException],
    ) -> None:
        """``patterns`` has the keys created, modified, deleted and ignore."""
        self.changes = Changes()
        self._repo, self._home, self._failure = place.repo, place.home, failure
        self._patterns = {
            kind: [self._relative(glob) for glob in as_words(globs, kind)] for kind, globs in patterns.items()
        }
        self._watch_home = watch_home or any(
            glob.startswith(_HOME) for globs in self._patterns.values() for glob in globs
        )

    def __enter__(self) -> Changes:
        self._before = self._scan()
        return self.changes

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None and (problem := self._compare()):
            raise self._failure(problem)

    def _compare(self) -> str:
        """Return what went against the patterns, or nothing."""
        after = self._scan()
        changed = differences(self._before.fingerprints, after.fingerprints)
        unexpected: list[tuple[str, str]] = []
        unmatched: list[str] = []
        expected: list[str] = []
        for kind, all_names in changed.items():
            names = set(all_names)
            names.difference_update(*self._matches("ignore", names))
            getattr(self.changes, kind).extend(map(Path, sorted(map(self._absolute, names), key=_by_parts)))
            matches = self._matches(kind, names)
            stray = names.difference(*matches)
            unexpected += [(kind, name) for name in sorted(stray)]
            expected += [f"{kind} {name}" for name in sorted(names - stray)]
            unmatched += [
                f"{kind} {one_line(glob)}" + _folder_hint(glob, names)
                for glob, matched in zip(self._patterns[kind], matches, strict=True)
                if not matched
            ]
        if not unexpected and not unmatched:
            return ""
        described = [
            f"{kind} {one_line(name)}" + (self._detail(name, after) if at < _MOST_DIFFS else "")
            for at, (kind, name) in enumerate(unexpected)
        ]
        sections = {
            "Happened, but not expected:": described,
            "Expected, but didn't happen:": unmatched,
            "As expected:": [one_line(line) for line in expected],
        }
        return "the changes on disk are not the expected ones\n" + "\n".join(
            f"{title}\n{indented(first_few(lines))}" for title, lines in sections.items() if lines
        )

    def _matches(self, kind: str, names: set[str]) -> list[set[str]]:
        """A pattern sees only its own area: ``**`` doesn't reach from the repo into the home."""
        in_home = {name for name in names if name.startswith(_HOME)}
        in_repo = names - in_home
        return [
            matching(glob, in_home if glob.startswith(_HOME) else in_repo) for glob in self._patterns[kind]
        ]

    def _scan(self) -> Scan:
        expected = [glob for kind, globs in self._patterns.items() if kind != "ignore" for glob in globs]
        git_globs = [glob for glob in expected if "/.git/" in f"/{glob}/"]
        ignore = self._patterns["ignore"]
        found = scan(self._repo, "", git_globs, [glob for glob in ignore if not glob.startswith(_HOME)])
        # A program that doesn't expand "~" makes a folder of that name in the repo.
        for name in [name for name in found.fingerprints if name.startswith(_HOME)]:
            found.fingerprints[f"./{name}"] = found.fingerprints.pop(name)
            found.contents.pop(name, None)
        if self._watch_home:
            home = scan(self._home, _HOME, git_globs, [glob for glob in ignore if glob.startswith(_HOME)])
            found.fingerprints.update(home.fingerprints)
            found.contents.update(home.contents)
            found.unchecked.update(home.unchecked)
        if found.unchecked:
            lines = indented(first_few(found.why_unchecked()))
            raise ValueError(f"not all files can be checked; remove these, or name them in ignore=\n{lines}")
        return found

    def _relative(self, glob: str) -> str:
        if glob.startswith(f"{self._home}/"):
            return _HOME + glob.removeprefix(f"{self._home}/")
        glob = glob.removeprefix(f"{self._repo}/")
        if glob.startswith("/") or ".." in glob.split("/"):
            raise ValueError(
                f"the pattern {glob!r} is outside the sandbox: give it from the repo, or from '~/'"
            )
        return glob if glob.startswith(f"./{_HOME}") else glob.removeprefix("./")

    def _absolute(self, name: str) -> str:
        return self._home + name[1:] if name.startswith(_HOME) else os.path.join(self._repo, name)

    def _detail(self, name: str, after: Scan) -> str:
        old_kind, _, old_digest = self._before.fingerprints.get(name, "").partition(":")
        new_kind, _, new_digest = after.fingerprints.get(name, "").partition(":")
        detail = f" ({old_kind} -> {new_kind})" if old_kind and new_kind and old_kind != new_kind else ""
        if old_digest == new_digest:
            return detail
        old = as_text(self._before.contents.get(name)) if old_kind else ""
        new = as_text(after.contents.get(name)) if new_kind else ""
        if old is None or new is None:
            return f"{detail} (no diff: binary, large or unreadable)"
        return detail if old == new else f"{detail}\n{indented([diff(old, new, 'before', 'after', most=15)])}"


def _by_parts(path: str) -> str:
    """The order in which ``Path`` objects sort, at a fraction of the cost."""
    return path.replace("/", "\0")


def _folder_hint(glob: str, names: set[str]) -> str:
    folder = glob.rstrip("/") + "/"
    is_folder = any(name.startswith(folder) for name in names)
    return f" (for the files in it, write {one_line(folder)}**)" if is_folder else ""
