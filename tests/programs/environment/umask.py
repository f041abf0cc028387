import os

from skyreach_testkit import Layout, Sandbox


def modes(box, *names):
    return " ".join(f"{(box.path / name).stat().st_mode & 0o777:o}" for name in names)


inherited = os.umask(0)
os.umask(inherited)
with Sandbox(layout=Layout({"d/a": "", "run": "#!/bin/sh"}), init_git=True) as box, Sandbox():
    box.write("b", "")
    box.run(["sh", "-c", "touch c; mkdir e"])
    assert modes(box, "d/a", "b", "c", ".git/HEAD", "d", "run", "e", ".") == "644 644 644 644 755 755 755 755"
    before = os.umask(0o077)
    box.run(["touch", "private"])
    os.umask(before)
    assert modes(box, "private") == "600"
assert os.umask(0o027) == inherited
with Sandbox() as box:
    box.run(["touch", "shared"])
    assert modes(box, "shared") == "640"
assert os.umask(0) == 0o027
print("done")
