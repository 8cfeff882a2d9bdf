"""Ideal and its gates. Progress and deps are kept in forms close to the wire's."""

from typing import Any, NamedTuple

from peer.protocol import U64_MAX, Refusal, Request, require

Vector = dict[int, int]


def read_vector(pairs: list[list[int]]) -> Vector:
    vector = {station: count for station, count in pairs}
    require(list(vector) == sorted(vector) and len(vector) == len(pairs))
    require(all(0 < s < 2**32 and 0 < count <= U64_MAX for s, count in vector.items()))
    return vector


def read_address(address: list[int]) -> list[int]:
    generation, station, counter = address
    require(0 < generation <= U64_MAX and 0 < station < 2**32 and 0 < counter <= U64_MAX)
    return address


class Rule:
    """The parts of a gate whose progress is a vector and whose dep is a number."""

    def bottom(self) -> Any:
        return {}

    def read_dep(self, dep: Any) -> Any:
        require(0 <= dep <= U64_MAX)
        return dep

    def read_progress(self, progress: Any) -> Any:
        return read_vector(progress)

    def show(self, progress: Any) -> Any:
        return sorted(progress.items())

    def at_most(self, lower: Any, upper: Any) -> bool:
        return all(count <= upper.get(station, 0) for station, count in lower.items())

    def deliverable(self, progress: Any, sender: int, dep: Any) -> bool:
        raise NotImplementedError

    def stale(self, progress: Any, sender: int, dep: Any) -> bool:
        raise NotImplementedError

    def advance(self, progress: Any, sender: int, dep: Any) -> Any:
        raise NotImplementedError


class Causal(Rule):
    def read_dep(self, dep: Any) -> Vector:
        return read_vector(dep)

    def deliverable(self, progress: Vector, sender: int, dep: Vector) -> bool:
        is_next = dep.get(sender, 0) == progress.get(sender, 0) + 1
        return is_next and all(n <= progress.get(k, 0) for k, n in dep.items() if k != sender)

    def stale(self, progress: Vector, sender: int, dep: Vector) -> bool:
        return dep.get(sender, 0) <= progress.get(sender, 0)

    def advance(self, progress: Vector, sender: int, dep: Vector) -> Vector:
        return progress | {k: max(n, progress.get(k, 0)) for k, n in dep.items()}


class Fifo(Rule):
    def deliverable(self, progress: Vector, sender: int, dep: int) -> bool:
        return dep == progress.get(sender, 0) + 1

    def stale(self, progress: Vector, sender: int, dep: int) -> bool:
        return dep <= progress.get(sender, 0)

    def advance(self, progress: Vector, sender: int, dep: int) -> Vector:
        return progress | {sender: max(dep, progress.get(sender, 0))} if dep else progress


class Quorum(Rule):
    def deliverable(self, progress: Vector, sender: int, dep: int) -> bool:
        return len(progress) >= dep

    def stale(self, progress: Vector, sender: int, dep: int) -> bool:
        return False  # A quorum never goes stale.

    def advance(self, progress: Vector, sender: int, dep: int) -> Vector:
        return progress | {sender: max(1, progress.get(sender, 0))}


class Epoch(Rule):
    def bottom(self) -> None:
        return None

    def read_dep(self, dep: Any) -> Any:
        return read_address(dep)

    def read_progress(self, progress: Any) -> Any:
        return None if progress is None else read_address(progress)

    def show(self, progress: Any) -> Any:
        return progress

    def at_most(self, lower: Any, upper: Any) -> bool:
        if lower is None or upper is None:
            return lower is None
        return bool(lower == upper or lower[0] < upper[0])

    def deliverable(self, progress: Any, sender: int, dep: Any) -> bool:
        return bool(dep == progress)

    def stale(self, progress: Any, sender: int, dep: Any) -> bool:
        return progress is not None and dep != progress and dep[0] <= progress[0]

    def advance(self, progress: Any, sender: int, dep: Any) -> Any:
        return progress


