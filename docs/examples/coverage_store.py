"""A coverage store that speaks derail's wire protocol."""

import json
import sys
from typing import Any

Range = tuple[int, int]

store: dict[tuple[str, str, int], list[Range]] = {}


def merge(ranges: list[Range]) -> list[Range]:
    merged: list[Range] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        elif start < end:
            merged.append((start, end))
    return merged


def gaps(ranges: list[Range], up_to: int) -> list[Range]:
    starts = [0] + [end for _, end in ranges]
    ends = [min(start, up_to) for start, _ in ranges] + [up_to]
    return [(start, end) for start, end in zip(starts, ends) if start < end]


def answer(request: dict[str, Any]) -> dict[str, Any]:
    if request["op"] == "reset":
        store.clear()
        return {"ok": None}
    key = (request["sink"], request["topic"], request["partition"])
    ranges = store.get(key, [])
    if request["op"] == "covered":
        return {"ok": ranges}
    if request["op"] == "gaps":
        return {"ok": gaps(ranges, request["up_to"])}
    if not 0 <= request["start"] <= request["end"]:
        return {"err": "InvalidSpan"}
    store[key] = merge([*ranges, (request["start"], request["end"])])
    return {"ok": None}


for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
