"""Checks that a failing case explains itself: its causes lead back, and its story is complete.

Usage: stories.py CASE_OR_FOLDER...

It replays each case with the program that DERAIL names. cases_test.py checks the cases of real
systems in this way, and stories_test.py shows that each check can fail.
"""

import json
import re
import sys
import tempfile
import tomllib
from pathlib import Path

from support import HELD, LAW_BROKE, PROVED_NOTHING, Json, derail_json

SPONTANEOUS = {"operation", "start", "clock", "cut", "heal"}
ROW = re.compile(r"^[ !✗] +(\d+) +[\d.]+[a-z]+ ", re.MULTILINE)
LONGEST_STORY = 70


def has_a_cause(step: Json) -> bool:
    """A timed fault has none, and nor has a script's step that finds no node."""
    may_lack_it = step["kind"] in SPONTANEOUS or step["fault"] or not step["node"]
    return bool(0 < step["cause"] < step["step"]) if step["cause"] else may_lack_it


def is_from_outside(step: Json) -> bool:
    return bool(step["kind"] == "operation" or step["fault"] or "decisions" in step)


def check_causes(steps: dict[int, Json]) -> None:
    orphans = [step for step in steps.values() if not has_a_cause(step)]
    assert not orphans, f"a step has no cause: {orphans[0]}"
    violation = steps[len(steps)]
    assert violation["kind"] == "violation" and violation["cause"], violation
    reached = {violation["step"], *(cited["step"] for cited in violation.get("cited", []))}
    for number in reversed(steps):
        if number in reached:
            if number != violation["step"] and is_from_outside(steps[number]):
                return
            reached |= {steps[number]["cause"], steps[number].get("depends_on")}
    raise AssertionError("no causes lead from the violation to an operation or a fault")


def address_of(decision: str) -> str:
    return decision.partition(":")[0]


def check_story(story: str, steps: dict[int, Json], decisions: list[str]) -> None:
    shown = {int(number) for number in ROW.findall(story)}
    # A message's line is that of its arrival.
    shown |= {steps[number]["cause"] for number in shown if "message" in steps[number]
              and steps[number]["kind"] != "send"}
    told = {address_of(taken["decision"]) for number, step in steps.items()
            for taken in step.get("decisions", [])
            if (taken["shapes_step"] and number in shown)
            or (taken["words"] and taken["words"][:30] in story)}
    missing = [decision for decision in decisions if address_of(decision) not in told]
    assert not missing, f"the story lacks {missing}"
    for cited in steps[len(steps)].get("cited", []):
        assert cited["step"] in shown, f"the story lacks the cited step {cited}"
    assert story.count("\n") <= LONGEST_STORY, "the story is too long"


def traced(case: Path, statuses: tuple[int, ...] = (LAW_BROKE,)) -> tuple[Json, dict[int, Json]]:
    """Gives the result of a replay, and its steps by their numbers."""
    with tempfile.NamedTemporaryFile("r", suffix=".jsonl") as trace:
        result = derail_json("replay", case, "--jsonl", trace.name, statuses=statuses)
        return result, {step["step"]: step for step in map(json.loads, trace)}


def replay(case: Path, statuses: tuple[int, ...] = (LAW_BROKE,)) -> Json:
    """Replays a case, checks how it is explained if it fails, and gives the result."""
    result, steps = traced(case, statuses)
    if result["law"] is None:
        return result
    decisions = tomllib.loads(result.get("updated_case") or case.read_text())["decisions"]
    unused = {address_of(entry["decision"]) for entry in result["unused"]}
    try:
        check_causes(steps)
        check_story(result["story"], steps, [d for d in decisions if address_of(d) not in unused])
    except AssertionError as error:
        raise AssertionError(f"{error}\n{result['story']}") from None
    return result


def main(paths: list[Path]) -> int:
    cases = [case for path in paths
             for case in (sorted(path.rglob("*.toml")) if path.is_dir() else [path])]
    explained = faulty = 0
    for case in cases:
        # A case with no planted bug may be that of a bug which has since been fixed.
        must_fail = "bug" in tomllib.loads(case.read_text())
        try:
            result = replay(case, (LAW_BROKE,) if must_fail else (HELD, LAW_BROKE, PROVED_NOTHING))
            explained += result["law"] is not None
        except AssertionError as error:
            print(f"{case}: {error}")
            faulty += 1
    print(f"{len(cases)} cases: {explained} failures are explained, and {faulty} are not.")
    return 0 if explained > 0 and faulty == 0 else 1


if __name__ == "__main__":
    sys.exit(main([Path(path) for path in sys.argv[1:]]))