class And(Rule):
    def __init__(self, left: Rule, right: Rule) -> None:
        self.parts = (left, right)

    def bottom(self) -> Any:
        return [{}, {}]

    def read_dep(self, dep: Any) -> Any:
        return [part.read_dep(half) for part, half in zip(self.parts, dep, strict=True)]

    def read_progress(self, progress: Any) -> Any:
        return [read_vector(half) for half in progress]

    def show(self, progress: Any) -> Any:
        return [part.show(half) for part, half in zip(self.parts, progress)]

    def at_most(self, lower: Any, upper: Any) -> bool:
        return all(part.at_most(a, b) for part, a, b in zip(self.parts, lower, upper))

    def deliverable(self, progress: Any, sender: int, dep: Any) -> bool:
        return all(g.deliverable(p, sender, d) for g, p, d in zip(self.parts, progress, dep))

    def stale(self, progress: Any, sender: int, dep: Any) -> bool:
        return any(g.stale(p, sender, d) for g, p, d in zip(self.parts, progress, dep))

    def advance(self, progress: Any, sender: int, dep: Any) -> Any:
        return [g.advance(p, sender, d) for g, p, d in zip(self.parts, progress, dep)]


class Event(NamedTuple):
    order: tuple[int, ...]
    sender: int
    dep: Any
    id: int


class Gate:
    def __init__(self, reset: Request) -> None:
        plain = {"causal": Causal(), "fifo": Fifo(), "quorum": Quorum()}
        kind = reset["gate"]
        self.rule: Rule
        if isinstance(kind, list):
            self.rule = And(plain[kind[0]], plain[kind[1]])
        else:
            self.rule = Epoch() if kind == "epoch" else plain[kind]
        self.progress = self.rule.bottom()
        self.held: list[Event] = []
        self.arrivals = 0

    def _read_event(self, request: Request) -> Event:
        physical, logical, tag, station = request["stamp"]
        require(physical <= U64_MAX and logical < 2**16 and tag < 2**16 and 0 < station < 2**32)
        self.arrivals += 1
        order = (physical, logical, tag, station, self.arrivals)
        return Event(order, station, self.rule.read_dep(request["dep"]), request["id"])

    def _is_stale(self, event: Event) -> bool:
        return self.rule.stale(self.progress, event.sender, event.dep)

    def _is_ready(self, event: Event) -> bool:
        return self.rule.deliverable(self.progress, event.sender, event.dep)

    def _frontier(self) -> list[Event]:
        return sorted(filter(self._is_ready, self.held), key=lambda event: event.order)

    def _move_to(self, progress: Any) -> None:
        self.progress = progress
        self.held = [event for event in self.held if not self._is_stale(event)]

    def insert(self, request: Request) -> None:
        newcomer = self._read_event(request)
        if not self._is_stale(newcomer):
            self.held.append(newcomer)

    def try_insert(self, request: Request) -> None:
        event, capacity = self._read_event(request), request["capacity"]
        require(capacity >= 1)
        if self._is_stale(event):
            return
        if len(self.held) >= capacity:
            raise Refusal("AtCapacity", id=event.id, capacity=capacity)
        self.held.append(event)

    def pop(self, request: Request) -> int | None:
        frontier = self._frontier()
        if not frontier:
            return None
        first = frontier[0]
        self.held.remove(first)
        self._move_to(self.rule.advance(self.progress, first.sender, first.dep))
        return first.id

    def state(self, request: Request) -> object:
        return {
            "pending_len": len(self.held),
            "frontier": [event.id for event in self._frontier()],
            "progress": self.rule.show(self.progress),
        }

    def adopt_epoch(self, request: Request) -> None:
        require(isinstance(self.rule, Epoch))
        address = read_address(request["address"])
        if self.progress is None or address[0] > self.progress[0]:
            self._move_to(address)
        elif address != self.progress:
            raise Refusal("EpochConflict")

    def check_laws(self, request: Request) -> None:
        rule, sender = self.rule, request["sender"]
        lower, upper = rule.read_progress(request["lower"]), rule.read_progress(request["upper"])
        dep = rule.read_dep(request["dep"])
        if not rule.at_most(lower, upper):
            descends = rule.at_most(upper, lower)
            raise Refusal("ProgressDescends" if descends else "ProgressIncomparable")
        ends = (("Lower", lower), ("Upper", upper))
        for at, progress in ends:
            if not rule.at_most(progress, rule.advance(progress, sender, dep)):
                raise Refusal("AdvanceNotMonotone", at=at)
        for at, progress in ends:
            if rule.deliverable(progress, sender, dep) and rule.stale(progress, sender, dep):
                raise Refusal("DeliverableAndStale", at=at)
        if rule.stale(lower, sender, dep) and not rule.stale(upper, sender, dep):
            raise Refusal("StaleNotTerminal")
        waits = not rule.deliverable(upper, sender, dep) and not rule.stale(upper, sender, dep)
        if rule.deliverable(lower, sender, dep) and waits:
            raise Refusal("StableNotUpClosed")
