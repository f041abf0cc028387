"""Plain data as the bytes of a .json, .jsonl or .yaml file: JSON that a YAML reader reads the same."""

import json
import math
import re
from collections.abc import Mapping

from ..text.display import brief

# JSON allows these raw; YAML refuses them or takes them for line breaks.
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_YAML_KEY = 1024


def serialize(data: object, path: str) -> bytes:
    """Return the data in the format that the suffix of ``path`` names."""
    _, dot, suffix = path.lower().rpartition(".")
    if not dot or suffix not in ("json", "jsonl", "yaml", "yml"):
        raise TypeError(
            f"the content of {path!r} must be str or bytes, not {type(data).__name__}: "
            "plain data is for names that end in .json, .jsonl, .yaml or .yml"
        )
    writer = _Writer(path, is_yaml=suffix in ("yaml", "yml"))
    try:
        if suffix != "jsonl":
            text = writer.value(data, where="", newline="\n")
            return f"{text}\n".encode()
        if not isinstance(data, list):
            raise TypeError(f"the content of {path!r} must be a list with one item for each line")
        lines = [writer.value(item, where=f"[{index}]", newline="") for index, item in enumerate(data)]
        return "".join(f"{line}\n" for line in lines).encode()
    except RecursionError:
        raise ValueError(f"the data for {path!r} contains itself, or is nested too deeply") from None


class _Writer:
    """Writes the data of one file."""

    def __init__(self, path: str, *, is_yaml: bool) -> None:
        self._path = path
        self._is_yaml = is_yaml

    def value(self, value: object, where: str, newline: str) -> str:
        """Return a value as JSON. ``where`` is its position in the data, for messages.

        ``newline`` holds the current indentation, or is empty for a single line.
        """
        inner = newline + "  " if newline else ""
        if isinstance(value, Mapping):
            pairs = [
                f"{self._key(key, where)}: {self.value(item, f'{where}[{key!r}]', inner)}"
                for key, item in value.items()
            ]
            return bracketed("{}", pairs, newline, inner)
        if isinstance(value, list):
            items = [self.value(item, f"{where}[{at}]", inner) for at, item in enumerate(value)]
            return bracketed("[]", items, newline, inner)
        if isinstance(value, str) and not _SURROGATE.search(value):
            text = json.dumps(value, ensure_ascii=False)
            return _UNSAFE_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
        if isinstance(value, float) and math.isfinite(value):
            # Without a point, YAML 1.1 reads 1e+20 as a string.
            return re.sub(r"^(-?\d+)e", r"\1.0e", json.dumps(value))
        if value is None or isinstance(value, int):
            return json.dumps(value)
        raise self._refusal(brief(value), where, "use dict, list, str, int, a finite float, bool or None")

    def _key(self, key: object, where: str) -> str:
        if not isinstance(key, str):
            raise self._refusal(f"the key {brief(key)}", where, "make the key a string")
        text = self.value(key, where, "")
        if self._is_yaml and len(text) > _LONGEST_YAML_KEY:
            raise self._refusal(f"the key {brief(key, 40)}", where, "YAML allows about 1,000 characters")
        return text

    def _refusal(self, what: str, where: str, cure: str) -> ValueError:
        position = f" at {where}" if where else ""
        return ValueError(
            f"{what} in the data for {self._path!r}{position} would not read back the same: "
            f"{cure}, or give the file's text as a string"
        )


def bracketed(brackets: str, items: list[str], newline: str, inner: str) -> str:
    """Join the items with commas, between the two brackets.

    ``inner`` comes before each item, and ``newline`` after the last. Both are empty for a single line.
    """
    if not items:
        return brackets
    separator = f",{inner}" if inner else ", "
    return brackets[0] + inner + separator.join(items) + newline + brackets[1]
