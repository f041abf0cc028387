"""The cram files that the benchmark has put beside this one."""

from skyreach_testkit import Layout, SandboxTestCase


class Cram(SandboxTestCase):
    layout = Layout()
    transcript_files = ("cram/*.t",)
