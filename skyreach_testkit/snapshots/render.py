"""Each kind of value as redacted text. Different values never render the same."""

import functools
import hashlib
import json
import os
import stat
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from ..files.nodes import Node, read_nodes
from ..files.tree import read_file
from ..process.result import CommandResult
from ..system import pipes, slashed
from ..text.arguments import MOST_READ, refuse_excess
from ..text.display import brief
from ..text.parsing import as_text, decoded
from .fileformat import EXECUTABLE
from .redact import Redactor

# What stands for the value at each selector: a placeholder, or what a function makes of the value.
Fields: TypeAlias = Mapping[str, str | Callable[[Any], object]]
_Unify: TypeAlias = Callable[[bytes], bytes]


def render(
    value: object,
    redactor: Redactor,
    fields: Fields | None,
    unless_used: Sequence[str] = (),
    *,
    exact_line_ends: bool = False,
) -> tuple[str, str]:
    """Return the kind and the text. The folders in ``unless_used``, parents first, are left out if empty.

    The line ends of a command's output and of files are unified, unless ``exact_line_ends``.
    """
    unify: _Unify = bytes if exact_line_ends else pipes.unified
    if fields is not None and not (
        isinstance(fields, Mapping)
        and all(
            isinstance(key, str) and (isinstance(new, str) or callable(new)) for key, new in fields.items()
        )
    ):
        raise TypeError(
            f"fields= maps selectors to placeholders or functions, like {{'id': '[ID]'}}, not {brief(fields)}"
        )
    if not isinstance(value, (str, bytes, CommandResult, os.PathLike)):
        return "data", _render_data(value, redactor, fields or {})
    if fields:
        raise TypeError(
            f"fields= selects in plain data, not in a {type(value).__name__}: "
            "parse it first, as with result.json()"
        )
    if isinstance(value, CommandResult):
        streams = [
            f"[{name}]\n{_block(redactor.redact(decoded(unify(data))))}"
            for name, data in (("stdout", value.stdout_bytes), ("stderr", value.stderr_bytes))
        ]
        return "command", f"exit code: {value.returncode}\n" + "".join(streams)
    if isinstance(value, os.PathLike):
        return _render_path(os.fspath(value), redactor, unless_used, unify)
    return "text", redactor.redact(decoded(value) if isinstance(value, bytes) else value)


def _block(text: str) -> str:
    """Indent a stream's or file's text, so that no content can pass for a heading."""
    if not text:
        return ""
    lines = [f"  {line}" if line else "" for line in text.removesuffix("\n").split("\n")]
    return "\n".join(lines) + ("\n" if text.endswith("\n") else "\n\\ no final newline\n")


def _summary(data: bytes) -> str:
    return f"binary, {len(data)} bytes, sha256 {hashlib.sha256(data).hexdigest()}"


def _render_path(path: str, redactor: Redactor, unless_used: Sequence[str], unify: _Unify) -> tuple[str, str]:
    """Return the kind and the text for a file, or for a folder with all that is in it."""
    if os.path.isfile(path):
        data = read_file(path)
        text = as_text(unify(data))
        if text is None:
            return "binary file", _summary(data) + "\n"
        return "file", redactor.redact(text)
    nodes = read_nodes(path, most=MOST_READ)
    for name in (slashed.relpath(folder, path) for folder in reversed(unless_used)):
        is_folder = name in nodes and nodes[name].kind == "folder"
        if is_folder and not any(other.startswith(f"{name}/") for other in nodes):
            del nodes[name]
    children: dict[str, list[str]] = {}
    for name in nodes:
        children.setdefault(os.path.dirname(name), []).append(name)

    def tree(names: list[str], *, numbered: bool) -> str:
        if len(names) > 1:  # To find a name's position may cost as much as rendering all below it.
            names = sorted(names, key=order)
        return "".join(
            _describe(name, nodes[name], redactor, numbered, unify)
            + tree(children.get(name, []), numbered=numbered)
            for name in names
        )

    def order(name: str) -> tuple[str, str, str]:
        # Random names must not decide the order, and with it the numbers in their placeholders.
        last = os.path.basename(name)
        masked = redactor.masked_key(last)
        return masked, "" if masked == last else tree([name], numbered=False), name

    return "folder", tree(children.get("", []), numbered=True)


