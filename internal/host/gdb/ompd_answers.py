"""Answers what an OMPD library asks of gdb, in place of the callbacks of LLVM's plugin."""

import contextlib
import ctypes
import json
from typing import Dict, Iterator, Optional

import gdb

from conversation import Refusal
from plugin import Process, selection_restored

CHANGING_EVENTS = [
    "cont",
    "stop",
    "exited",
    "new_thread",
    "new_objfile",
    "memory_changed",
    "register_changed",
]
NO_ADDRESS = -1
NO_THREAD = -1
PTHREAD_ID = 0

# The two callbacks of rankscope_ompd_offer.
StopNumberCallback = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p)
DescribeCallback = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)


class Callbacks:
    """An exception in any of these would crash the plugin's part in C, ompdModule."""

    def __init__(self) -> None:
        self.stop_number = 0
        self.process: Optional[Process] = None
        self.is_silent = False
        self.thread_numbers: Dict[int, int] = {}
        # The library reads this after describe has returned.
        self.description = ctypes.create_string_buffer(0)
        self.offered = (StopNumberCallback(lambda _: self.stop_number), DescribeCallback(self.describe))
        for event in CHANGING_EVENTS:
            getattr(gdb.events, event).connect(self.forget_stop)

    def forget_stop(self, _event: object = None) -> None:
        self.stop_number += 1
        self.process = None

    def stopped_process(self) -> Process:
        if self.process is None:
            self.process = Process(gdb.selected_inferior())
            self.thread_numbers = {thread.ptid[1]: thread.num for thread in self.process.threads}
        return self.process

    def describe(self, _context: int) -> Optional[int]:
        try:
            with selection_restored():
                description = self.stopped_process().describe()
        except (gdb.error, KeyboardInterrupt) as error:
            self.show(str(error))
            return None
        self.description = ctypes.create_string_buffer(json.dumps(description).encode())
        return ctypes.addressof(self.description)

    def read(self, address: int, size: int) -> bytearray:
        """Gives no bytes for memory that is not there, which ompdModule takes for an error."""
        try:
            return bytearray(self.stopped_process().read(address, size))
        except (gdb.error, Refusal, OverflowError):
            return bytearray()
        except KeyboardInterrupt:
            # The library must not keep what it makes of this.
            self.stop_number += 1
            return bytearray()

    def read_string(self, address: int) -> Optional[str]:
        try:
            return str(gdb.Value(address).cast(gdb.lookup_type("char").pointer()).string(errors="replace"))
        except gdb.error:
            return None

    def symbol_address(self, thread: int, name: str) -> int:
        try:
            if thread != NO_THREAD:
                gdb.execute(f"thread {thread}", to_string=True)
            return int(gdb.parse_and_eval("&" + name))
        except gdb.error:
            return NO_ADDRESS

    def thread_number(self, kind: int, native_id: int) -> int:
        return NO_THREAD if kind == PTHREAD_ID else self.thread_numbers.get(native_id, NO_THREAD)

    def show(self, text: str) -> None:
        is_only_unavailable = text.endswith("Error code: 1")
        if not is_only_unavailable and not self.is_silent:
            gdb.write(text + "\n", gdb.STDERR)

    @contextlib.contextmanager
    def silenced(self) -> Iterator[None]:
        self.is_silent = True
        try:
            yield
        finally:
            self.is_silent = False
