"""Random programs that must end, and that look deadlocked while one thread is held.

Usage: legal.py SEED STALLS [mpi]. Each stall is a nest of fragments around a hold, which a byte on
standard input ends. A fragment runs its slot in some thread, while others wait for that. With 0 stalls
nothing is held, and it runs on.
"""
import concurrent.futures
import ctypes
import fcntl
import importlib.abc
import importlib.util
import itertools
import multiprocessing
import os
import queue
import random
import select
import signal
import sys
import threading

from ready import ready

keeping = ctypes.PyDLL(None)  # its calls keep the GIL
releasing = ctypes.CDLL(None)
numbers = itertools.count(1)
world = None


def beside(other, own):
    """Runs one function in a new thread, and one in this."""
    thread = threading.Thread(target=other)
    thread.start()
    own()
    thread.join()


def after(slot, signal_it):
    def run():
        slot()
        signal_it()
    return run


def held_lock(slot, kind):
    lock = kind()
    taken = threading.Event()

    def own():
        with lock:
            taken.set()
            slot()

    def other():
        taken.wait()
        with lock:
            pass

    beside(own, other)


def lock(slot):
    held_lock(slot, threading.Lock)


def reentrant_lock(slot):
    held_lock(slot, threading.RLock)


def lock_released_by_another(slot):
    """The thread waits for a lock that it has taken itself."""
    lock = threading.Lock()
    with lock:
        beside(after(slot, lock.release), lock.acquire)


def crossed_locks(slot):
    """Two threads are in a cycle that a third breaks."""
    first, second = threading.Lock(), threading.Lock()
    both_taken = threading.Barrier(3)

    def take_first_then_second():
        first.acquire()
        both_taken.wait()
        with second:
            pass

    def take_second_then_first():
        with second:
            both_taken.wait()
            with first:
                pass

    def break_cycle():
        both_taken.wait()
        slot()
        first.release()

    beside(break_cycle, lambda: beside(take_first_then_second, take_second_then_first))


def condition(slot):
    changed = threading.Condition()
    done = []

    def notify():
        with changed:
            done.append(True)
            changed.notify()

    with changed:
        beside(after(slot, notify), lambda: changed.wait_for(lambda: done))


def event(slot):
    done = threading.Event()
    beside(after(slot, done.set), done.wait)


def semaphore(slot):
    done = threading.Semaphore(0)
    beside(after(slot, done.release), done.acquire)


def shared_semaphore(slot):
    done = multiprocessing.get_context("fork").Semaphore(0)
    beside(after(slot, done.release), done.acquire)


def barrier(slot):
    meeting = threading.Barrier(2)
    beside(meeting.wait, after(slot, meeting.wait))


def full_queue(slot):
    items = queue.Queue(1)
    items.put(0)
    beside(after(slot, items.get), lambda: items.put(1))


def simple_queue(slot):
    items = queue.SimpleQueue()
    beside(items.get, after(slot, lambda: items.put(0)))


def pool(slot):
    with concurrent.futures.ThreadPoolExecutor(2) as executor:
        slow = executor.submit(slot)
        executor.submit(slow.result).result()


def slow_import(slot):
    name = f"module_{next(numbers)}"
    started = threading.Event()

    class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
        def find_spec(self, wanted, *_):
            return importlib.util.spec_from_loader(name, self) if wanted == name else None

        def exec_module(self, _):
            started.set()
            slot()

    sys.meta_path.append(Finder())
    beside(after(started.wait, lambda: __import__(name)), lambda: __import__(name))
    sys.meta_path.pop()


def native_thread(slot):
    """A thread of C's takes the GIL, and is joined without it."""
    thread = ctypes.c_ulong()
    routine = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: slot())
    releasing.pthread_create(ctypes.byref(thread), None, routine, None)
    releasing.pthread_join(thread, None)


def mutex_then_gil(slot):
    """A thread has a mutex and keeps asking for the GIL, and another waits for the mutex without the GIL."""
    mutex = ctypes.create_string_buffer(64)
    locked, done = threading.Event(), threading.Event()

    def own():
        releasing.pthread_mutex_lock(mutex)
        locked.set()
        while not done.is_set():
            releasing.usleep(100)
        releasing.pthread_mutex_unlock(mutex)

    def want():
        locked.wait()
        releasing.pthread_mutex_lock(mutex)

    beside(after(slot, done.set), lambda: beside(own, want))


def round_trip(slot):
    """Both ranks receive, until another thread sends."""
    tag = next(numbers) % 30000 + 1
    beside(after(slot, lambda: world.send(None, 1, tag)), lambda: world.recv(source=1, tag=tag))


def announce(stall):
    os.write(1, f"stall {stall} holds\n".encode())


def read_without_gil(stall):
    announce(stall)
    os.read(0, 1)


def read_with_gil(stall):
    announce(stall)
    keeping.read(0, ctypes.create_string_buffer(1), 1)


def try_with_time_limit(stall):
    announce(stall)
    while not select.select([0], [], [], 0)[0]:
        threading.Event().wait(0.2)
    os.read(0, 1)


def await_handler(stall, nest):
    """Every thread sleeps without a time limit. The input raises a signal, whose handler ends that."""
    done = threading.Event()
    flags = fcntl.fcntl(0, fcntl.F_GETFL)
    signal.signal(signal.SIGIO, lambda *_: done.set())
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, flags | os.O_ASYNC)
    beside(lambda: nest(after(lambda: announce(stall), done.wait)), lambda: None)
    os.read(0, 1)
    fcntl.fcntl(0, fcntl.F_SETFL, flags)
    signal.signal(signal.SIGIO, signal.SIG_IGN)


def run_nested(fragments, innermost):
    if fragments:
        fragments[0](lambda: run_nested(fragments[1:], innermost))
    else:
        innermost()


def run_stall(stall, chance, fragments):
    chosen = chance.choices(fragments, k=3)
    hold = chance.choice([read_without_gil, read_with_gil, read_with_gil, try_with_time_limit, await_handler])
    os.write(1, f"{[fragment.__name__ for fragment in chosen]} around {hold.__name__}\n".encode())
    if hold is await_handler:
        await_handler(stall, lambda innermost: run_nested(chosen, innermost))
    else:
        run_nested(chosen, lambda: hold(stall))


def echo(mpi):
    status = mpi.Status()
    while world.recv(source=0, status=status) != "end":
        world.send(None, 0, status.tag)


def lead(chance, stalls):
    fragments = [
        lock, reentrant_lock, lock_released_by_another, crossed_locks, condition, event, semaphore,
        shared_semaphore, barrier, full_queue, simple_queue, pool, slow_import, native_thread, mutex_then_gil,
    ]
    if world:
        fragments += 4 * [round_trip]
    while stalls == 0:
        run_nested(chance.choices(fragments, k=3), lambda: sum(range(10000)))
    for stall in range(stalls):
        run_stall(stall, chance, fragments)
    if world:
        world.send("end", 1)


if "mpi" in sys.argv:
    from mpi4py import MPI
    world = MPI.COMM_WORLD
rank = world.rank if world else 0
ready(rank)
if rank == 0:
    lead(random.Random(sys.argv[1]), int(sys.argv[2]))
else:
    echo(MPI)
