"""Each family of checks in calls/ must print the same under derail as on Linux.

Usage: differential_test.py [FAMILY | FAMILY.CHECK]...
"""

import difflib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import PROGRAMS, output_under_derail, unprivileged

# A node's /tmp is not on its disk, so what concerns files is checked in both places.
ALSO_IN_TMP = ("files", "links", "locks", "maps")
# Seeds differ in the order of threads and in latencies, on which no output may depend.
SEEDS = (0, 1)


def output_on_linux(command: list[str], folder: Path) -> list[str]:
    folder.mkdir()
    output: str = subprocess.run(
        command, cwd=folder, env={"PATH": "/usr/bin:/bin"}, stdin=subprocess.DEVNULL, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True, start_new_session=True,
        **unprivileged(folder)).stdout
    if "ended badly" in output or not output.endswith(f"# the end of {command[-1]}\n"):
        raise AssertionError(f"{command[-1]} does not work on Linux:\n{output}")
    return output.splitlines()


def prints_the_same(family: str, folder: Path) -> bool:
    folder.chmod(0o755)
    command = [str(shutil.copy(PROGRAMS / "system-calls", folder)), family]
    expected = output_on_linux(command, folder / "linux")
    runs = [(f"seed {seed}", command, seed) for seed in SEEDS]
    if family.partition(".")[0] in ALSO_IN_TMP:
        runs.append(("in /tmp", ["env", "--chdir=/tmp", *command], 0))
    for name, words, seed in runs:
        actual, report = output_under_derail(words, folder, seed)
        if actual != expected:
            for line in difflib.ndiff(expected, actual):
                if line.startswith(("-", "+", "  #")):
                    print(line)
            print(f"{family} differs between Linux (-) and derail (+), {name}")
            if expected[-1] not in actual:
                print(report)
            return False
    print(f"{family}: {len(expected)} lines are the same")
    return True


def main(families: list[str]) -> int:
    families = families or subprocess.check_output([PROGRAMS / "system-calls"], text=True).split()
    differing = 0
    for family in families:
        with tempfile.TemporaryDirectory() as folder:
            differing += not prints_the_same(family, Path(folder))
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
