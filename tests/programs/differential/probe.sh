#!/bin/sh
/usr/bin/env
{ pwd -P; umask; /bin/cat; } >&2
echo made > made
exit 3
