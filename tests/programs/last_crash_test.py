"""Of many crashes, a small budget keeps only the one that does harm, and names the call it hits."""

import tempfile
import tomllib
from pathlib import Path

from support import HELD, LAW_BROKE, derail, derail_json

# Like PostgreSQL, it will not start on a lock file that a crash has left empty.
SERVER = """
[ -e lock ] && [ ! -s lock ] && exit 1
rm -f lock
: > lock
sleep 0.01
echo taken >> lock
exec sleep 1000
"""
WORLD = '[programs.server]\ncommand = "sh {here}/server.sh"\n'
CRASHES = 20

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "server.sh").write_text(SERVER)
    (folder / "world.toml").write_text(WORLD)
    # The last crash is at a set time, so it misses its call if any earlier one is left out.
    lines = [f"disk/server/server/write lock/fault #{n}: crash after for 40ms"
             for n in range(CRASHES)]
    lines.append(f"fault/crash/server #0: crash server at {50 * CRASHES + 8}ms for 1ms")
    case = folder / "case.toml"
    case.write_text('case_version = 2\nscenario = "world"\nscenario_file = "world.toml"\n'
                    f'law = "programs stay up once healed"\ndecisions = {lines}\n')
    assert not derail_json("replay", case, statuses=(LAW_BROKE,))["unused_decisions"]
    derail("shrink", case, "--time", "2s", statuses=(HELD, LAW_BROKE))
    decisions = tomllib.loads(case.read_text())["decisions"]
    faults = [decision for decision in decisions if not decision.startswith("world/")]
    assert len(faults) == 1 and "lock/fault #0: crash" in faults[0], decisions
