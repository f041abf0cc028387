"""Compares what a block changed on disk with what the test said it would."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..files.nodes import HOME
from ..files.scan import Scan, differences
from ..storage.paths import SandboxPaths
from ..text.arguments import StrPath
from ..text.display import first_few, indented, one_line
from . import watching
from .watching import Ignored

__unittest = __tracebackhide__ = True


@dataclass
class Changes:
    """What the block of an ``assertChanges`` did, apart from what it ignores.

    The lists fill when the block ends, and hold sorted, absolute paths.

    :ivar created: The new files.
    :ivar modified: Those whose content or mode changed.
    :ivar deleted: Those that went.
    """

    created: list[Path] = field(default_factory=list)
    modified: list[Path] = field(default_factory=list)
    deleted: list[Path] = field(default_factory=list)


class ExpectedChanges:
    """The globs of one ``assertChanges``, and the files as they were when its block began."""

    def __init__(
        self,
        paths: SandboxPaths,
        expected: Mapping[str, Iterable[StrPath]],
        ignore: Iterable[StrPath],
        watch_home: bool,
    ) -> None:
        """Check the globs. ``expected`` has the keys created, modified and deleted."""
        self._paths = paths
        self._expected = {
            kind: watching.checked_globs(paths, globs, kind) for kind, globs in expected.items()
        }
        self._ignored = Ignored(watching.checked_globs(paths, ignore, "ignore"))
        named = [glob for globs in self._expected.values() for glob in globs]
        self._git_globs = [glob for glob in named if "/.git/" in f"/{glob}/"]
        self._watch_home = watch_home or any(glob.startswith(HOME) for glob in (*named, *self._ignored.globs))
        self._before = Scan()
        self._changes = Changes()

    def begin(self) -> Changes:
        self._before = self._scan()
        return self._changes

    def compare(self) -> str:
        """Return what went against the globs, or nothing."""
        before, after = self._before, self._scan()
        unexpected: list[str] = []
        unmatched: list[str] = []
        expected: list[str] = []
        found = differences(before.fingerprints, after.fingerprints, before.modes, after.modes)
        for kind, changed in found.items():
            names = {name for name in changed if not self._ignored.covers(name)}
            absolute = sorted((watching.absolute(self._paths, name) for name in names), key=_by_parts)
            getattr(self._changes, kind).extend(map(Path, absolute))
            matches = watching.matches(self._expected[kind], names)
            stray = names.difference(*matches)
            for name in sorted(stray):
                detail = watching.detail(name, before, after) if len(unexpected) < watching.MOST_DIFFS else ""
                unexpected.append(f"{kind} {one_line(name)}{detail}")
            expected += [f"{kind} {one_line(name)}" for name in sorted(names - stray)]
            unmatched += [
                f"{kind} {one_line(glob)}" + self._hint(glob, names)
                for glob, matched in zip(self._expected[kind], matches, strict=True)
                if not matched
            ]
        if not unexpected and not unmatched:
            return ""
        sections = {
            "Happened, but not expected:": unexpected,
            "Expected, but didn't happen:": unmatched,
            "As expected:": expected,
        }
        return "the changes on disk are not the expected ones\n" + "\n".join(
            f"{title}\n{indented(first_few(lines))}" for title, lines in sections.items() if lines
        )

    def _scan(self) -> Scan:
        return watching.scan_sandbox(self._paths, self._git_globs, self._ignored, with_home=self._watch_home)

    def _hint(self, glob: str, names: set[str]) -> str:
        """Return advice for a glob that matched none of these changed names, or nothing."""
        if self._ignored.covers(glob):
            return " (ignore= covers it, so no change to it is seen)"
        folder = glob.rstrip("/") + "/"
        is_folder = any(name.startswith(folder) for name in names)
        return f" (for the files in it, write {one_line(folder)}**)" if is_folder else ""


def _by_parts(path: str) -> str:
    """Return a key that sorts paths as ``Path`` objects sort, at a fraction of the cost."""
    return path.replace("/", "\0")
