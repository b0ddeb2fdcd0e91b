"""Sleeps below a few frames, one of them called from C."""

import os
import time


def größe(seconds):
    os.write(1, b"ready 0 %d\n" % os.getpid())

    time.sleep(seconds)  # sleeps


def step():
    return list(map(größe, [3600]))  # maps


step()  # starts
