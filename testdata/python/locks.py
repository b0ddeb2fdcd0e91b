"""Ways to wait on Python's locks. The argument names one."""
import concurrent.futures
import ctypes
import importlib
import multiprocessing
import pathlib
import queue
import signal
import sys
import tempfile
import threading

from ready import ready

mesh = threading.Lock()
field = threading.Lock()
outer = threading.RLock()
inner = threading.RLock()
stop = threading.Event()
changed = threading.Condition()
slots = threading.Semaphore(0)
meeting = threading.Barrier(2)
never_full = threading.Barrier(3)
jobs = queue.Queue()
results = queue.SimpleQueue()


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    return thread


def take_both(first, second):
    with first:
        meeting.wait()
        with second:  # takes the second
            pass


def cross(first, second):
    start(take_both, second, first)
    ready()
    take_both(first, second)


def lock_order():
    cross(mesh, field)


def rlock_order():
    """An RLock has an owner, so a free thread changes nothing."""
    start(signal.pause)
    cross(outer, inner)


def lock_order_beside_free_thread():
    """Any thread may release a Lock."""
    start(signal.pause)
    cross(mesh, field)


def await_change():
    with changed:
        changed.wait()


def everything():
    """Each thread waits in another way, and nobody is left to act."""
    pool = concurrent.futures.ThreadPoolExecutor(1)
    pool.submit(int).result()
    start(await_change)
    start(lambda: stop.wait())
    start(lambda: slots.acquire())
    start(lambda: never_full.wait())
    start(lambda: jobs.get())
    start(lambda: results.get())
    ready()
    concurrent.futures.Future().result()


def join():
    start(signal.pause)
    with outer:
        thread = start(outer.acquire)
        ready()
        thread.join()  # joins


def shutdown():
    """The script ends, and a thread that is no daemon waits for work."""
    start(jobs.get)
    ready()


def imports():
    """A module joins a thread that imports the same module."""
    folder = tempfile.mkdtemp(dir=".")
    pathlib.Path(folder, "circular.py").write_text(
        "import threading\n"
        "thread = threading.Thread(target=__import__, args=['circular'])\n"
        "thread.start()\n"
        "thread.join()\n")
    sys.path.append(folder)
    ready()
    importlib.import_module("circular")


def timed():
    start(jobs.get)
    ready()
    stop.wait(3600)


def alarm():
    signal.signal(signal.SIGALRM, lambda *_: stop.set())
    signal.alarm(3600)
    ready()
    stop.wait()


def interrupt():
    signal.signal(signal.SIGINT, lambda *_: stop.set())
    ready()
    stop.wait()


def handler_for_other_thread():
    """Only the main thread runs a handler, and it waits in C."""
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    thread = ctypes.c_ulong()
    routine = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: stop.wait())
    libc = ctypes.CDLL(None)
    libc.pthread_create(ctypes.byref(thread), None, routine, None)
    ready()
    libc.pthread_join(thread, None)


def shared():
    semaphore = multiprocessing.get_context("fork").Semaphore(0)
    ready()
    semaphore.acquire()


def idle_pool():
    """Healthy: the main thread computes."""
    pool = concurrent.futures.ThreadPoolExecutor(2)
    pool.submit(int).result()
    ready()
    while True:
        sum(range(1000))


globals()[sys.argv[1]]()
