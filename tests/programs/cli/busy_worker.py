import os

from skyreach_testkit import Layout, Sandbox

print("ready", flush=True)
input()
for number in range(60):
    with Sandbox("same", layout=Layout({"seed": "x"}), isolation=None) as box:
        assert os.listdir(box.path) == ["seed"]
        box.write("owner", str(os.getpid()))
        if number % 4 == 0:
            found = box.run(["sh", "-c", 'cp owner "$TMPDIR" && cat "$TMPDIR/owner"'])
            assert found.stdout == str(os.getpid()), found
        assert sorted(os.listdir(box.path)) == ["owner", "seed"]
        print(box.path)
