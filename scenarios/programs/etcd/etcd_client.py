"""Serves the `kv` workload from etcd. Usage: etcd_client.py HOST linearizable|serializable

It compacts the history after each delete, and adds a law of its own about revisions.
"""

import json
import os
import sys
from base64 import b64decode, b64encode
from http.client import HTTPConnection, HTTPException
from typing import Any

server = HTTPConnection(sys.argv[1], 2379, timeout=2)
serializable = sys.argv[2] == "serializable"
latest_revision = 0


def check_revision(revision: int, least: int) -> None:
    law = {"message": "the revision never falls", "assert_type": "always", "hit": True,
           "must_hit": True, "condition": revision >= least,
           "details": {"least": least, "actual": revision}}
    with open(os.environ["ANTITHESIS_SDK_LOCAL_OUTPUT"], "a") as laws:
        print(json.dumps({"antithesis_assert": law}), file=laws)


def ask(method: str, **body: object) -> Any:
    global latest_revision
    server.request("POST", "/v3/kv/" + method, json.dumps(body).encode())
    response = server.getresponse()
    text = response.read().decode()
    if response.status != 200:
        raise HTTPException(text)
    reply = json.loads(text)
    if not body.get("serializable"):
        least = latest_revision + 1 if method == "put" else latest_revision
        latest_revision = int(reply["header"]["revision"])
        check_revision(latest_revision, least)
    return reply


def encoded(value: object) -> str:
    return b64encode(str(value).encode()).decode()


def perform(request: dict[str, Any]) -> object:
    key = encoded(request["key"])
    match request["op"]:
        case "put":
            ask("put", key=key, value=encoded(request["value"]))
        case "delete":
            if ask("deleterange", key=key).get("deleted"):
                ask("compaction", revision=latest_revision)
        case "get":
            found = ask("range", key=key, serializable=serializable).get("kvs")
            return int(b64decode(found[0]["value"])) if found else None
        case "cas":
            test = ({"target": "VALUE", "value": encoded(request["from"])} if request["from"]
                    else {"target": "VERSION", "version": "0"})
            put = {"request_put": {"key": key, "value": encoded(request["to"])}}
            return ask("txn", compare=[{"key": key} | test], success=[put]).get("succeeded", False)
    return None


for line in sys.stdin:
    failure = "Refused"
    try:
        if not server.sock:
            server.connect()
        failure = "Unknown"
        print(json.dumps({"ok": perform(json.loads(line))}))
    except (OSError, HTTPException) as error:
        print(json.dumps({"err": failure, "message": str(error)}))
        server.close()
