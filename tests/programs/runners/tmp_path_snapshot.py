def test_it(sandbox, tmp_path, tmp_path_factory):
    result = sandbox.run(["echo", tmp_path / "a", tmp_path_factory.mktemp("other")])
    sandbox.assert_snapshot(result.stdout)
