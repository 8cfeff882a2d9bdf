"""Serves the `log` workload from a JetStream stream. Usage: jetstream_client.py HOST REPLICAS

Debian has no NATS library for Python, so this speaks the protocol itself.
"""

import json
import os
import socket
import sys
from binascii import a2b_base64
from typing import Any

NO_MESSAGE_FOUND = 10037


class Stream:
    def __init__(self, host: str, replicas: int) -> None:
        self.server = socket.create_connection((host, 4222), 2).makefile("rwb")
        self.inbox = "_INBOX." + os.urandom(8).hex()
        self.send(f'CONNECT {{"verbose":false}}\r\nSUB {self.inbox} 1')
        self.ask("$JS.API.STREAM.CREATE.events", {"name": "events", "num_replicas": replicas})

    def send(self, text: str) -> None:
        self.server.write(text.encode() + b"\r\n")
        self.server.flush()

    def ask(self, subject: str, body: object) -> Any:
        """After an error the stream must not be used again, since a late reply may still come."""
        text = json.dumps(body)
        self.send(f"PUB {subject} {self.inbox} {len(text)}\r\n{text}")
        while not (line := self.server.readline()).startswith(b"MSG"):
            if not line:
                raise OSError("the server closed the connection")
            if line.startswith(b"PING"):
                self.send("PONG")
        reply = json.loads(self.server.readline())
        if "error" in reply and reply["error"].get("err_code") != NO_MESSAGE_FOUND:
            raise OSError(reply["error"]["description"])
        return reply

    def perform(self, request: dict[str, Any]) -> object:
        if request["op"] == "append":
            self.ask("events", request["value"])
            return None
        page: list[object] = []
        cursor = request["after"] or 0
        while len(page) < request["limit"]:
            wanted = {"seq": cursor + 1, "next_by_subj": "events"}
            if not (message := self.ask("$JS.API.STREAM.MSG.GET.events", wanted).get("message")):
                break
            cursor = message["seq"]
            page.append({"cursor": cursor, "value": int(a2b_base64(message["data"]))})
        return page


stream = None
for line in sys.stdin:
    try:
        stream = stream or Stream(sys.argv[1], int(sys.argv[2]))
        print(json.dumps({"ok": stream.perform(json.loads(line))}))
    except (OSError, json.JSONDecodeError) as error:
        print(json.dumps({"err": "Unknown" if stream else "Refused", "message": str(error)}))
        stream = None
