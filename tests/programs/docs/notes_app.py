import json
import os
import pathlib
import sys
import uuid

if sys.argv[1] == "list":
    print("no notes")
else:
    note = {"id": uuid.uuid4().hex, "text": sys.argv[2]}
    os.makedirs("notes", exist_ok=True)
    pathlib.Path("notes", note["id"] + ".txt").write_text(note["text"] + "\n")
    print(json.dumps({"ok": True, "note": note}))
