"""Opening, replacing and examining files, where the systems differ.

On Windows a junction counts as a link, and the only permission that a file has is whether it can be written.
"""

import sys

if sys.platform == "win32":
    from .windows import files as _system
else:
    from .posix import files as _system

HAS_EXECUTABLE_BIT: bool = _system.HAS_EXECUTABLE_BIT
HAS_SOCKET_FILES: bool = _system.HAS_SOCKET_FILES  # Whose paths have to be short.
# Flags for os.open. Each is 0 where the system lacks it.
BINARY: int = _system.BINARY
NO_FOLLOW: int = _system.NO_FOLLOW
NO_WAITING: int = _system.NO_WAITING

read_at = _system.read_at
write_at = _system.write_at
append = _system.append
remove_file = _system.remove_file
unlimited = _system.unlimited
patiently = _system.patiently
lock_until_closed = _system.lock_until_closed
make_fifo = _system.make_fifo

is_link = _system.is_link
is_link_entry = _system.is_link_entry
is_folder_entry = _system.is_folder_entry
read_link = _system.read_link
make_link = _system.make_link
finish_link = _system.finish_link

status_of = _system.status_of
permissions = _system.permissions
kept_mode = _system.kept_mode
set_mode = _system.set_mode
set_time = _system.set_time
is_own = _system.is_own
may_write = _system.may_write
copy_owner_and_mode = _system.copy_owner_and_mode
