"""Rank 0 polls for rank 1, which polls for rank 2, which is held up outside MPI.

Rank 3 is at other work, and ranks 0 and 1 have a receive from it posted that they do not test.
The arguments are the way to poll, and the seconds to sleep between two tests, if any.
"""
import os
import sys
import threading
import time

from mpi4py import MPI

TAG = 7
BYSTANDER = 3
world = MPI.COMM_WORLD
rank = world.Get_rank()
chain = world.Split(rank == BYSTANDER)
way = sys.argv[1]
pause = float(sys.argv[2])


def give_way():
    if pause:
        time.sleep(pause)


def test():
    request = world.irecv(source=rank + 1, tag=TAG)
    while not request.test()[0]:
        give_way()


def testall():
    requests = [world.issend(None, rank + 1, TAG), MPI.REQUEST_NULL]
    while not MPI.Request.Testall(requests):
        give_way()


def iprobe():
    while not world.iprobe(source=(rank + 1) % 4, tag=TAG):
        give_way()


def ibarrier():
    request = chain.Ibarrier()
    while not request.Test():
        give_way()


class Backoff:
    def __init__(self):
        self.seconds = 0.0

    def sleep(self):
        time.sleep(self.seconds)
        self.seconds = min(pause, max(1e-6, self.seconds * 2))


def aliases():
    """As mpi4py.futures does it."""
    comm_iprobe = chain.iprobe
    backoff = Backoff()

    def has_message():
        source = MPI.ANY_SOURCE
        return comm_iprobe(source, TAG)

    while not has_message():
        backoff.sleep()


class Mailbox:
    def __init__(self):
        self.requests = [world.irecv(source=rank + 1, tag=TAG)]
        self.closed = threading.Event()

    def is_full(self):
        return all(request.Test() for request in self.requests)


def members():
    mailbox = Mailbox()
    untested.Cancel()
    while not mailbox.is_full():
        mailbox.closed.wait(pause)


def thread():
    poller = threading.Thread(target=iprobe)
    poller.start()
    poller.join()


untested = world.irecv(source=BYSTANDER, tag=0)
os.write(1, f"ready {rank} {os.getpid()}\n".encode())
if rank >= 2:
    time.sleep(3600)
globals()[way]()
