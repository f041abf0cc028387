import functools
import json
import pathlib
import sys

from skyreach_testkit.builds.once import key_of

WORKER = sys.argv[1]


def plain(sandbox):
    return sandbox in {"a set", "is ordered", "by chance"}


def twin(sandbox):
    return sandbox in {"a set", "is ordered", "by chance"}


def with_defaults(sandbox, flags=("-O", 2), *, where=pathlib.Path("src")):
    pass


def tagged(tag):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(sandbox):
            return function(sandbox), tag

        return wrapper

    return decorate


@tagged("fixed")
def decorated(sandbox):
    pass


class Case:
    @staticmethod
    def static(sandbox):
        pass

    @classmethod
    def of_class(cls, sandbox):
        pass

    @classmethod
    def other_of_class(cls, sandbox):
        pass

    def method(self, sandbox):
        pass

    def __call__(self, sandbox):
        pass


class Derived(Case):
    pass


def factory(value):
    def closure(sandbox):
        return value

    return closure


def replaced(sandbox):
    pass


earlier = replaced


def replaced(sandbox):
    pass


def with_a_list(sandbox, files=[]):
    pass


@tagged(object())
def with_an_object(sandbox):
    pass


def by_default(sandbox, value=WORKER):
    pass


def by_keyword(sandbox, *, value=WORKER):
    pass


@tagged(WORKER)
def by_closure(sandbox):
    pass


exec(f"def by_code(sandbox): return {WORKER!r}")

groups = {
    "same": [
        plain,
        twin,
        with_defaults,
        decorated,
        replaced,
        Case.static,
        Case.of_class,
        Case.other_of_class,
        Derived.of_class,
    ],
    "none": [
        factory(1),
        lambda sandbox: None,
        functools.partial(plain),
        Case().method,
        Case(),
        earlier,
        with_a_list,
        with_an_object,
        tagged("x")(plain),
        print,
    ],
    "different": [by_default, by_keyword, by_closure, globals()["by_code"]],
}
keys = {name: [key_of(each, "/project") for each in group] for name, group in groups.items()}
print(json.dumps({**keys, "other project": key_of(plain, "/other")}))
