import sys

from skyreach_testkit import Sandbox

with Sandbox(env={"COVERAGE_*": None}) as box:
    build = box.build_once(lambda new: new.write("built.py", ""))
    box.run([sys.executable, "-c", "import built"], env={"PYTHONPATH": build}, check=True)
    print(len(list(build.parents[1].glob(f".caches/*/{build.name}/*"))))
