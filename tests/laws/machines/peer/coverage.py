"""CoverageStore."""

from peer.protocol import Refusal, Request, require

Range = tuple[int, int]


def key_of(request: Request) -> object:
    sink, topic, partition = request["sink"], request["topic"], request["partition"]
    require(-(2**31) <= partition < 2**31)
    return (sink, topic, partition)


def offset(value: int) -> int:
    require(-(2**63) <= value < 2**63)
    return value


class Coverage:
    def __init__(self, reset: Request) -> None:
        self.ranges: dict[object, list[Range]] = {}

    def record(self, request: Request) -> None:
        start, end = offset(request["start"]), offset(request["end"])
        if start < 0 or start > end:
            raise Refusal("InvalidSpan")
        if start == end:
            return
        apart = []
        for low, high in self.covered(request):
            if high < start or low > end:
                apart.append((low, high))
            else:
                start, end = min(start, low), max(end, high)
        self.ranges[key_of(request)] = sorted([*apart, (start, end)])

    def covered(self, request: Request) -> list[Range]:
        return self.ranges.get(key_of(request), [])

    def gaps(self, request: Request) -> list[Range]:
        up_to = offset(request["up_to"])
        gaps = []
        reached = 0
        for first, last in self.covered(request):
            if first >= up_to:
                break
            if first > reached:
                gaps.append((reached, first))
            reached = last
        if reached < up_to:
            gaps.append((reached, up_to))
        return gaps
