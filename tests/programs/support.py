"""Runs derail on worlds of programs, for the tests and the nightly scripts of this folder.

The environment variable DERAIL names the program, which is build/derail by default. PROGRAMS names
the folder of the programs that are built here, which is build/tests/programs/bin by default.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
DERAIL = Path(os.environ.get("DERAIL", ROOT / "build/derail")).resolve()
PROGRAMS = Path(os.environ.get("PROGRAMS", ROOT / "build/tests/programs/bin")).resolve()
# Debian's own folders come first, so that `python3` is not a version manager's script.
PATH = f"{PROGRAMS}:/usr/bin:/usr/sbin:{os.environ['PATH']}"
SYSTEMS, WORLDS = ROOT / "scenarios/programs", ROOT / "tests/programs/worlds"
POSTGRESQL = Path("/usr/lib/postgresql/15/bin")
HELD, LAW_BROKE, PROVED_NOTHING = 0, 1, 4

Json = dict[str, Any]


def unprivileged(folder: Path) -> dict[str, Any]:
    """Gives `folder` to an ordinary user, and returns what makes `subprocess.run` act as them."""
    if os.geteuid() != 0:
        return {}
    os.chown(folder, 1000, 1000)
    return {"user": 1000, "group": 1000, "extra_groups": []}


def derail(*arguments: object, statuses: tuple[int, ...] = (HELD,), **options: Any) -> str:
    """Gives what a command prints. A status that is not among `statuses` is an error."""
    words = [str(word) for word in (options.pop("executable", DERAIL), *arguments)]
    options.setdefault("env", os.environ | {"PATH": PATH})
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", **options)
    if done.returncode not in statuses:
        raise AssertionError(f"`{' '.join(words)}` ended with {done.returncode}:\n"
                             f"{done.stdout[-6000:]}{done.stderr[-6000:]}")
    output: str = done.stdout
    return output


def derail_json(*arguments: object, **options: Any) -> Json:
    result: Json = json.loads(derail(*arguments, "--json", **options))
    return result


def prepared(world: Path, folder: Path) -> Path:
    """Copies a world's folder into `folder`, and builds what the world needs. Gives the copy."""
    home = folder / world.parent.name
    if not home.exists():
        shutil.copytree(world.parent, home, ignore=shutil.ignore_patterns("target", "Cargo.lock"))

    def run(*words: object, cwd: Path = home, **options: Any) -> None:
        subprocess.run(list(map(str, words)), cwd=cwd, env=os.environ | {"PATH": PATH}, check=True,
                       stdout=subprocess.DEVNULL, **options)

    for crate in (home, home / world.stem):
        if (crate / "Cargo.toml").exists():
            run("cargo", "build", "--quiet", cwd=crate)
    if world.stem == "java":
        run("javac", "Store.java")
    if world.stem == "postgres":
        (home / "postgres").mkdir()
        user = unprivileged(home / "postgres")
        cluster = home / "postgres/cluster"
        run(POSTGRESQL / "initdb", "--username=derail", "--auth=trust", "--no-locale", "--no-sync",
            "--wal-segsize=1", cluster, **user)
        run(POSTGRESQL / "postgres", "--single", "-D", cluster, "-c", "log_checkpoints=off",
            "postgres", **user, input=b"CREATE TABLE pairs (key text PRIMARY KEY, value bigint)")
        with (cluster / "pg_hba.conf").open("a") as access:
            access.write("host all all all trust\n")
    return home / world.name


def output_under_derail(command: list[str], folder: Path, seed: int = 0) -> tuple[list[str], str]:
    """Runs a command once, as a node with no faults. Gives its lines, and derail's own report."""
    world, trace = folder / "world.toml", folder / "trace.jsonl"
    world.write_text('faults = "off"\nduration = "10ms"\nsettle = "2h"\nsteps = 100000000\n'
                     f'[programs.check]\ncommand = {json.dumps(command)}\nstart = "healed"\n')
    report = derail("replay", world, "--seed", seed, "--jsonl", trace, "--hang-limit", "1m",
                    statuses=(HELD, LAW_BROKE))
    with trace.open() as lines:
        steps = [json.loads(line) for line in lines if '"note"' in line]
    return [step["text"] for step in steps if step["kind"] == "note"], report
