"""Hands out tasks with mpi4py.futures. The argument names what goes wrong on rank 2, or is "healthy"."""
import os
import sys
import threading

from mpi4py import MPI
from mpi4py.futures import MPICommExecutor

world = MPI.COMM_WORLD


def read_input(path):
    if world.rank == 2:
        with open(path) as control:
            control.read()


def ask_master(_):
    if world.rank == 2:
        world.recv(source=0, tag=7)


def lock_twice(_):
    lock = threading.Lock()
    with lock:
        if world.rank == 2:
            lock.acquire()


def square(number):
    return number * number


def run(executor, mode, path):
    while mode == "healthy":
        sum(executor.map(square, range(20)))
    # The tasks go on until rank 2 has got one.
    while True:
        futures = [executor.submit(globals()[mode], path) for _ in range(world.size)]
        for future in futures:
            future.result()


os.write(1, f"ready {world.rank} {os.getpid()}\n".encode())
with MPICommExecutor(world) as executor:
    if executor:
        run(executor, sys.argv[1], sys.argv[-1])
