"""Points LLVM's OMPD plugin for gdb at a library.

By itself the plugin expects a runtime that has its symbols, and a program that gdb has started.
"""

import ctypes
import glob
import importlib
import re
import sys
from types import ModuleType
from typing import Optional, Tuple

import gdb

from ompd_answers import NO_THREAD, Callbacks
from plugin import selection_restored

PLUGIN_FOLDERS = ["/usr/lib*/llvm*/share/gdb/python/ompd", "/usr/share/gdb/python/ompd"]


def is_handle(result: object) -> bool:
    """The plugin gives a number or None where it has no handle."""
    return result is not None and not isinstance(result, int)


def import_plugin() -> ModuleType:
    """Gives the plugin that the user has loaded, or else the newest that is installed."""
    if "ompd" in sys.modules:
        return sys.modules["ompd"]
    folders = [folder for pattern in PLUGIN_FOLDERS for folder in glob.glob(pattern)]
    if not folders:
        raise ImportError(
            "it is not installed. Debian has it in libomp-19-dev. "
            "If it is elsewhere, source its __init__.py before this script."
        )
    sys.path.append(max(folders, key=lambda folder: [int(n) for n in re.findall(r"\d+", folder)]))
    plugin = importlib.import_module("ompd")
    plugin.main()
    return plugin


def spare_references_to_none() -> None:
    """Each failed call of ompdModule drops a reference to None. Before Python 3.12 the last one ends gdb."""
    spare = [None] * 100_000
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(spare))


class Session:
    """Keeps the plugin's address space and threads those of the selected inferior."""

    def __init__(self, plugin: ModuleType, library: str) -> None:
        self.plugin = plugin
        self.library = library
        self.callbacks = Callbacks()
        self.inferior: Optional[Tuple[int, int]] = None
        self.listed_at: Optional[int] = None
        vars(importlib.import_module("ompd_callbacks")).update(
            _read=self.callbacks.read,
            _read_string=self.callbacks.read_string,
            _sym_addr=self.callbacks.symbol_address,
            _thread_context=self.callbacks.thread_number,
            _print=self.callbacks.show,
        )
        spare_references_to_none()

    def prepare(self) -> None:
        inferior = gdb.selected_inferior()
        if not inferior.threads():
            raise gdb.GdbError("There is no process. Attach to one, run one, or load a core file.")
        is_another = self.inferior != (inferior.num, inferior.pid)
        if is_another:
            self.callbacks.forget_stop()
        try:
            self.callbacks.stopped_process()
        except gdb.error as error:
            raise gdb.GdbError(f"{error}.") from None
        if is_another:
            self.inferior = None
            self._open_address_space()
            self.inferior = (inferior.num, inferior.pid)
        if self.listed_at != self.callbacks.stop_number:
            self._list_threads()

    def _load_library(self) -> None:
        try:
            loaded = ctypes.CDLL(self.library)
        except OSError as error:
            raise gdb.GdbError(f"{error}. Run `rankscope gdb-init --ompd` again.") from None
        if not hasattr(loaded, "ompd_initialize") or self.plugin.ompdModule.ompd_open(self.library) <= 0:
            raise gdb.GdbError(f"{self.library} is no OMPD library.")
        if hasattr(loaded, "rankscope_ompd_offer"):
            loaded.rankscope_ompd_offer(*self.callbacks.offered)

    def _open_address_space(self) -> None:
        self._load_library()
        if self.plugin.addr_space is not None:
            gdb.events.stop.disconnect(self.plugin.addr_space.handle_stop_event)
        vars(self.plugin).update(addr_space=None)
        # The plugin would learn of threads from a breakpoint, which is a change to the process.
        make_breakpoint = gdb.Breakpoint
        gdb.Breakpoint = lambda *arguments, **options: None
        try:
            space = self.plugin.ompd_address_space()
        except ValueError:
            raise gdb.GdbError("The library cannot read this process.") from None
        finally:
            gdb.Breakpoint = make_breakpoint
        vars(self.plugin).update(addr_space=space, ff=self.plugin.FrameFilter(space))

    def _list_threads(self) -> None:
        space = self.plugin.addr_space
        space.threads = {}
        with selection_restored():
            for thread in self.callbacks.stopped_process().threads:
                handle = self.plugin.ompdModule.get_thread_handle(thread.ptid[1], space.addr_space)
                if is_handle(handle):
                    space.threads[thread.num] = self.plugin.ompd_thread(handle)
                elif handle != NO_THREAD:
                    self.callbacks.show(f"Thread {thread.num} cannot be read, and may be an OpenMP thread.")
        self.listed_at = self.callbacks.stop_number
