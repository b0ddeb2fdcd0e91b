"""Rank 1 answers with the wrong tag, and goes on to a barrier."""

import os

from mpi4py import MPI

comm = MPI.COMM_WORLD
print(f"ready {comm.rank} {os.getpid()}\n", end="", flush=True)
if comm.rank == 0:
    comm.recv(source=1, tag=2)
else:
    comm.send("result", dest=0, tag=1)
comm.barrier()
