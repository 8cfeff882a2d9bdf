"""Takes a workload from a scenario file to a verdict, a recording, and the same verdict on that."""

import tempfile
import unittest
from pathlib import Path

from support import LAW_BROKE, derail, derail_json

# A queue in the memory of a shell, which a crash empties.
QUEUE = r"""
while read -r line; do
  case $line in
    *push*) value=${line##*:}; set -- "$@" "${value%\}}"; echo '{"ok":null}' ;;
    *) echo "{\"ok\":${1:-null}}"; [ $# -eq 0 ] || shift ;;
  esac
done
"""
WORLD = """
settle = "2s"
[programs.client]
command = "sh {here}/queue.sh"
workload = "queue"
"""
CASE = """
case_version = 2
scenario = "queue"
scenario_file = "queue.toml"
law = "queue: everything acknowledged is taken"
decisions = ["op/client/push #0: at 1ms", "fault/crash/client #0: crash client at 100ms for 10ms"]
"""


class Workloads(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "queue.sh").write_text(QUEUE)
        (self.folder / "queue.toml").write_text(WORLD)
        self.recording = self.folder / "recording.jsonl"

    def test_a_sound_client_holds(self) -> None:
        derail("run", "queue.toml", "--seeds", 6, "--jobs", 1, "--set", "faults=off",
               cwd=self.folder)

    def test_a_run_and_its_recording_cite_the_same_operations(self) -> None:
        case = self.folder / "case.toml"
        case.write_text(CASE)
        run = derail_json("replay", case, "--history", self.recording, statuses=(LAW_BROKE,))
        judged = derail_json("check", "queue", "--history", self.recording, statuses=(LAW_BROKE,))
        for failure in (run, judged["failures"][0]):
            self.assertEqual(failure["cause"], "acknowledged value lost")
            self.assertEqual([cited["text"] for cited in failure["operations"]],
                             ["push 1000 succeeds", "take gives null"])

    def test_a_recording_past_its_budget_proves_nothing(self) -> None:
        self.recording.write_text('{"client":1,"op":"get","key":"x"}\n{"client":1,"ok":null}\n' * 9)
        derail("check", "kv", "--history", self.recording)
        self.assertIn("proved nothing: the search for an order ran out of its budget of 3 steps",
                      derail("check", "kv", "--history", self.recording, "--budget", 3,
                             statuses=(4,)))


if __name__ == "__main__":
    unittest.main()
