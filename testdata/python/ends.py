"""A script that ends in the way of its first argument, while its process stays where the second says."""
import atexit
import ctypes
import signal
import sys
import threading
import traceback

from ready import ready

libc = ctypes.CDLL(None)


def stay():
    signal.pause()


def stay_at(place):
    if place == "thread":
        threading.Thread(target=stay).start()
    elif place == "atexit":
        atexit.register(stay)
    elif place == "finalized":
        ctypes.pythonapi.Py_AtExit(libc.pause)  # as mpi4py has MPI_Finalize called
    elif place == "destructor":
        getattr(libc, "__cxa_atexit")(libc.pause, None, None)


def catch_one():
    try:
        int("caught")
    except ValueError as error:
        traceback.print_exc()
        sys.last_value = error  # as a debugger or a test runner does


class MeshError(Exception):
    pass


def end_by(way):
    if way == "key":
        return {}[4711]  # no such key
    if way == "long":
        raise MeshError("cell " + "9" * 1000 + "\nsecret")
    if way == "library":
        threading.Barrier(2).wait(0)  # times out
    if way == "exit":
        sys.exit(3)
    if way == "exit1":
        sys.exit(1)
    return None


stay_at(sys.argv[2])
catch_one()
if sys.argv[1] == "exit1":
    try:
        int("caught in the outermost frame")
    except ValueError as caught:
        sys.last_value = caught
ready()
end_by(sys.argv[1])
