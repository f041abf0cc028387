"""Lets a wrapper teach what it wraps, without a second copy of the text."""

import inspect
from collections.abc import Callable
from typing import TypeVar

_Wrapper = TypeVar("_Wrapper", bound=Callable[..., object])


def with_details_of(wrapped: Callable[..., object]) -> Callable[[_Wrapper], _Wrapper]:
    """Adds all but the first paragraph of that function's docstring to the decorated one's."""

    def decorate(wrapper: _Wrapper) -> _Wrapper:
        _, _, details = (inspect.getdoc(wrapped) or "").partition("\n\n")
        wrapper.__doc__ = f"{inspect.getdoc(wrapper)}\n\n{details}"
        return wrapper

    return decorate
