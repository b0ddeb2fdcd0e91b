"""Rank 1 skips a reduction."""

import os
from array import array

from mpi4py import MPI


def größe(comm):
    return comm.recv(source=0, tag=7)  # strays


def step(comm):
    os.write(1, b"ready %d %d\n" % (comm.rank, os.getpid()))
    total = array("i", [0])
    if comm.rank == 1:
        return list(map(größe, [comm]))
    comm.Allreduce(array("i", [1]), total)  # reduces
    return total


step(MPI.COMM_WORLD)
