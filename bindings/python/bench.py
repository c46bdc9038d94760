"""Measures the Python package. `scripts/bench sdk` runs this, and `docs/speed.md` gives the method."""

import statistics
import threading
import time
from collections.abc import Callable
from pathlib import Path

import bashkit

from tellin import Sandbox

ROUNDS = 9
BUSY = "for ((i = 0; i < 2000000; i++)); do ((total += i)); done"


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    started = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - started) / repeats


def resident_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) * 1024 / 1e6


def used() -> Sandbox:
    box = Sandbox()
    assert box.run("echo hi").stdout == "hi\n"
    return box


def peer() -> None:
    assert bashkit.Bash().execute_sync("echo hi").stdout == "hi\n"


def in_threads(count: int) -> None:
    threads = [threading.Thread(target=Sandbox().run, args=[BUSY]) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def main() -> None:
    before = resident_megabytes()
    live = [used() for _ in range(10_000)]
    print(f"{len(live):,} live sandboxes: {resident_megabytes() - before:.0f} MB")

    sizes = []
    for _ in range(10):
        seconds(lambda: live[0].run("echo $RANDOM > file; cat file | wc -c"), 100_000)
        sizes.append(resident_megabytes())
    print(f"a million calls: {sizes[0]:.1f} MB after 100,000, and {sizes[-1]:.1f} MB at the end")

    rounds = [(seconds(peer, 500), seconds(used, 500)) for _ in range(ROUNDS)]
    theirs, ours = (statistics.median(times) * 1e6 for times in zip(*rounds, strict=True))
    print(f"a new sandbox and `echo hi`: bashkit {theirs:.0f} µs, tellin {ours:.0f} µs, {theirs / ours:.1f}x")

    gains = [2 * seconds(lambda: in_threads(1)) / seconds(lambda: in_threads(2)) for _ in range(ROUNDS)]
    print(f"two threads: {statistics.median(gains):.2f}x the throughput of one")


if __name__ == "__main__":
    main()
