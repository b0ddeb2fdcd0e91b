"""Legal waits that a signal ends, although the script has no handler. The argument names the way."""
import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading

done = threading.Event()


def wait():
    os.write(1, f"ready 0 {os.getpid()}\n".encode())
    done.wait()


def keyboard_interrupt():
    subprocess.Popen(f"sleep 3600; kill -INT {os.getpid()}", shell=True)
    with contextlib.suppress(KeyboardInterrupt):
        wait()


def compiled_handler():
    handler = ctypes.CFUNCTYPE(None, ctypes.c_int)(lambda _: done.set())
    ctypes.CDLL(None).signal(signal.SIGALRM, handler)
    signal.alarm(3600)
    wait()


globals()[sys.argv[1]]()
