"""How a script tells the test that it has started."""
import os


def ready(rank=0):
    os.write(1, f"ready {rank} {os.getpid()}\n".encode())
