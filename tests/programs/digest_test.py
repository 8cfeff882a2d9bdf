"""Programs in many languages must serve requests through crashes, and always in the same way.

Usage: digest_test.py [--seeds N] [WORLD]...

Each world runs its seeds twice: with one job, and then with two jobs as an ordinary user.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from support import (DERAIL, HELD, LAW_BROKE, PATH, PROGRAMS, SYSTEMS, WORLDS, derail_json,
                     prepared, unprivileged)


class World(NamedTuple):
    file: Path
    settings: tuple[str, ...] = ()
    # These are the causes of the system's own faults, which docs/findings.md explains.
    findings: tuple[str, ...] = ()


ALL_WORLDS = {
    "beanstalkd": World(SYSTEMS / "beanstalkd/beanstalkd-safe.toml",
                        ("faults.disk=off", "faults.clock=off"),
                        ("acknowledged value lost", "reply of the wrong shape")),
    "redis": World(SYSTEMS / "redis/redis-safe.toml", (), ("redis exits with status 1",)),
    "nats": World(SYSTEMS / "jetstream/jetstream-safe.toml"),
    "jetstream": World(SYSTEMS / "jetstream/jetstream-cluster.toml",
                       ("faults.disk=off", "disk.power_cuts=never"),
                       ("no request ever succeeds",)),
    "etcd": World(SYSTEMS / "etcd/etcd-safe.toml", ("faults.disk=off",),
                  ("no request ever succeeds",)),
    "lmdb": World(SYSTEMS / "lmdb/lmdb-safe.toml", (), ("store exits with status 1",)),
    "postgres": World(WORLDS / "postgres.toml", (), ("postgres exits with status 1",)),
} | {name: World(WORLDS / f"{name}.toml")
     for name in ("tokio", "leveldb", "asyncio", "shell", "node", "java")}


def repeats(name: str, seeds: int, folder: Path) -> bool:
    world = ALL_WORLDS[name]
    words = ["run", prepared(world.file, folder), "--seeds", seeds, "--set", "faults.crash=2"]
    for setting in ["disk.failed_sync=keeps", *world.settings]:
        words += ["--set", setting]
    digests, sound = set(), True
    for jobs in (1, 2):
        out = folder / f"out-{name}-{jobs}"
        out.mkdir()
        result = derail_json(*words, "--jobs", jobs, "--out", out, statuses=(HELD, LAW_BROKE),
                             executable=folder / DERAIL.name, cwd=folder,
                             env={"PATH": f"{folder}:{PATH.partition(':')[2]}"},
                             **(unprivileged(out) if jobs == 2 else {}))
        crashes = result["faults"]["crash"]
        print(f"{name}, --jobs {jobs}: {result['verdict']}, {result['runs']} runs, "
              f"{crashes} crashes, {result['cpu_seconds']:.1f} CPU-seconds, "
              f"digest {result['digest']}", flush=True)
        for failure in result["failures"]:
            print(f"  {failure['count']} runs, such as seed {failure['seed']}: {failure['cause']}")
            sound &= failure["cause"] in world.findings and failure["count"] <= seeds // 5
        sound &= crashes > 0
        digests.add(result["digest"])
    return sound and len(digests) == 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(ALL_WORLDS))
    parser.add_argument("--seeds", type=int, default=100)
    options = parser.parse_args()
    if os.geteuid() != 0:
        print("This is not root, so both runs of each world are an ordinary user's.")
    # Everything is copied, since an ordinary user may be unable to read the checkout.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        shutil.copy(DERAIL, folder)
        shutil.copy(PROGRAMS / "asio-store", folder)
        failed = [world for world in options.worlds if not repeats(world, options.seeds, folder)]
    print(f"These failed: {', '.join(failed)}" if failed else "Each world has one digest.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
