"""Plain data as redacted JSON, one value a line and with sorted keys."""

import json
import os
from collections.abc import Mapping

from ..files.data import bracketed
from ..text.display import brief
from ..text.limits import refuse_excess
from .redact import Redactor


def render_data(value: object, redactor: Redactor, fields: Mapping[str, str]) -> str:
    refuse_excess(value, "the data")
    renderer = _Renderer(redactor, fields, numbered=True)
    try:
        text = renderer.line("", value, (), "\n")
    except RecursionError:
        raise ValueError("the data contains itself, or is nested too deeply") from None
    for selector in fields:
        if selector not in renderer.selected:
            raise ValueError(
                f"the selector {selector!r} in fields= matches nothing in {brief(value, 400)}: "
                "join keys and list positions with dots, and write * for any one of them"
            )
    return text + "\n"


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


class _Renderer:
    """Renders one value, and notes which selectors it met."""

    def __init__(self, redactor: Redactor, fields: Mapping[str, str], *, numbered: bool) -> None:
        self.selected: set[str] = set()
        self._redactor = redactor
        self._fields = fields
        self._numbered = numbered
        self._selectors = [(selector, selector.split(".")) for selector in fields]
        self._redacted: dict[str, str] = {}

    def line(self, label: str, value: object, path: tuple[str, ...], newline: str) -> str:
        """``label`` is the unredacted key with its colon, or empty in a list."""
        placeholder = self._placeholder(path) if self._selectors else None
        if placeholder is None and (value is None or isinstance(value, (int, float))):
            return self._redact(label + _quoted(value))  # In one piece, for the sake of `"pid": 123`.
        label = self._redact(label)
        if placeholder is not None:
            identity = value if isinstance(value, str) else repr(value)
            return label + _quoted(
                self._redactor.name(placeholder, identity) if self._numbered else placeholder
            )
        if isinstance(value, (str, os.PathLike)):
            return label + _quoted(self._redact(os.fspath(value)))
        inner = newline + "  "
        if isinstance(value, Mapping):
            keys = sorted(value, key=lambda key: self._order(key, value[key], path))
            items = [self.line(f"{_key(key)}: ", value[key], (*path, str(key)), inner) for key in keys]
            brackets = "{}"
        elif isinstance(value, (list, tuple)):
            items = [self.line("", item, (*path, str(index)), inner) for index, item in enumerate(value)]
            brackets = "[]"
        else:
            raise TypeError(
                f"can't snapshot the {type(value).__name__} {brief(value)}"
                + (f" at {'.'.join(path)}" if path else "")
                + ": pass text, plain data, a CommandResult or a Path"
            )
        return label + bracketed(brackets, items, newline, inner)

    def _redact(self, text: str) -> str:
        if text not in self._redacted:
            self._redacted[text] = self._redactor.redact(text, numbered=self._numbered)
        return self._redacted[text]

    def _placeholder(self, path: tuple[str, ...]) -> str | None:
        matching = [
            selector
            for selector, parts in self._selectors
            if selector == ".".join(path)
            or (len(parts) == len(path) and all(a in ("*", b) for a, b in zip(parts, path, strict=True)))
        ]
        self.selected.update(matching)
        return self._fields[matching[0]] if matching else None

    def _order(self, key: object, item: object, path: tuple[str, ...]) -> tuple[str, str, str]:
        """Random keys must not decide the order, and with it the numbers in their placeholders."""
        text = _key(key)
        masked = self._redactor.masked_key(text)
        if masked == text:
            return masked, "", text
        unnumbered = _Renderer(self._redactor, self._fields, numbered=False)
        return masked, unnumbered.line("", item, (*path, str(key)), "\n"), text


def _key(key: object) -> str:
    if key is None or isinstance(key, (str, int, float)):
        return _quoted(key)
    raise TypeError(f"can't snapshot the key {brief(key)}: make it a string")
