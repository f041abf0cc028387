"""The campaign's files. They are JSON-style YAML, so the app needs no library."""

import json

from skyreach_testkit.repo_root import get_repo_path


def load(*segments):
    return json.loads(get_repo_path(*segments).read_text(encoding="utf-8-sig"))


def save(data, *segments):
    path = get_repo_path(*segments)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data, indent=2) + "\n", encoding="utf-8")
