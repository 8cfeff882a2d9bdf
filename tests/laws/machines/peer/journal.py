"""The durable broker's journal, as lists of records."""

from typing import NamedTuple

from peer.envelope import Event
from peer.protocol import Refusal, Request, require

SETTINGS = ("segment_bytes", "segment_s", "keep_s", "keep_bytes")


class Record(NamedTuple):
    seq: int
    second: int
    event: Event | None
    revokes: int | None


def whole_seconds(ms: int) -> int:
    return ms // 1000


class Journal:
    def __init__(self) -> None:
        self.segments: list[list[Record]] = []
        self.config: Request = {}
        self.has_active = False

    def open(self, config: Request, torn: bool) -> None:
        """A torn tail is cut off, so it leaves no trace."""
        require(config.get("segment_bytes", 0) <= 1 and config.get("keep_bytes", 0) <= 1)
        if any(config.get(setting) == 0 for setting in SETTINGS):
            raise Refusal("InvalidConfig")
        self.config, self.has_active = config, False

    def first(self) -> int:
        return self.segments[0][0].seq if self.segments else 1

    def last(self) -> int:
        return self.segments[-1][-1].seq if self.segments else 0

    def _is_full(self, second: int) -> bool:
        age = second - self.segments[-1][0].second
        return "segment_bytes" in self.config or age >= self.config.get("segment_s", 600)

    def append(self, now: int, event: Event | None, revokes: int | None = None) -> int:
        record = Record(self.last() + 1, whole_seconds(now), event, revokes)
        if not self.has_active or self._is_full(record.second):
            self.segments.append([])
        self.segments[-1].append(record)
        self.has_active = True
        return record.seq

    def _outlived(self, segment: list[Record], now: int) -> bool:
        idle = whole_seconds(now) - segment[-1].second
        return "keep_s" in self.config and idle > self.config["keep_s"]

    def prune(self, now: int) -> int:
        before = len(self.segments)
        while len(self.segments) > 1 and self._outlived(self.segments[0], now):
            del self.segments[0]
        while len(self.segments) > 1 and "keep_bytes" in self.config:
            self.segments.pop(0)
        return before - len(self.segments)

    def events(self) -> list[tuple[int, Event]]:
        records = [record for segment in self.segments for record in segment]
        revoked = {record.revokes for record in records}
        return [(r.seq, r.event) for r in records if r.event and r.seq not in revoked]

    def replay(self, after: int, type: str) -> list[tuple[int, Event]]:
        if after < self.first() - 1:
            raise Refusal("CursorExpired", type=type, oldest=str(self.first() - 1))
        return [(seq, event) for seq, event in self.events() if seq > after]
