"""A framing bug in an ordinary Asio service is found, and shrinks to a few decisions."""

import tempfile
import tomllib
from pathlib import Path

from support import LAW_BROKE, WORLDS, derail, derail_json, prepared

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    world = prepared(WORLDS / "framing.toml", folder)
    found = derail_json("run", world, "--seeds", 200, "--fail-fast", "--jobs", 1, cwd=folder,
                        statuses=(LAW_BROKE,))
    case = folder / found["failures"][0]["case"]
    print(case.read_text())
    decisions = tomllib.loads(case.read_text())["decisions"]
    assert len(decisions) <= 5
    assert any(">store/port 7000/split" in decision for decision in decisions)
    assert derail_json("replay", case, statuses=(LAW_BROKE,))["same_failure"]

    # The same decisions do no harm to the service without its bug.
    world.write_text(world.read_text().replace("asio-store hasty", "asio-store"))
    assert "every decision was used" in derail("replay", case)
