def test_it(sandbox, monkeypatch):
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("LC_ALL", "C")
    script = ["/bin/sh", "-c", "echo $CI $LC_ALL $PYTEST_CURRENT_TEST"]
    sandbox.assert_exit(sandbox.run(script), stdout="true C test_it.py::test_it (call)\n")
    assert "PYTEST" not in sandbox.run(["/usr/bin/env"], env={"*": None}).stdout
