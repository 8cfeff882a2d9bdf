"""Standard output, and the files that a user names."""

import json
import resource
from xml.etree import ElementTree

from harness import ProgramTest


class Output(ProgramTest):
    def output(self, line: str, status: int = 0) -> str:
        return self.finish(self.start(line), status)[0]

    def test_what_the_code_under_test_prints_stays_out_of_json(self) -> None:
        self.environment["NOISY"] = "1"
        for line in ("list", "replay sound --seed 0", "run sound --seeds 20 --set puts=2"):
            self.assertTrue(self.json(line))
        output, errors = self.finish(self.start("replay sound --seed 0 --jsonl -"), 0)
        self.assertEqual(json.loads(output.splitlines()[0])["step"], 1)
        self.assertEqual(errors.count("noise from a node"), 1)
        self.assertIn("noise from a node", self.output("replay sound --seed 0"))

    def test_a_dash_is_standard_output(self) -> None:
        junit = ElementTree.fromstring(self.output("run sound --seeds 20 --junit -"))
        self.assertEqual([float(test.attrib["time"]) >= 0 for test in junit.iter("testcase")],
                         [True, True])
        for line in ("replay sound --seed 0 --html -", "report derail-out --out -"):
            self.assertRegex(self.output(line), r"(?s)\A<!doctype html>.*</html>\s*\Z")
        self.refused("run --junit - --json", "cannot share")
        self.assertFalse((self.folder / "-").exists())

    def test_a_file_that_cannot_be_written_is_refused_before_the_search(self) -> None:
        (self.folder / "file").touch()
        for path in ("file/junit.xml", "/proc/junit.xml", "x" * 300):
            self.refused(f"run --time 1h --junit {path}", "--junit cannot write")
        self.assertFalse((self.folder / "derail-out").exists())

    def test_the_printed_command_works_for_a_folder_that_looks_like_an_option(self) -> None:
        [failure] = self.json("run --bug counts_twice --out=-x", 1)["failures"]
        self.text(failure["replay"].removeprefix(self.program), 1)

    def test_shrinking_on_a_full_disk_leaves_the_case_alone(self) -> None:
        text = """case_version = 1
scenario = "sound"
law = "each put counts once"
decisions = ["op/client/put #0: at 2ms", "op/client/put #1: at 3ms"]
"""
        (self.folder / "case.toml").write_text(text)
        self.environment["BROKEN"] = "1"
        process = self.start("shrink case.toml", preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (0, 0)))
        self.assertIn("cannot write case.toml.orig", self.finish(process, 3)[1])
        self.assertEqual([(p.name, p.read_text()) for p in self.folder.iterdir()],
                         [("case.toml", text)])
