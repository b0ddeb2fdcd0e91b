"""Rank 1 computes, and tests now and then for a message of rank 0, which waits for it. Rank 1 is to blame."""
import os

from mpi4py import MPI

world = MPI.COMM_WORLD
rank = world.Get_rank()
os.write(1, f"ready {rank} {os.getpid()}\n".encode())
if rank == 0:
    world.recv(source=1)
total = 0.0
while not world.iprobe(source=0):
    for i in range(200):
        total = total * 0.5 + i
