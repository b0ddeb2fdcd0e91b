"""Writes a file with parallel h5py. The argument names the mistake that rank 1 makes, or is "healthy"."""
import os
import sys

import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD


def ready():
    os.write(1, f"ready {world.rank} {os.getpid()}\n".encode())


def open_file():
    return h5py.File("state.h5", "w", driver="mpio", comm=world)  # opens


def open_alone():
    ready()
    if world.rank == 1:
        open_file()
    world.Barrier()


def create_alone():
    file = open_file()
    ready()
    if world.rank == 1:
        file.create_dataset("extra", (100,), chunks=(10,), compression="gzip")  # creates alone
    world.Barrier()


def close_alone():
    file = open_file()
    ready()
    if world.rank == 1:
        file.close()  # closes alone
    world.Barrier()


def skip_write():
    file = open_file()
    dataset = file.create_dataset("field", (world.size,))
    ready()
    if world.rank != 1:
        with dataset.collective:
            dataset[world.rank] = 1.0  # writes together
    world.Barrier()


def raise_in_with():
    with open_file() as file:  # leaves the block
        ready()
        if world.rank == 1:
            file["missing"]
        world.Barrier()


def read_fifo():
    with open_file() as file:  # closes together
        ready()
        if world.rank == 1:
            file.attrs["mesh"] = numpy.loadtxt(os.environ["FIFO"])  # loads


def healthy():
    ready()
    while True:
        with open_file() as file:
            dataset = file.create_dataset("field", (world.size, 1000))
            with dataset.collective:
                dataset[world.rank] = numpy.arange(1000)


globals()[sys.argv[1]]()
