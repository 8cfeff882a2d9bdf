"""Each case of a real system must still show its fault, with at most 15 decisions, and explain it.

Usage: cases_test.py [SYSTEM]...
"""

import sys
import tempfile
import tomllib
from pathlib import Path

from stories import replay
from support import SYSTEMS, WORLDS, prepared

SKIPPED = 77
WORLD_OF = {home.name: home / f"{home.name}.toml" for home in sorted(SYSTEMS.iterdir())} | {
    "postgres": WORLDS / "postgres.toml"}


def check(system: str, folder: Path) -> None:
    home = prepared(WORLD_OF[system], folder).parent
    cases = sorted(home.glob("cases/*.toml"))
    assert cases, f"{system} has no cases"
    for case in cases:
        assert len(tomllib.loads(case.read_text())["decisions"]) <= 15, case.name
        result = replay(case)
        assert result["same_failure"] and result["unused_decisions"] == 0, result
        print(f"{system}/cases/{case.name}: {result['cause']}", flush=True)


def main(systems: list[str]) -> int:
    release = Path("/etc/debian_version")
    if not release.exists() or not release.read_text().startswith("12."):
        print("The cases are about the versions in Debian 12, and this is another system.")
        return SKIPPED
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # PostgreSQL makes its data folder as an ordinary user.
        for system in systems or WORLD_OF:
            check(system, Path(folder))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
