"""Runs CPython's own tests as a node, and compares them with a run on Linux.

Usage: cpython.py [--match PATTERN] [--keep FOLDER] [MODULE]...

At least 95% of the tests that pass on Linux must pass under derail. The rest are named.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from support import output_under_derail, unprivileged

MODULES = """
    test_thread test_threading test_threading_local test_threadsignals test_queue
    test_time test_sched test_select test_poll test_epoll test_selectors test_signal
    test_subprocess test_popen test_fork1 test_wait3 test_wait4
    test_fileio test_file test_file_eintr test_fcntl test_stat test_glob test_tempfile test_shutil
    test_posix test_os test_mmap
""".split()
REQUIRED_SHARE = 0.95
PYTHON = "/usr/bin/python3.11"
RUNNER = Path(__file__).with_name("cpython_runner.py")


class Outcomes:
    """What cpython_runner.py printed: how each test ended, and what it said if it failed."""

    def __init__(self) -> None:
        self.of: dict[str, str] = {}
        self.started: list[str] = []

    def read(self, lines: list[str]) -> bool:
        """Says whether the runner came to its end."""
        for line in lines:
            event, _, rest = line.partition("@@ ")[2].partition(" ")
            test, _, detail = rest.partition(" ")
            if event == "starts":
                self.started.append(test)
                self.of[test] = "never ends, or ends the run"
            elif event == "ends":
                self.of[test] = detail
        return "@@ done" in lines

    def passed(self) -> set[str]:
        return {test for test, outcome in self.of.items() if outcome == "passes"}


def on_linux(command: list[str], folder: Path) -> Outcomes:
    work = folder / "linux"
    work.mkdir()
    outcomes = Outcomes()
    done = subprocess.run(
        command, cwd=work, env={"PATH": "/usr/bin:/bin", "HOME": str(work), "TMPDIR": str(work)},
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        errors="replace", start_new_session=True, **unprivileged(work))
    if not outcomes.read(done.stdout.splitlines()) or not outcomes.passed():
        raise SystemExit(f"No test of `{' '.join(command)}` passes on Linux:\n{done.stdout}")
    return outcomes


def under_derail(command: list[str], folder: Path) -> Outcomes:
    """A test that ends the run fails alone, since a new run goes on after it."""
    outcomes = Outcomes()
    while True:
        before = len(outcomes.started)
        try:
            lines, report = output_under_derail([*command, str(before)], folder)
        except AssertionError as error:
            lines, report = lines_of_a_broken_run(folder), str(error)
        if outcomes.read(lines):
            return outcomes
        print(f"A run ended early, after {outcomes.started[-1:]}:\n{report[:1500]}", flush=True)
        if len(outcomes.started) == before:
            return outcomes


def lines_of_a_broken_run(folder: Path) -> list[str]:
    trace = folder / "trace.jsonl"
    steps = trace.read_text().splitlines()[:-1] if trace.exists() else []
    trace.unlink(missing_ok=True)
    return [json.loads(step)["text"] for step in steps]


def compare(module: str, pattern: str, folder: Path, kept: Path | None) -> tuple[int, int]:
    """Gives how many tests pass under derail too, and how many pass on Linux."""
    folder.chmod(0o755)
    runner = folder / RUNNER.name
    runner.write_text(RUNNER.read_text())
    command = [PYTHON, "-B", str(runner), module, pattern]
    saved = kept / f"{module}-{pattern}.json" if kept else None
    if saved and saved.exists():
        expected = set(json.loads(saved.read_text()))
    else:
        expected = on_linux([*command, "0"], folder).passed()
        if saved:
            saved.parent.mkdir(parents=True, exist_ok=True)
            saved.write_text(json.dumps(sorted(expected)))
    actual = under_derail(command, folder)
    rest = sorted(expected - actual.passed())
    print(f"{module}: {len(expected) - len(rest)} of {len(expected)}")
    for test in rest:
        print(f"  {test}: {actual.of.get(test, 'never starts')}")
    sys.stdout.flush()
    return len(expected) - len(rest), len(expected)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=MODULES)
    parser.add_argument("--match", default="", help="only the tests whose names contain this")
    parser.add_argument("--keep", type=Path, help="keep the results on Linux here, and reuse them")
    options = parser.parse_args()
    counts = []
    for module in options.modules:
        with tempfile.TemporaryDirectory() as folder:
            counts.append(compare(module, options.match, Path(folder), options.keep))
    passed, expected = map(sum, zip(*counts))
    print(f"{passed} of the {expected} tests that pass on Linux pass under derail: "
          f"{passed / expected:.1%}")
    return 0 if passed >= REQUIRED_SHARE * expected else 1


if __name__ == "__main__":
    sys.exit(main())
