"""Repeats runs of a world with real processes on loopback, in real time.

Usage: loopback.py WORLD.toml SCRIPTS.json

SCRIPTS has one object for each run. It gives each node a list of [seconds, action], where an action
is "start", "crash", "pause", "resume", or a request for a client. A run ends with its last action.
The runs go on side by side, since they mostly wait, and each is timed alone.

It prints the sum of their seconds, the CPU seconds of their programs, and the requests that
succeeded. The CPU time of this script is left out.
"""

import asyncio
import json
import os
import re
import resource
import shlex
import signal
import socket
import sys
import tempfile
import time
import tomllib
from asyncio.subprocess import DEVNULL, PIPE, Process
from pathlib import Path

Actions = list[tuple[float, str]]

# For each server: what keeps it on its own loopback address, and the ports that it takes there.
SERVERS = {"beanstalkd": ("-l {ip}", [11300]), "etcd": ("", [2379, 2380])}
ENVIRONMENT = {"PATH": os.environ["PATH"], "PYTHONUNBUFFERED": "1",
               "ANTITHESIS_SDK_LOCAL_OUTPUT": os.devnull}
LONGEST_REPLY = 60


def claim_address(run: int, node: int) -> str:
    """Raises OSError if a server of this machine would answer there in place of ours."""
    ip = f"127.{1 + os.getpid() % 254}.{run}.{node}"
    for _, ports in SERVERS.values():
        for port in ports:
            socket.create_server((ip, port)).close()
    return ip


def commands_of(world: Path, run: int, folder: Path) -> dict[str, list[str]]:
    """Gives each node's command, with loopback addresses for names and a real folder for /data."""
    nodes = {}
    for kind, program in tomllib.loads(world.read_text())["programs"].items():
        confinement = "" if "workload" in program else SERVERS[kind][0]
        for index in range(1, program.get("count", 1) + 1):
            name = f"{kind}{index}" if "count" in program else kind
            nodes[name] = (index, shlex.split(f"{program['command']} {confinement}"))
    ips = {name: claim_address(run, number) for number, name in enumerate(nodes, 1)}

    def filled(word: str, name: str, index: int) -> str:
        word = word.replace("{index}", str(index)).replace("{name}", name).replace("{ip}", name)
        word = re.sub(r"\w+", lambda found: ips.get(found[0], found[0]), word)
        return word.replace("/data", str(folder / name)).replace("{here}", str(world.parent))

    return {name: words[:1] + [filled(word, name, index) for word in words[1:]]
            for name, (index, words) in nodes.items()}


class Node:
    def __init__(self, command: list[str], folder: Path) -> None:
        folder.mkdir()
        self.command, self.folder = command, folder
        self.process: Process | None = None
        self.successes = 0

    async def follow(self, actions: Actions, start: float) -> None:
        for seconds, action in actions:
            await asyncio.sleep(start + seconds - time.monotonic())
            match action:
                case "start": await self.start()
                case "crash": await self.kill()
                case "pause": self.send(signal.SIGSTOP)
                case "resume": self.send(signal.SIGCONT)
                case request: await asyncio.wait_for(self.ask(request), LONGEST_REPLY)

    async def start(self) -> None:
        # With setpriv, the program ends even if this script is killed.
        self.process = await asyncio.create_subprocess_exec(
            "setpriv", "--pdeathsig", "KILL", *self.command, cwd=self.folder,
            env=ENVIRONMENT, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)

    def send(self, number: signal.Signals) -> None:
        if self.process and self.process.returncode is None:
            os.kill(self.process.pid, number)

    async def kill(self) -> None:
        self.send(signal.SIGKILL)
        if self.process:
            await self.process.wait()

    async def ask(self, request: str) -> None:
        assert self.process and self.process.stdin and self.process.stdout
        self.process.stdin.write(request.encode() + b"\n")
        self.successes += "ok" in json.loads(await self.process.stdout.readline())


async def repeat(world: Path, run: int, script: dict[str, Actions]) -> tuple[float, int]:
    """Gives the run's seconds, and its requests that succeeded."""
    with tempfile.TemporaryDirectory(prefix="derail-loopback-") as folder:
        nodes = {name: Node(command, Path(folder, name))
                 for name, command in commands_of(world, run, Path(folder)).items()}
        start = time.monotonic()
        try:
            async with asyncio.TaskGroup() as tasks:
                for name, node in nodes.items():
                    tasks.create_task(node.follow(script[name], start))
            return time.monotonic() - start, sum(node.successes for node in nodes.values())
        finally:
            await asyncio.gather(*(node.kill() for node in nodes.values()))


def children_cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


async def main(world: Path, scripts: Path) -> None:
    before = children_cpu()
    async with asyncio.TaskGroup() as tasks:
        runs = [tasks.create_task(repeat(world, number, script))
                for number, script in enumerate(json.loads(scripts.read_text()))]
    seconds, successes = map(sum, zip(*(run.result() for run in runs)))
    print(seconds, children_cpu() - before, successes)


signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
asyncio.run(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