def _describe(name: str, node: Node, redactor: Redactor, numbered: bool, unify: _Unify) -> str:
    """Render one entry of a folder: its name and, for a file, its content."""

    def shown(text: str) -> str:
        text = redactor.redact(text, numbered=numbered)
        is_plain = text.isprintable() and not any(sign in text for sign in ' "\\')
        return text if is_plain else json.dumps(text, ensure_ascii=False)

    if node.kind == "folder":
        return f"{shown(name)}/\n"
    if node.kind == "link":
        return f"{shown(name)} -> {shown(os.fsdecode(node.data))}\n"
    if node.kind == "special":
        return f"{shown(name)} (special file)\n"
    heading = shown(name)
    if node.mode & stat.S_IXUSR:
        heading += EXECUTABLE
    text = as_text(unify(node.data))
    if text is None:
        return f"{heading} ({_summary(node.data)})\n"
    return f"{heading}\n{_block(redactor.redact(text, numbered=numbered))}"


def _render_data(value: object, redactor: Redactor, fields: Fields) -> str:
    """Render plain data as redacted JSON, one value a line and with sorted keys."""
    refuse_excess(value, "the data")
    renderer = _DataRenderer(redactor, fields, numbered=True)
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


class _DataRenderer:
    """Renders one value, and notes which selectors it met."""

    def __init__(self, redactor: Redactor, fields: Fields, *, numbered: bool) -> None:
        self.selected: set[str] = set()
        self._redactor = redactor
        self._fields = fields
        self._numbered = numbered
        self._selectors = [(selector, selector.split(".")) for selector in fields]
        self._redact = functools.cache(functools.partial(redactor.redact, numbered=numbered))

    def line(self, label: str, value: object, path: tuple[str, ...], newline: str) -> str:
        """Render a value after its ``label``: the unredacted key with its colon, or nothing in a list."""
        placeholder = self._placeholder(path) if self._selectors else None
        if callable(placeholder):
            value, placeholder = placeholder(value), None
        if placeholder is None and (value is None or isinstance(value, (int, float))):
            return self._redact(label + _quoted(value))  # In one piece, for the sake of `"pid": 123`.
        label = self._redact(label)
        if placeholder is not None:
            identity = value if isinstance(value, str) else repr(value)
            return label + _quoted(
                self._redactor.name(placeholder, identity) if self._numbered else placeholder
            )
        if isinstance(value, (str, os.PathLike)):
            return label + _quoted(self._redact(value if isinstance(value, str) else slashed.of(value)))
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
        inside = inner + f",{inner}".join(items) + newline if items else ""
        return label + brackets[0] + inside + brackets[1]

    def _placeholder(self, path: tuple[str, ...]) -> str | Callable[[Any], object] | None:
        """Return what ``fields`` puts in place of the value at this path, or None."""
        matching = [
            selector
            for selector, parts in self._selectors
            if selector == ".".join(path)
            or (len(parts) == len(path) and all(a in ("*", b) for a, b in zip(parts, path, strict=True)))
        ]
        self.selected.update(matching)
        return self._fields[matching[0]] if matching else None

    def _order(self, key: object, item: object, path: tuple[str, ...]) -> tuple[str, str, str]:
        """Return a sort key in which random text has no say, or it would decide the placeholders' numbers."""
        text = _key(key)
        masked = self._redactor.masked_key(text)
        if masked == text:
            return masked, "", text
        unnumbered = _DataRenderer(self._redactor, self._fields, numbered=False)
        return masked, unnumbered.line("", item, (*path, str(key)), "\n"), text


def _key(key: object) -> str:
    if key is None or isinstance(key, (str, int, float)):
        return _quoted(key)
    raise TypeError(f"can't snapshot the key {brief(key)}: make it a string")
