"""Python ranks that hang by their threads, or by the end of their script. The argument names the way."""
import atexit
import concurrent.futures
import ctypes
import os
import queue
import sys
import threading
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
other = 1 - world.rank
results = queue.Queue()


def ready():
    os.write(1, f"ready {world.rank} {os.getpid()}\n".encode())


def send_later():
    time.sleep(0.02)
    world.send(None, other)


def receive_keeping_gil():
    """Calls through PyDLL keep the GIL, which the thread that would send needs."""
    library = ctypes.PyDLL(MPI.__file__)
    handle = ctypes.c_void_p
    sys.setswitchinterval(30)  # so that this thread gets into its call before the other is given a turn
    ready()
    threading.Thread(target=send_later).start()
    library.MPI_Recv(None, 0, handle(MPI._handleof(MPI.BYTE)), other, 0, handle(MPI._handleof(world)), None)


def sleep_keeping_gil():
    ready()
    if world.rank == 1:
        sys.setswitchinterval(30)
        threading.Thread(target=send_later).start()
        ctypes.PyDLL(None).sleep(3600)
    world.recv(source=other)


def idle_pool():
    pool = concurrent.futures.ThreadPoolExecutor(2)
    list(pool.map(abs, range(4)))
    ready()
    world.recv(source=other)


def empty_queue():
    ready()
    if world.rank == 1:
        results.get()
    world.Barrier()


def exits():
    ready()
    if world.rank == 1:
        sys.exit(2)
    world.Barrier()


def returns():
    ready()
    if world.rank == 0:
        world.Barrier()


def raises_beside_thread():
    threading.Thread(target=results.get).start()
    ready()
    if world.rank == 1:
        raise ValueError("the load is negative")
    world.Barrier()


def raises_before_atexit():
    atexit.register(world.Barrier)
    ready()
    if world.rank == 1:
        raise ValueError("the load is negative")
    world.recv(source=other)


def raises_in_try():
    ready()
    try:
        if world.rank == 1:
            raise ValueError("the load is negative")
        world.recv(source=other)
    finally:
        world.Barrier()


globals()[sys.argv[1]]()
