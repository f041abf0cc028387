"""JSON, JSON Lines and YAML, read as people really save them."""

import functools
import io
import json
from typing import Any, NoReturn

from .arguments import plain_parts, refuse_excess, too_deep
from .display import brief


def decode_file(data: bytes, source: str) -> str:
    """Drop a byte order mark and read every kind of line end as a newline."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{source}, line {line}: not UTF-8 text; save it as UTF-8") from None


def decoded(data: bytes) -> str:
    """Return the bytes as text that loses none of them: one that isn't UTF-8 becomes a surrogate."""
    return data.decode("utf-8", "surrogateescape")


def as_text(data: bytes | None) -> str | None:
    """The exact text, or None if the content is binary."""
    try:
        return None if data is None or b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def parse_json(data: bytes, source: str) -> Any:
    return _load_json(decode_file(data, source), source, None)


def parse_jsonl(data: bytes, source: str) -> list[Any]:
    # splitlines() would split at U+2028, which is legal inside a JSON string.
    lines = decode_file(data, source).split("\n")
    return [_load_json(line, source, index) for index, line in enumerate(lines) if line.strip()]


def _load_json(text: str, source: str, lines_before: int | None) -> Any:
    """Parse JSON, with errors that name the line. ``lines_before`` is None for a whole file."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if not text.strip():
            raise ValueError(f"{source} is empty, so it holds no JSON") from None
        line = text.split("\n")[error.lineno - 1]
        if lines_before is not None:
            cure = "; JSON Lines needs one whole value on each line"
        elif error.msg == "Extra data":
            cure = "; if it holds several values, read it as JSON Lines"
        else:
            cure = ""
        number = (lines_before or 0) + error.lineno
        raise ValueError(
            f"{source}, line {number}, column {error.colno}: not valid JSON "
            f"({error.msg}): {brief(line)}{cure}"
        ) from None
    except RecursionError:
        raise too_deep(source) from None
    except ValueError as error:  # Such as a number with too many digits.
        raise ValueError(f"{source} can't be read as JSON: {error}") from None


def parse_yaml(data: bytes, source: str) -> Any:
    text = decode_file(data, source)
    try:
        # JSON goes first so that such a file reads the same with PyYAML and without.
        return json.loads(text, parse_constant=_refuse_constant) if text.strip() else None
    except RecursionError:
        raise too_deep(source) from None
    except ValueError:
        pass
    try:
        import yaml
    except ImportError:
        raise ImportError(
            f"{source} is not JSON-style YAML, so reading it needs PyYAML: "
            "run `pip install PyYAML`, or install skyreach_testkit[yaml]"
        ) from None
    try:
        loader = _loader_without_dates()(text)
        document = loader.get_single_node()
    except RecursionError:
        raise too_deep(source) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        for mark in (getattr(error, "context_mark", None), getattr(error, "problem_mark", None)):
            if mark is not None:
                mark.buffer = None  # Or it quotes a cut piece of the line, which may be of a secret.
        raise ValueError(f"{source} is not valid YAML: {error}") from None
    if document is None:
        return None
    refuse_excess(document, source, _parts_of_node)  # Before it is built, which copies each `<<`.
    try:
        return loader.construct_document(document)
    except yaml.YAMLError as error:
        raise ValueError(f"{source} is not valid YAML: {error}") from None
    except (ValueError, LookupError, AttributeError) as error:  # As for `!!int x`.
        raise ValueError(f"{source} is not valid YAML: a value doesn't fit its type ({error})") from None


def _parts_of_node(node: Any) -> list[Any] | None:
    """Return what a node of PyYAML's holds, as ``plain_parts`` does for plain data."""
    if node is None:  # One of the parts that stand for a long text.
        return None
    if node.id == "scalar":
        return plain_parts(node.value)
    if node.id == "sequence":
        return list(node.value)
    return [part for pair in node.value for part in pair]


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is a string in YAML")


@functools.cache
def _loader_without_dates() -> Any:
    """Return a safe YAML loader that leaves dates as strings."""
    import yaml

    class Loader(yaml.SafeLoader):
        """A subclass, so that the test's own PyYAML stays as it is."""

    Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    return Loader
