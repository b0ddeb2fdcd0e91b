"""Rank 1 waits for a child in the way that the first argument names. The second is a FIFO."""
import multiprocessing
import os
import subprocess
import sys

from mpi4py import MPI

MUCH_OUTPUT = ["head", "-c", "1000000", "/dev/zero"]


def wait_with_timeout():
    child = subprocess.Popen(MUCH_OUTPUT, stdout=subprocess.PIPE)
    child.wait(timeout=3600)


def communicate():
    subprocess.run(["cat", sys.argv[2]], capture_output=True, check=True)


def load(path):
    with open(path) as source:
        return source.read()


def process():
    child = multiprocessing.Process(target=load, args=[sys.argv[2]])
    child.start()
    child.join()


def pool():
    with multiprocessing.Pool(3) as workers:
        workers.map(load, ["/dev/null", sys.argv[2], "/dev/null"])


def join_before_get():
    results = multiprocessing.Queue()
    child = multiprocessing.Process(target=results.put, args=[bytes(1000000)])
    child.start()
    child.join()
    results.get()


world = MPI.COMM_WORLD
os.write(1, f"ready {world.rank} {os.getpid()}\n".encode())
if world.rank == 1:
    globals()[sys.argv[1]]()
world.Barrier()
