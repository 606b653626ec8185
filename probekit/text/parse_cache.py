"""A cache of a model's answers, by the content of the question. It is safe to delete."""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from probekit.runtime.paths import cache_folder

_log = logging.getLogger(__name__)
_BLOCK = 900  # questions looked up, and answers committed, at a time; SQLite may allow only 999


class Cache:
    def __init__(self, model: str) -> None:
        self._path: Path | None = cache_folder() / "parses" / f"{model}.sqlite"

    def answers(
        self,
        kind: str,
        questions: Sequence[Any],
        ask: Callable[[list[Any]], Iterable[Any]],
        on_block: Callable[[int], object],
    ) -> list[Any]:
        """Return an answer for each question, and ``ask`` only those that were never asked."""
        answers = []
        for start in range(0, len(questions), _BLOCK):
            block = questions[start : start + _BLOCK]
            keys = [hashlib.sha256(json.dumps([kind, q]).encode()).digest()[:16] for q in block]
            marks = ",".join("?" * len(keys))
            known = dict(self._run(f"SELECT * FROM answers WHERE key IN ({marks})", keys))
            if new := {key: q for key, q in zip(keys, block, strict=True) if key not in known}:
                fresh = dict(zip(new, map(json.dumps, ask(list(new.values()))), strict=True))
                self._run("INSERT OR IGNORE INTO answers VALUES (?, ?)", *fresh.items())
                known |= fresh
            answers += [json.loads(known[key]) for key in keys]
            on_block(len(block))
        return answers

    def _run(self, statement: str, *rows: Sequence[Any]) -> list[Any]:
        if self._path is None:
            return []
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answer TEXT) "
                    "WITHOUT ROWID"
                )
                return [found for row in rows for found in database.execute(statement, row)]
        except (OSError, sqlite3.Error) as error:
            _log.warning(
                f"{self._path}: the cache cannot be used ({error}), so this run goes without. "
                "Delete it if it is damaged, or set PROBEKIT_CACHE to a writable folder."
            )
            self._path = None
            return []
