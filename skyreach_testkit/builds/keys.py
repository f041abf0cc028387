"""Gives a build's function a key that is the same in each worker, and that no other function has.

A function has one only if its module offers it under its own name, and if all that it carries (its code,
its defaults, what a decorator closed over) can be written down. In any doubt there is no key, and each worker
builds for itself. That costs time, whereas a wrong key would test the wrong program.
"""

import hashlib
import sys
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType

_PLAIN = (str, bytes, int, float, complex, bool, type(None), type(...))


class _Unknown(Exception):
    """Another process can't tell whether it has the same value."""


def key_of(function: object, project: str) -> str | None:
    try:
        # Workers of one run may be different interpreters, and a build may depend on which.
        description = (sys.executable, project, _name_of(function), _described(function))
    except (_Unknown, RecursionError):
        return None
    return hashlib.sha256(ascii(description).encode()).hexdigest()[:32]


def _name_of(thing: object) -> tuple[object, ...]:
    """Return the module, file and name under which a function or class can be imported."""
    if isinstance(thing, MethodType) and isinstance(thing.__self__, type):
        return _name_of(thing.__self__)  # A class method. Its code tells it from the class's others.
    if not isinstance(thing, (FunctionType, type)):
        raise _Unknown
    module = sys.modules.get(thing.__module__)
    found: object = module
    for part in thing.__qualname__.split("."):
        found = getattr(found, part, None)
    if found is not thing:
        raise _Unknown
    return thing.__module__, getattr(module, "__file__", None), thing.__qualname__


def _described(value: object) -> object:
    """Return plain data that is equal, in any process, only for values that are alike and can't change."""
    if type(value) in _PLAIN or isinstance(value, PurePath):
        return repr(value)
    if type(value) is tuple:
        return [_described(item) for item in value]
    if type(value) is frozenset:
        return "set", sorted(ascii(_described(item)) for item in value)
    if isinstance(value, CodeType):
        place = (value.co_filename, value.co_firstlineno, value.co_name)
        return "code", place, value.co_code, value.co_names, _described(value.co_consts)
    if isinstance(value, FunctionType):
        try:
            closure = tuple(cell.cell_contents for cell in value.__closure__ or ())
        except ValueError:  # A variable that has no value yet.
            raise _Unknown from None
        keywords = tuple((value.__kwdefaults__ or {}).items())
        return "function", _described((value.__code__, value.__defaults__, keywords, closure))
    if isinstance(value, MethodType):
        return "method", _name_of(value), _described(value.__func__)
    return "class", _name_of(value)
