"""Rank 1 crashes in C. faulthandler passes the signal on to Open MPI, which waits for a debugger."""

import ctypes
import faulthandler
import os

from mpi4py import MPI

faulthandler.enable()
world = MPI.COMM_WORLD
os.write(1, f"ready {world.rank} {os.getpid()}\n".encode())
if world.rank == 1:
    ctypes.string_at(16)
world.Barrier()
