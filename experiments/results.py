"""The folder that keeps one JSON file for each finished run."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.pages import write_whole
from experiments.plan import Run

Record = dict[str, Any]


@dataclass(frozen=True)
class Results:
    folder: Path

    def path(self, run: Run, suffix: str) -> Path:
        arguments = json.dumps([run.settings, run.boxes, run.vocabulary is not None])
        digest = hashlib.sha256(arguments.encode()).hexdigest()[:8]
        return self.folder / f"{run.name}-{digest}{suffix}"

    def get(self, run: Run) -> Record | None:
        path = self.path(run, ".json")
        return json.loads(path.read_text()) if path.exists() else None

    def put(self, run: Run, record: Record) -> None:
        write_whole(self.path(run, ".json"), json.dumps(record) + "\n")

    def percent(self, run: Run) -> float | None:
        record = self.get(run)
        return 100 * record["score"] if record else None

    def bind(self, data: Path) -> None:
        """Keeps results on different data, such as a sample and the full set, from mixing."""
        note = self.folder / "data.txt"
        if not note.exists():
            write_whole(note, str(data))
        if note.read_text() != str(data):
            raise SystemExit(
                f"{self.folder} holds results for {note.read_text()}; give another --results"
            )
