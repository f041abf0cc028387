from skyreach_testkit import Sandbox
from skyreach_testkit.storage import watcher
from tests.programs.storage.watched import hang

with Sandbox("doomed") as box:
    hang(box)
    watcher._close_pipes()
    input()
