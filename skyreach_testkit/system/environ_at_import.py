"""``os.environ`` as the package's import found it. App code pays for this file, so it holds nothing else."""

import os

ENVIRON_AT_IMPORT = dict(os.environ)
