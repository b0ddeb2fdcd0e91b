"""The ranks make a collective call on objects. The rank in argv[2] does what argv[1] says instead."""
import os
import sys
import time

from mpi4py import MPI

instead = sys.argv[1]
odd_rank = int(sys.argv[2])
world = MPI.COMM_WORLD
world.allreduce(1)
os.write(1, f"ready {world.rank} {os.getpid()}\n".encode())
if world.rank != odd_rank:
    world.allreduce(1)
elif instead == "receive":
    world.recv(source=0)
elif instead == "gather":
    world.allgather(1)
else:
    time.sleep(3600)
