from skyreach_testkit import Sandbox

with Sandbox(isolation=None, timeout=60) as box:
    with box.spawn(["bash", "--norc"], tty=True, env={"PS1": "go> "}) as shell:
        shell.expect("go> ")
        shell.send_line(": > saved")
    assert (box.path / "saved").exists()
    data = "x" * 500_000
    box.assert_exit(box.run(["cat"], input=data), stdout=data)
print("done")
