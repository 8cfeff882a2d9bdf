"""Each check of stories.py must fail when its part of a sound explanation is taken away."""

import re
import tomllib
import unittest

from stories import check_causes, check_story, traced
from support import ROOT

CASE = ROOT / "scenarios/cases/broadcast/late_ack_rewinds.toml"


class SpoiltExplanation(unittest.TestCase):
    def setUp(self) -> None:
        result, self.steps = traced(CASE)
        self.story: str = result["story"]
        self.decisions: list[str] = tomllib.loads(CASE.read_text())["decisions"]
        self.violation = self.steps[len(self.steps)]

    def without_rows(self, pattern: str) -> str:
        rows = self.story.splitlines()
        kept = [row for row in rows if not re.search(pattern, row)]
        self.assertLess(len(kept), len(rows))
        return "\n".join(kept)

    def test_it_is_sound_as_it_stands(self) -> None:
        check_causes(self.steps)
        check_story(self.story, self.steps, self.decisions)

    def test_a_send_has_no_cause(self) -> None:
        next(step for step in self.steps.values() if step["kind"] == "send")["cause"] = None
        with self.assertRaisesRegex(AssertionError, "has no cause"):
            check_causes(self.steps)

    def test_the_causes_lead_only_to_a_start(self) -> None:
        start = next(number for number, step in self.steps.items() if step["kind"] == "start")
        self.violation.update(cause=start, depends_on=None, cited=[])
        with self.assertRaisesRegex(AssertionError, "no causes lead"):
            check_causes(self.steps)

    def test_an_operation_or_a_fault_is_not_told(self) -> None:
        for row, decision in (("begins produce 1", "op/"), ("arrives late", "net/")):
            with self.assertRaisesRegex(AssertionError, f"lacks .*{decision}"):
                check_story(self.without_rows(row), self.steps, self.decisions)

    def test_a_cited_step_is_not_told(self) -> None:
        with self.assertRaisesRegex(AssertionError, "lacks the cited step"):
            check_story(self.without_rows("◀"), self.steps, self.decisions)


if __name__ == "__main__":
    unittest.main()
