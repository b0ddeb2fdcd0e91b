"""Simple variables, in a function that sleeps."""

import os
import time

step = 7
settings = {"name": "heat", 3: [1.0, None]}


class Opaque:
    pass


class complex:
    pass


def solve(count, *rest, label="it's"):
    step = -(2**70)
    ratio = 2.0
    flags = (True, False)
    wide = "größe ✓"
    empty = ""
    raw = b"a\0"
    many = list(range(100))
    thing = Opaque()
    impostor = complex()

    def sleep():
        print("ready 0", os.getpid(), flush=True)
        time.sleep(1000 + count)

    sleep()
    later = 1
    return step, ratio, flags, wide, empty, raw, many, thing, impostor, later


solve(3, 4.5)
