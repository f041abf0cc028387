"""Python imports this at its start, from PYTHONPATH. Any version must be able to parse it, even 2.7."""

import os
import sys

if __name__ == "sitecustomize":
    if sys.hexversion >= 0x03070000:
        for _part in ("bytecode", "clock"):
            if os.environ.get("SKYREACH_" + _part.upper()):
                __import__("skyreach_" + _part).install(os.environ["SKYREACH_" + _part.upper()])

    # The program must see neither this folder nor this module, if it has a sitecustomize of its own.
    _here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _here]
    _this = sys.modules.pop(__name__)
    try:
        __import__("sitecustomize")
    except ImportError as _error:
        if "sitecustomize" not in str(_error):
            raise
    finally:
        sys.modules.setdefault(__name__, _this)
