"""Run ids for layouts whose task id is only a folder's name, since no id may come from a path."""

import hashlib
import json
from typing import Any


def content_id(stem: str, content: Any) -> str:
    # Labels hang on these ids: a change to this is a change of stored format.
    return f"{stem}-{hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:8]}"
