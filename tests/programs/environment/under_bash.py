from skyreach_testkit import Sandbox

with Sandbox() as box:
    box.stub("tool").on(stdout="stub\n")
    result = box.run(["bash", "-c", "tool; false; echo $UNSET > a; echo again > a"])
    box.assert_exit(result, stdout="stub\n", stderr="")
    print("done")
