"""Where a stub can't run, the kit says so, and the real program doesn't run in its place."""

from tests.support import (
    PRIVATE,
    ScratchCase,
    can_mount,
    program,
)


class Noexec(ScratchCase):
    @can_mount
    def test_a_stub_or_an_alias_that_cannot_run_is_an_error_and_doctor_says_so(self):
        code = program("faults/noexec_base.py")
        self.base.mkdir()
        mount = 'mount -t tmpfs -o noexec none .test-repos && exec "$@"'
        self.assertScriptPasses(code, *PRIVATE, "sh", "-c", mount, "sh")
