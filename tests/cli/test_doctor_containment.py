"""``doctor`` promises no more about processes and folders than holds."""

import os
import tempfile
from unittest import mock

from skyreach_testkit.cli import doctor
from skyreach_testkit.isolation import landlock
from tests.cli.harness import CommandCase, kit_without
from tests.support import needs_landlock, skip_unless


class Containment(CommandCase):
    @needs_landlock
    def test_daemons_are_promised_only_with_isolation(self):
        self.assertRegex(self.kit("doctor").stdout, r"Processes: +with isolation on, all .* except a daemon")
        for options in ({"env": {"SKYREACH_ISOLATION": "off"}}, {"program": kit_without("ctypes")}):
            self.assertRegex(self.kit("doctor", **options).stdout, r"Processes: .*isolation, not a daemon")

    def test_signals_and_sockets_are_reported_but_are_no_shortfall(self):
        for abi, expected in [
            (5, "signals are not stopped .*6.12.*sockets .* are open"),
            (8, "signals stay in the sandbox.*sockets .* are open .*ABI 9"),
            (9, "signals stay in the sandbox.*sockets .* are closed"),
        ]:
            with self.subTest(abi), mock.patch.object(landlock, "probe", return_value=(abi, "")):
                self.assertRegex(doctor._isolation([]), expected)
                self.assertEqual(landlock.shortfalls(refuse_tcp=False), [])

    def test_without_proc_only_the_process_group_is_promised(self):
        with mock.patch.object(doctor.procfs, "is_available", return_value=False):
            self.assertIn("leaves its command's process group", doctor._processes())

    @needs_landlock
    @skip_unless(os.access("/dev/shm", os.W_OK), "/dev/shm")
    def test_a_base_in_shared_memory_is_a_shortfall(self):
        base = self.enter(tempfile.TemporaryDirectory(dir="/dev/shm"))
        for mode, status in (("auto", 0), ("required", 1)):
            said = self.kit("doctor", "--base", base, env={"SKYREACH_ISOLATION": mode}, status=status).stdout
            self.assertRegex(said, r"Isolation: .*write anywhere in the base, which is under /dev/shm")
