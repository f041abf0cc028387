"""Each kind of value as redacted text. Different values never render the same."""

import hashlib
import json
import os
import stat
from collections.abc import Mapping, Sequence

from ..files.nodes import Node, read_nodes
from ..files.reading import read_file
from ..process.result import CommandResult
from ..text.display import brief
from ..text.limits import MOST_READ
from ..text.parsing import as_text
from .plain_data import render_data
from .redact import Redactor


def render(
    value: object, redactor: Redactor, fields: Mapping[str, str] | None, unless_used: Sequence[str] = ()
) -> tuple[str, str]:
    """Return the kind and the text. The folders in ``unless_used``, parents first, are left out if empty."""
    if fields is not None and not (
        isinstance(fields, Mapping) and all(isinstance(text, str) for text in (*fields, *fields.values()))
    ):
        raise TypeError(f"fields= maps selectors to placeholders, like {{'id': '[ID]'}}, not {brief(fields)}")
    if not isinstance(value, (str, bytes, CommandResult, os.PathLike)):
        return "data", render_data(value, redactor, fields or {})
    if fields:
        raise TypeError(
            f"fields= selects in plain data, not in a {type(value).__name__}: "
            "parse it first, as with result.json()"
        )
    if isinstance(value, CommandResult):
        streams = [
            f"[{name}]\n{_block(redactor.redact(_decoded(data)))}"
            for name, data in (("stdout", value.stdout_bytes), ("stderr", value.stderr_bytes))
        ]
        return "command", f"exit code: {value.returncode}\n" + "".join(streams)
    if isinstance(value, os.PathLike):
        return _render_path(os.fspath(value), redactor, unless_used)
    return "text", redactor.redact(_decoded(value) if isinstance(value, bytes) else value)


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def _block(text: str) -> str:
    """Indented, so that no content can pass for a heading."""
    if not text:
        return ""
    lines = [f"  {line}" if line else "" for line in text.removesuffix("\n").split("\n")]
    return "\n".join(lines) + ("\n" if text.endswith("\n") else "\n\\ no final newline\n")


def _summary(data: bytes) -> str:
    return f"binary, {len(data)} bytes, sha256 {hashlib.sha256(data).hexdigest()}"


def _render_path(path: str, redactor: Redactor, unless_used: Sequence[str]) -> tuple[str, str]:
    if os.path.isfile(path):
        data = read_file(path)
        text = as_text(data)
        if text is None:
            return "binary file", _summary(data) + "\n"
        return "file", redactor.redact(text)
    nodes = read_nodes(path, most=MOST_READ)
    for name in (os.path.relpath(folder, path) for folder in reversed(unless_used)):
        is_folder = name in nodes and nodes[name].kind == "folder"
        if is_folder and not any(other.startswith(f"{name}/") for other in nodes):
            del nodes[name]
    children: dict[str, list[str]] = {}
    for name in nodes:
        children.setdefault(os.path.dirname(name), []).append(name)

    def tree(names: list[str], *, numbered: bool) -> str:
        if len(names) > 1:  # To find a name's place may cost as much as rendering all below it.
            names = sorted(names, key=order)
        return "".join(
            _describe(name, nodes[name], redactor, numbered) + tree(children.get(name, []), numbered=numbered)
            for name in names
        )

    def order(name: str) -> tuple[str, str, str]:
        # Random names must not decide the order, and with it the numbers in their placeholders.
        last = os.path.basename(name)
        masked = redactor.masked_key(last)
        return masked, "" if masked == last else tree([name], numbered=False), name

    return "folder", tree(children.get("", []), numbered=True)


def _describe(name: str, node: Node, redactor: Redactor, numbered: bool) -> str:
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
        heading += " (executable)"
    text = as_text(node.data)
    if text is None:
        return f"{heading} ({_summary(node.data)})\n"
    return f"{heading}\n{_block(redactor.redact(text, numbered=numbered))}"
