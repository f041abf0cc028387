"""What a test's ``ignore=`` covers, and what it would need in order to cover more."""

from collections.abc import Collection, Iterable, Sequence

from ..files.globs import has_wildcard, is_match
from ..files.plan import HOME

__unittest = __tracebackhide__ = True

_FEW_NAMES = 10
_MOST_NAMES = 50


class Ignored:
    """The globs of one ``ignore=``. A folder's name ends in a slash, and the repo's own is empty."""

    def __init__(self, globs: Sequence[str]) -> None:
        self.globs = globs
        self._direct = _Globs(globs)
        # `logs/*` stays in its folder, or there would be no way to ask for that.
        whole = [glob for glob in globs if glob and glob.rpartition("/")[2] != "*"]
        self._folders = _Globs([_as_folder(glob) for glob in whole])

    def need_not_read(self, name: str) -> bool:
        """Tell whether this is an ignored file, or a folder that is ignored with all that is in it."""
        if not self.globs:
            return False
        if not name:  # A glob such as **/ fits the repo's empty name, but doesn't mean the whole repo.
            return not {".", "./", "**"}.isdisjoint(self.globs)
        return (self._folders if name.endswith("/") else self._direct).match(name)

    def covers(self, name: str) -> bool:
        """Tell whether a change to this file or folder is allowed."""
        if not self.globs:
            return False
        is_named = self._direct.match(name) or (name != HOME and self._direct.match(name.rstrip("/")))
        return is_named or any(map(self.need_not_read, [name, *parents(name)]))

    def widened(self, names: Iterable[str], new_folders: Collection[str]) -> list[str]:
        """Return globs that cover these names too, or none if that takes too many.

        A new folder stands for what is in it. So does an old one, if there would be more than a few names.
        """
        added = {next((each for each in parents(name)[::-1] if each in new_folders), name) for name in names}
        for depth in range(max(len(parents(name)) for name in added) - 1, 0, -1):
            if len(added) > _FEW_NAMES:
                added = {parents(name)[-depth - 1] if len(parents(name)) > depth else name for name in added}
        if len(added) > _MOST_NAMES or added & {"", HOME}:  # To ignore either would check nothing there.
            return []
        return [*self.globs, *sorted(added)]


class _Globs:
    """Some globs, of which none reaches from the repo into the home."""

    def __init__(self, globs: Sequence[str]) -> None:
        self._exact = set(globs)
        self._wild = [glob for glob in globs if has_wildcard(glob)]

    def match(self, name: str) -> bool:
        in_home = name.startswith(HOME)
        return name in self._exact or any(
            glob.startswith(HOME) == in_home and is_match(glob, name) for glob in self._wild
        )


def _as_folder(glob: str) -> str:
    """Return a glob for the folders that ``glob`` covers whole."""
    stem = glob.removesuffix("/**").rstrip("/")
    return "" if stem == "." else f"{stem}/"


def parents(name: str) -> list[str]:
    """Return the folders that hold a path, innermost first, up to the repo or the home."""
    found = [name[: end + 1] for end in reversed(range(len(name) - 1)) if name[end] == "/"]
    return found if name.startswith(HOME) or not name else [*(each for each in found if each != "./"), ""]
