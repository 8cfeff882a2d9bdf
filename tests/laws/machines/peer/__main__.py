"""Speaks the wire protocol: `python3 -m peer [MUTATION...]`, or `--list` to name them all."""

import json
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from peer.protocol import Refusal, Request, require

HERE = Path(__file__).parent
COMPONENTS = ("gate", "router", "broker", "projector", "coverage")

# A module, a piece of one of its lines, and what replaces that piece.
Mutation = tuple[str, str, str]


def read_mutations() -> dict[str, Mutation]:
    """By `component.name`. An entry is `name` or `name in module`, `- old` and `+ new`."""
    mutations = {}
    for component in COMPONENTS:
        for entry in (HERE / "mutations" / f"{component}.txt").read_text().strip().split("\n\n"):
            title, old, new = entry.split("\n")
            name, _, module = title.partition(" in ")
            mutations[f"{component}.{name}"] = (module or component, old[2:], new[2:])
    return mutations


def install(mutations: list[Mutation]) -> None:
    """Loads the changed modules, so that every import of them finds the changes."""
    sources: dict[str, str] = {}
    for name, old, new in mutations:
        source = sources.get(name) or (HERE / f"{name}.py").read_text()
        if source.count(old) != 1:
            sys.exit(f"{name}.py holds {old!r} {source.count(old)} times, not once")
        sources[name] = source.replace(old, new)
    # A component imports its helper modules, so those come first.
    for name in sorted(sources, key=lambda name: (name in COMPONENTS, name)):
        module = sys.modules[f"peer.{name}"] = ModuleType(f"peer.{name}")
        exec(compile(sources[name], f"{name}.py", "exec"), module.__dict__)


def start(reset: Request) -> object:
    name = reset["component"]
    return getattr(import_module(f"peer.{name}"), name.title())(reset)


def serve() -> None:
    component = None
    for line in sys.stdin:
        request = json.loads(line)
        reply: dict[str, object]
        try:
            if request["op"] == "reset":
                component = None
                component = start(request)
                reply = {"ok": None}
            else:
                require(component is not None)
                reply = {"ok": getattr(component, request["op"])(request)}
        except Refusal as refusal:
            reply = refusal.reply
            if request["op"] == "restart":
                component = None
        sys.stdout.write(json.dumps(reply) + "\n")
        sys.stdout.flush()


def main(arguments: list[str]) -> None:
    if arguments == ["--list"]:
        for name, mutation in read_mutations().items():
            install([mutation])
            print(name)
        return
    if arguments:
        mutations = read_mutations()
        install([mutations[name] for name in arguments])
    serve()


main(sys.argv[1:])
