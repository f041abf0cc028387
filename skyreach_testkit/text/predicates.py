"""Refuses what a test's function returns in place of doing its work, since such a value is always true."""

import inspect
import io
import os
from collections.abc import AsyncIterator, Iterator, Sized

__unittest = __tracebackhide__ = True


def refuse_unfinished(answer: object, predicate: object, value: object = None) -> None:
    """Raise ``TypeError`` if a predicate's answer is a coroutine, an uncalled method or an iterator.

    Call this after each predicate, outside any ``try`` that takes an error for "no".
    """
    name = getattr(predicate, "__name__", None) or repr(predicate)
    if inspect.isawaitable(answer) or isinstance(answer, AsyncIterator):
        if inspect.iscoroutine(answer):
            answer.close()  # Or Python would add a warning of its own.
        raise TypeError(
            f"the predicate {name} is async, so it never ran, and any value would pass: "
            "make it a plain function"
        )
    owner = getattr(answer, "__self__", None) if inspect.isroutine(answer) else None
    # Any other method may be what the predicate looked for, as with getattr().
    if owner is not None and (owner is value or isinstance(owner, (str, bytes, os.PathLike))):
        method = getattr(answer, "__name__", "method")
        raise TypeError(
            f"a predicate returned the method {method}, which is true for any value: "
            f"call it, as in value.{method}()"
        )
    # An open file is an iterator too, but to get one is an answer.
    is_always_true = not isinstance(answer, (io.IOBase, Sized)) and not hasattr(answer, "__bool__")
    if isinstance(answer, Iterator) and is_always_true:
        raise TypeError(
            f"the predicate {name} returned a {type(answer).__name__}, which is true whatever it holds: "
            "wrap that in all(...) or any(...)"
        )
