"""Ways to keep the GIL from a thread that needs it. The argument names one. PyDLL keeps it in calls."""
import ctypes
import sys
import threading

from ready import ready

keeping = ctypes.PyDLL(None)
releasing = ctypes.CDLL(None)


def want_gil():
    while True:
        releasing.usleep(1000)  # wants


def start(function):
    threading.Thread(target=function, daemon=True).start()


def join():
    thread = ctypes.c_ulong()
    routine = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: want_gil())
    releasing.pthread_create(ctypes.byref(thread), None, routine, None)
    ready()
    keeping.pthread_join(thread, None)  # joins


def mutex():
    """One thread has the mutex and wants the GIL, and the other has the GIL and wants the mutex."""
    lock = ctypes.create_string_buffer(64)
    locked = threading.Event()

    def lock_then_want_gil():
        releasing.pthread_mutex_lock(lock)
        locked.set()
        want_gil()

    start(lock_then_want_gil)
    locked.wait()
    ready()
    keeping.pthread_mutex_lock(lock)  # locks


def sleep():
    start(want_gil)
    ready()
    keeping.sleep(3600)  # sleeps


def compute():
    start(want_gil)
    ready()
    sum(range(10**15))  # computes


def share():
    """Healthy: three threads take turns."""
    def count():
        while True:
            sum(range(1000))

    start(count)
    start(count)
    ready()
    count()


def subinterpreter():
    """The computation, under a GIL of its own where Python has such."""
    try:
        import _interpreters as interpreters
    except ImportError:
        import _xxsubinterpreters as interpreters
    # No ctypes can be had there, but a long call of a built-in function keeps the GIL too.
    interpreters.run_string(interpreters.create(), """if True:
        import os, threading, time
        def want_gil():
            while True:
                time.sleep(0.001)
        threading.Thread(target=want_gil).start()
        os.write(1, f"ready 0 {os.getpid()}\\n".encode())
        sum(range(10**15))
    """)


globals()[sys.argv[1]]()
