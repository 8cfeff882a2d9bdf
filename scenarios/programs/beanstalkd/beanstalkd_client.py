"""Serves the `queue` workload from beanstalkd. Usage: beanstalkd_client.py HOST"""

import json
import socket
import sys
from io import BufferedRWPair
from typing import Any

server: BufferedRWPair | None = None
failure = "Refused"  # This is what an error would mean now.


def ask(server: BufferedRWPair, command: str, *expected: str) -> list[str]:
    global failure
    # A job that is only reserved goes back to the queue by itself.
    if not command.startswith("reserve"):
        failure = "Unknown"
    server.write(command.encode() + b"\r\n")
    server.flush()
    reply = server.readline().decode()
    if not reply.endswith("\n") or not reply.startswith(expected):
        raise OSError(f"the reply is {reply!r}")
    return reply.split()


def perform(server: BufferedRWPair, request: dict[str, Any]) -> object:
    if request["op"] == "push":
        job = str(request["value"])
        ask(server, f"put 0 0 2 {len(job)}\r\n{job}", "INSERTED")
        return None
    reply = ask(server, "reserve-with-timeout 0", "RESERVED", "TIMED_OUT")
    if reply == ["TIMED_OUT"]:
        return None
    body = server.read(int(reply[2]) + 2).decode("latin-1").strip()
    ask(server, f"delete {reply[1]}", "DELETED")
    return int(body) if body.isdecimal() else body


for line in sys.stdin:
    failure = "Refused"
    try:
        server = server or socket.create_connection((sys.argv[1], 11300), 2).makefile("rwb")
        print(json.dumps({"ok": perform(server, json.loads(line))}))
    except OSError as error:
        print(json.dumps({"err": failure, "message": str(error)}))
        server = None
