"""Runs one module of CPython's tests for cpython.py, and prints each test's start and end.

Usage: cpython_runner.py MODULE PATTERN HOW_MANY_TO_SKIP
"""

import importlib
import os
import sys
import unittest
from collections.abc import Iterator

# Tests replace and close the standard streams.
OUTPUT = os.dup(1)
PROCESS = os.getpid()


def say(line: str) -> None:
    if os.getpid() == PROCESS:
        os.write(OUTPUT, f"\n@@ {line}\n".encode(errors="replace"))


class Reporter(unittest.TestResult):
    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        for events in (self.errors, self.failures, self.skipped):
            events.clear()
        say(f"starts {test.id()}")

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        outcome = "passes"
        for _, reason in self.skipped:
            outcome = f"is skipped: {reason}"
        for _, traceback in self.errors + self.failures:
            last_lines = traceback.rpartition("  File ")[2].split()
            outcome = "fails: " + " ".join(word for word in last_lines if word.strip("^~"))
        say(f"ends {test.id()} {outcome[:400]}")


def tests_in(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from tests_in(test)
        else:
            yield test


def main(module: str, pattern: str, skipped: str) -> None:
    # With no resources, the tests that need the network or much time skip themselves.
    setattr(importlib.import_module("test.support"), "use_resources", [])
    suite = unittest.defaultTestLoader.loadTestsFromName(f"test.{module}")
    tests = [test for test in tests_in(suite) if pattern in test.id()]
    unittest.TestSuite(tests[int(skipped):]).run(Reporter())
    say("done")


if __name__ == "__main__":
    main(*sys.argv[1:])
