"""Rewrite the reference in docs/api.rst from the package's signatures and docstrings.

The page is written by hand down to MARK. Run this after you change a public signature, a public docstring or
an option of the command line.
"""

import argparse
import functools
import inspect
import json
import re
import sys
import textwrap
import unittest
from collections.abc import Mapping
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(CHECKOUT))

import skyreach_testkit as kit  # noqa: E402
from skyreach_testkit import cli  # noqa: E402

PAGE = CHECKOUT / "docs/api.rst"
MARK = ".. scripts/write_api_page.py writes the rest of this page. To change it, change the docstrings.\n"
WIDTH = 110

CHAPTERS = {
    "Test cases": "SandboxTestCase SandboxMixin",
    "Sandboxes": "Sandbox Layout Isolation",
    "Results and running programs": "CommandResult Process TerminalState",
    "Checks and stubs": "Contains Lacks Unordered Changes Stub Call Reply",
    "Errors and warnings": "CommandFailed CommandTimeout OutputLimitExceeded SandboxWarning",
    "Functions": "with_temp_repo run_scribe run_weave get_repo_root get_repo_path",
}
CONSTANTS = (
    "ABSENT",
    "REFUSED",
    "DEFAULT_DENY_READ",
    "DEFAULT_REDACTIONS",
    "SKYREACH_LAYOUT",
)  # Described above MARK.
# Only the kit makes the other classes, so their constructors aren't shown.
MADE_BY_USERS = ("Sandbox", "Layout", "Isolation", "Contains", "Lacks", "Unordered", "Call", "Reply")
# What each of these has in common with the other is said only there.
BUILDS_ON = {
    "Sandbox.spawn": "Sandbox.run",
    "SandboxMixin.run_command": "Sandbox.run",
    "SandboxMixin.run_weave": "Sandbox.run",
    "SandboxMixin.spawn": "Sandbox.spawn",
    "SandboxMixin.assertTranscript": "Sandbox.assert_transcript",
    "run_scribe": "SandboxMixin.run_scribe",
    "run_weave": "Sandbox.run",
}


def page():
    """Return the whole page as it should be."""
    by_hand, _ = PAGE.read_text(encoding="utf-8").split(MARK)
    blocks = [MARK.rstrip()]
    for title, names in CHAPTERS.items():
        blocks.append(heading(title, "-"))
        for name in names.split():
            blocks.extend(class_entry(name) if isinstance(find(name), type) else function_entry(name, "~"))
    blocks.append(heading("The command line", "-"))
    blocks.extend(command_line())
    return by_hand + "\n\n".join(blocks) + "\n"


def find(name):
    return functools.reduce(getattr, name.split("."), kit)


def class_entry(name):
    kind = find(name)
    yield heading(name, "~")
    if name in MADE_BY_USERS:
        yield signature(name)
    yield from described(name)
    if bases := [
        f"``{base_name(base)}``"
        for base in kind.__bases__
        if base is not object and not base.__name__.startswith("_")
    ]:
        yield f"It derives from {' and '.join(bases)}."

    overridden = dir(unittest.TestCase) if kind is kit.SandboxMixin else []
    members = {
        f"{name}.{member}": value
        for member, value in vars(kind).items()
        if not member.startswith("_") and member not in overridden
    }
    methods = [
        member for member, value in members.items() if isinstance(value, classmethod) or callable(value)
    ]
    for member, value in members.items():
        if member not in methods and hasattr(value, "__get__"):
            text = "\n\n".join(described(member, WIDTH - 4))
            yield f"``{member}``\n{textwrap.indent(text, '    ')}"

    twins = {method: twin for method in methods if (twin := twin_of(method))}
    if twins:
        yield "Each of these methods has the same parameters and effect as the one that it links to:"
        yield "\n".join(f"- ``{method.split('.')[1]}``: `{twin}`_" for method, twin in twins.items())
    for method in methods:
        if method not in twins:
            yield from function_entry(method, "^")


def base_name(base):
    module = base.__module__.split(".")[0]
    return base.__name__ if module in ("builtins", kit.__name__) else f"{module}.{base.__name__}"


def twin_of(method):
    """Return the method of ``Sandbox`` that this one of the mixin repeats, if there is one."""
    owner, name = method.split(".")
    twin = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
    is_twin = owner == "SandboxMixin" and hasattr(kit.Sandbox, twin)
    if is_twin and parameters(method) == parameters(f"Sandbox.{twin}"):
        return f"Sandbox.{twin}"
    return None


def function_entry(name, underline):
    yield heading(name, underline)
    yield signature(name)
    yield from described(name)


