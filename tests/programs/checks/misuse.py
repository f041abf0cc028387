from skyreach_testkit import Contains, Sandbox


def test_glob():
    with Sandbox() as sandbox:
        sandbox.assert_changes(created=["../a"])


def test_string():
    with Sandbox() as sandbox:
        sandbox.assert_unchanged(ignore="a")


def test_predicate():
    Sandbox().assert_shape(["a"], [lambda text: text.isdigit])


def test_empty():
    Contains()
