"""Drives the program of hazards.cpp, which the environment variable HAZARDS names."""

import contextlib
import json
import os
import sqlite3
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

PROGRAM = os.environ["HAZARDS"]
# Only a broken test waits this long.
PATIENCE = 300

Json = dict[str, Any]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.005)


def members_of(session: int) -> list[int]:
    """The live processes of a session."""
    members = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, ValueError):
            state, _, _, its_session = path.read_text().rpartition(")")[2].split()[:4]
            if int(its_session) == session and state != "Z":
                members.append(int(path.parent.name))
    return members


def essence(result: Json) -> Json:
    """What must not depend on how a campaign was run."""
    counts = [(f["scenario"], f["law"], f["cause"], f["count"]) for f in result["failures"]]
    return {key: result[key] for key in ("runs", "events", "digest", "faults", "unreached")} | {
        "probes": [scenario["probes"] for scenario in result["scenarios"]],
        "failures": counts,
    }


class ProgramTest(unittest.TestCase):
    """Each test works in an empty folder. Command lines are split at spaces."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.program = PROGRAM
        # While this file exists, each run takes 100 ms.
        self.dawdle = self.folder / "dawdle"
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("SLURM_")}

    def start(self, line: str, **options: Any) -> "subprocess.Popen[str]":
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        process = subprocess.Popen(
            [self.program, *line.split()], cwd=self.folder, env=self.environment, text=True,
            start_new_session=True, **options)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: "subprocess.Popen[str]", status: int) -> tuple[str, str]:
        output, errors = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, status, f"{output}{errors}")
        wait_until(lambda: not members_of(process.pid))
        return output, errors

    def text(self, line: str, status: int = 0) -> str:
        return "".join(self.finish(self.start(line), status))

    def json(self, line: str, status: int = 0) -> Json:
        result: Json = json.loads(self.finish(self.start(f"{line} --json"), status)[0])
        return result

    def refused(self, line: str, *phrases: str) -> None:
        message = self.text(line, 2)
        for phrase in phrases:
            self.assertIn(phrase, message)

    def query(self, sql: str, out: str = "derail-out") -> list[Any]:
        uri = f"{(self.folder / out / 'results.sqlite').as_uri()}?mode=rw"
        with contextlib.closing(sqlite3.connect(uri, PATIENCE, uri=True)) as database, database:
            return database.execute(sql).fetchall()

    def saved_runs(self, out: str = "derail-out") -> int:
        try:
            return int(self.query("SELECT total(runs) FROM targets", out)[0][0])
        except sqlite3.OperationalError:  # The store is not there yet.
            return 0

    def start_and_save(self, line: str, out: str = "derail-out") -> "subprocess.Popen[str]":
        """Starts a campaign, and returns once it has saved some new runs."""
        before = self.saved_runs(out)
        process = self.start(f"{line} --out {out}")
        wait_until(lambda: self.saved_runs(out) > before or process.poll() is not None)
        return process
