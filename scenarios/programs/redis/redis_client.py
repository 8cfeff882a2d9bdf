"""Serves the `log` workload from a redis stream. Usage: redis_client.py HOST"""

import json
import sys
from typing import Any

import redis  # type: ignore[import]

server = redis.Redis(sys.argv[1], socket_timeout=2, decode_responses=True)


def perform(request: dict[str, Any]) -> object:
    if request["op"] == "append":
        server.xadd("events", {"value": request["value"]})
        return None
    start = "(" + request["after"] if request["after"] else "-"
    entries = server.xrange("events", start, count=request["limit"])
    return [{"cursor": cursor, "value": int(fields["value"])} for cursor, fields in entries]


for line in sys.stdin:
    try:
        print(json.dumps({"ok": perform(json.loads(line))}))
    except redis.RedisError as error:
        print(json.dumps({"err": type(error).__name__, "message": str(error)}))
