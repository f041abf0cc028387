"""Go's standard library takes many seconds to compile, so the tests of one run share what is compiled."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile

# Without optimizing, it compiles in half the time. The cache serves only builds that have the same flags.
QUICK_GO = {"GOFLAGS": '"-gcflags=all=-N -l -dwarf=false"', "CGO_ENABLED": "0"}
SYSTEM_TMP = tempfile.gettempdir()  # Before a test replaces it.


@functools.cache
def _shared_cache():
    folder = tempfile.mkdtemp(prefix="srt-go", dir=SYSTEM_TMP)
    atexit.register(shutil.rmtree, folder)
    return folder


def go_build(case, *args):
    """Run ``go build`` in the scratch project, outside any sandbox."""
    env = {**os.environ, **QUICK_GO, "GOCACHE": _shared_cache()}
    subprocess.run(["go", "build", *args], cwd=case.project, env=env, check=True)


def warm_go_cache(case, *packages):
    """Put these standard packages in the kit's cache in the scratch project, compiled for ``QUICK_GO``."""
    go_build(case, *packages)
    case.machine_has(QUICK_GO, GOCACHE=None)
    with case.new_sandbox() as sandbox:
        cache = sandbox.run(["go", "env", "GOCACHE"], check=True).stdout.strip()
    case.assertTrue(cache.startswith(str(case.base)), cache)
    shutil.copytree(_shared_cache(), cache, dirs_exist_ok=True)
