"""Calls solver.c, whose library is the argument, through ctypes."""
import ctypes
import os
import sys

solver = ctypes.CDLL(sys.argv[1])
os.write(1, f"ready 0 {os.getpid()}\n".encode())
solver.solver_wait()  # calls