def described(name, width=WIDTH):
    """Yield the paragraphs of a docstring, with its parameters, attributes and errors as lists."""
    other = BUILDS_ON.get(name)
    said_there = [field for paragraph in paragraphs(other) for field in fields(paragraph)] if other else []
    for paragraph in paragraphs(name):
        if paragraph.startswith(" "):
            yield paragraph  # An example.
        elif not paragraph.startswith(":"):
            yield filled(paragraph, width)
        elif own := [field for field in fields(paragraph) if field not in said_there]:
            yield "\n".join(bullet(field_text(name, *field), width) for field in own)
    if other:
        shared = [
            field for paragraph in paragraphs(name) for field in fields(paragraph) if field in said_there
        ]
        yield filled(
            f"These are as in `{other}`_: {', '.join(f'``{word}``' for _, word, _ in shared)}.", width
        )


def paragraphs(name):
    return inspect.getdoc(find(name)).split("\n\n")


def fields(paragraph):
    """Return the kind, name and text of each field such as ``:param path: The file.``"""
    found = re.findall(r"^:(\w+) (\w+): (.*(?:\n .*)*)", paragraph, re.MULTILINE)
    return [(kind, name, " ".join(text.split())) for kind, name, text in found]


def field_text(owner, kind, name, text):
    if kind == "raises":
        return f"Raises ``{name}`` {text[0].lower()}{text[1:]}"
    if owner == "SandboxMixin":
        name += f" = {spelled(getattr(kit.SandboxMixin, name))}"
    return f"``{name}``: {text[0].upper()}{text[1:]}"


def signature(name):
    """Return a literal block with the call's parameters, their defaults and the type that it returns."""
    called = name.split(".")[-1]
    # A parameter must stay on one line, so its own spaces are hidden from the wrapping.
    words = ", ".join(parameter.replace(" ", "\0") for parameter in parameters(name))
    text = f"{called}({words})" + returned(find(name)).replace(" ", "\0")
    lines = textwrap.fill(text, 100, initial_indent=" " * 3, subsequent_indent=" " * (4 + len(called)))
    return "::\n\n" + lines.replace("\0", " ")


def parameters(name):
    words = []
    for parameter in inspect.signature(find(name)).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        default = "" if parameter.default is parameter.empty else f"={spelled(parameter.default)}"
        words.append(f"{stars}{parameter.name}{default}")
    return [word for word in words if word != "self"]


def returned(function):
    annotation = inspect.signature(function).return_annotation
    if isinstance(function, type) or annotation in (None, "None"):
        return ""
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    text = re.sub(r"(\w+\.)+|'", "", text)
    # Only a function under @contextmanager is annotated as returning an iterator.
    return " -> " + re.sub("AbstractContextManager|Iterator", "ContextManager", text)


def spelled(value):
    """Return a default as a user would write it."""
    for name in CONSTANTS:
        if value is find(name):
            return name
    if isinstance(value, (kit.Layout, kit.Isolation)):
        return f"{type(value).__name__}()"
    if isinstance(value, tuple):
        return f"({', '.join(map(spelled, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, (str, Mapping)):
        return json.dumps(value, default=dict)
    if isinstance(value, int) and value >= 2**20 and value % 2**20 == 0:
        return f"{value // 2**20} * 2**20"
    return "..." if value is ... else repr(value)


def command_line():
    yield filled(
        "Start it as ``python -m skyreach_testkit`` or ``skyreach-testkit``. It exits with 0 when done, "
        "1 if it refused or failed, and 2 for bad usage. ``--version`` prints the version, and each command "
        "has ``--help``. An argument is explained below where it first appears. "
        "`Debugging <debugging.rst>`_ shows the commands at work."
    )
    explained = set()
    for name, parser in commands(cli._parser()):
        arguments = [action for action in parser._actions if action.dest != "help"]
        usage = [name, *(f"[{argument_form(action)}]" for action in arguments)]
        if name == "shell":
            usage.append("[-- COMMAND...]")  # It is split off before the parser sees it.
        lines = [f"{parser.description[0].upper()}{parser.description[1:]}."]
        texts = [f"``{argument_form(action)}``: {action.help}" for action in arguments]
        if new := [text for text in texts if text not in explained]:
            lines += ["", *(bullet(text, WIDTH - 4) for text in new)]
        explained.update(texts)
        yield f"``{' '.join(usage)}``\n" + textwrap.indent("\n".join(lines), "    ")


def commands(parser, prefix=""):
    """Yield the name and parser of each command that has no commands below it."""
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not groups:
        yield prefix.strip(), parser
    for group in groups:
        for name, below in group.choices.items():
            yield from commands(below, f"{prefix} {name}")


def argument_form(action):
    value = action.metavar or action.dest.upper()
    if not action.option_strings:
        return f"{value}..." if action.nargs == "*" else value
    return action.option_strings[0] + ("" if action.nargs == 0 else f" {value}")


def heading(title, underline):
    return f"{title}\n{underline * len(title)}"


def bullet(text, width):
    return filled(text, width, initial_indent="- ", subsequent_indent="  ")


def filled(text, width=WIDTH, **indents):
    return textwrap.fill(" ".join(text.split()), width, break_on_hyphens=False, **indents)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
