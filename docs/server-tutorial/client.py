"""Passes derail's requests on to the node `store`, and its replies back."""

import json
import socket
import sys


def ask(command: str) -> str:
    with socket.create_connection(("store", 7000), timeout=1) as server:
        server.sendall(command.encode() + b"\n")
        reply = server.makefile().readline()
    if not reply.endswith("\n"):
        raise OSError("the connection was closed")
    return reply.strip()


for line in sys.stdin:
    request = json.loads(line)
    try:
        reply = ask(f"{request['op']} {request['key']} {request.get('value', '')}".strip())
        print(json.dumps({"ok": int(reply) if reply.isdigit() else None}))
    except OSError as error:
        print(json.dumps({"err": str(error)}))
