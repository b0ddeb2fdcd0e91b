"""A pool of mpi4py.futures whose workers are spawned. pool.py sleeps|stuck|idle"""
import os
import sys
import time

from mpi4py import MPI
from mpi4py.futures import MPIPoolExecutor


def task(mode):
    if mode == "sleeps":
        time.sleep(3600)
    if mode == "stuck":
        MPI.COMM_WORLD.recv(source=MPI.ANY_SOURCE, tag=5)


if __name__ == "__main__":
    with MPIPoolExecutor(max_workers=2) as pool:
        pool.submit(task, "none").result()
        future = pool.submit(task, sys.argv[1])
        print("ready 0", os.getpid(), flush=True)
        future.result()
        time.sleep(3600)
