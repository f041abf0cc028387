import os
import sys
import warnings

for name in ("app.value", "json", "decimal"):
    warnings.warn("shown once", stacklevel=1)
    __import__(name)
print(sorted(sys.modules), warnings.filters, os.listdir(os.environ["TMPDIR"]))
