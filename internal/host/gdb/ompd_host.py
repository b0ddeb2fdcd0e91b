"""Points LLVM's OMPD plugin for gdb at a library, and stands between that plugin and gdb.

The plugin is the module ompd, with ompdModule in C. It expects a runtime that has its symbols, a
program that gdb has started, reads that never fail, and an answer to every question.
"""

import base64
import contextlib
import ctypes
import glob
import importlib
import json
import os
import re
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Callable, Dict, Iterator, List, Optional, Tuple

import gdb

from conversation import Refusal
from plugin import Process, selection_restored

if TYPE_CHECKING:
    from ompd_handles import ompd_parallel

PLUGIN_FOLDERS = ["/usr/lib*/llvm*/share/gdb/python/ompd", "/usr/share/gdb/python/ompd"]
CHANGING_EVENTS = ["cont", "stop", "exited", "new_thread", "new_objfile", "memory_changed", "register_changed"]
NO_ADDRESS = -1
NO_THREAD = -1
PTHREAD_ID = 0
SCOPE_ADDRESS_SPACE = 2
SCOPE_THREAD = 3
SCOPE_PARALLEL = 4
SCOPE_TASK = 6

StopNumberCallback = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p)
DescribeCallback = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)


def is_handle(result: object) -> bool:
    """The plugin gives a number or None where it has no handle."""
    return result is not None and not isinstance(result, int)


def import_plugin() -> ModuleType:
    """Gives the plugin that the user has loaded, or else the newest that is installed."""
    if "ompd" in sys.modules:
        return sys.modules["ompd"]
    folders = [folder for pattern in PLUGIN_FOLDERS for folder in glob.glob(pattern)]
    if not folders:
        raise gdb.GdbError(
            "LLVM's OMPD plugin for gdb is not installed. Debian has it in libomp-19-dev. "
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


class Callbacks:
    """What the library asks of gdb. An exception in any of these would crash ompdModule."""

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
        except gdb.error as error:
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


class Session:
    """Keeps the plugin's address space and threads those of the selected inferior."""

    def __init__(self, plugin: ModuleType, library: str) -> None:
        self.plugin = plugin
        self.library = library
        self.callbacks = Callbacks()
        self.inferior: Optional[Tuple[int, int]] = None
        self.listed_at: Optional[int] = None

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
        self._set("addr_space", None)
        # The plugin would learn of threads from a breakpoint, which is a change to the process.
        make_breakpoint = gdb.Breakpoint
        gdb.Breakpoint = lambda *arguments, **options: None
        try:
            space = self.plugin.ompd_address_space()
        except ValueError:
            raise gdb.GdbError("The library cannot read this process.") from None
        finally:
            gdb.Breakpoint = make_breakpoint
        self._set("addr_space", space)
        self._set("ff", self.plugin.FrameFilter(space))

    def _set(self, name: str, value: object) -> None:
        setattr(self.plugin, name, value)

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


class Commands:
    """Lets the plugin's commands go on where the library has no answer."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.plugin = session.plugin

    def install(self) -> None:
        self._replace(self.plugin.ompd_init, self.init)
        self._replace(self.plugin.ompd_parallel_region, self.parallel)
        self._replace(self.plugin.ompd_icvs, self.icvs)
        self._replace(self.plugin.ompd_bt, self.backtrace)
        # Every other command starts by calling init_error.
        vars(self.plugin).update(init_error=self.session.prepare, print_parallel_region=self.print_members)

    def _replace(self, command: type, by: Callable[[Callable[[], None], str], None]) -> None:
        own_invoke = vars(command)["invoke"]

        def invoke(instance: object, argument: str, from_tty: bool) -> None:
            by(lambda: own_invoke(instance, argument, from_tty), argument)

        command.invoke = invoke  # type: ignore[attr-defined]

    def init(self, _run: Callable[[], None], _argument: str) -> None:
        if not gdb.selected_inferior().threads():
            gdb.execute("start")
        self.session.prepare()
        gdb.write(f"Loaded the OMPD library {self.session.library}.\n")

    def _handles(self) -> Dict[int, object]:
        """Gives what the selected thread has, by scope."""
        self.session.prepare()
        space = self.plugin.addr_space
        number = gdb.selected_thread().num
        if number not in space.threads:
            raise gdb.GdbError(f"Thread {number} is no OpenMP thread.")
        thread = space.threads[number]
        handles = {
            SCOPE_ADDRESS_SPACE: space.addr_space,
            SCOPE_THREAD: thread.thread_handle,
            SCOPE_PARALLEL: thread.get_current_parallel_handle(),
            SCOPE_TASK: thread.get_current_task_handle(),
        }
        return {scope: handle for scope, handle in handles.items() if is_handle(handle)}

    def parallel(self, run: Callable[[], None], _argument: str) -> None:
        if SCOPE_PARALLEL not in self._handles():
            raise gdb.GdbError(f"Thread {gdb.selected_thread().num} is in no region.")
        run()

    def print_members(self, region: "ompd_parallel", size: int) -> None:
        for number in range(size):
            thread = region.get_thread_in_parallel(number)
            task = region.get_task_in_parallel(number)
            state, wait_id = "(not started)", 0
            if is_handle(thread.thread_handle):
                value, wait_id = thread.get_state()
                state = self.plugin.addr_space.states[value]
            function = task.get_task_function() if is_handle(task.task_handle) else None
            role = "(master)" if number == 0 else ""
            gdb.write(f"{number:6} {role:8} {state:37} {wait_id}    {describe_function(function)}\n")

    def icvs(self, run: Callable[[], None], _argument: str) -> None:
        handles = self._handles()
        space = self.plugin.addr_space
        if space.icv_map is None:
            space.get_icv_map()
        variables = space.icv_map
        unavailable = [name for name in variables if not self._has_value(handles, *variables[name][:2])]
        space.icv_map = {name: variables[name] for name in variables if name not in unavailable}
        try:
            run()
        finally:
            space.icv_map = variables
        for name in unavailable:
            gdb.write(f"{name:31} {variables[name][2]:26} unavailable\n")

    def _has_value(self, handles: Dict[int, object], variable: int, scope: int) -> bool:
        if scope not in handles:
            return False
        module = self.plugin.ompdModule
        with self.session.callbacks.silenced():
            text = module.call_ompd_get_icv_string_from_scope(handles[scope], scope, variable)
            number = module.call_ompd_get_icv_from_scope(handles[scope], scope, variable)
        return text is not None or number is not None

    def backtrace(self, run: Callable[[], None], argument: str) -> None:
        turns_on = gdb.string_to_argv(argument)[:1] == ["on"]
        if turns_on and not self._has_task_frames():
            raise gdb.GdbError("The filter needs the frames of tasks. Only libomp has them, under OMP_DEBUG.")
        run()

    def _has_task_frames(self) -> bool:
        self.session.prepare()
        threads = self.plugin.addr_space.threads.values()
        tasks: List[object] = [thread.get_current_task_handle() for thread in threads]
        frames = [self.plugin.ompdModule.call_ompd_get_task_frame(task) for task in tasks if is_handle(task)]
        return any(isinstance(frame, tuple) for frame in frames)


def describe_function(entry: Optional[int]) -> str:
    if not entry:
        return "(the function is not known)"
    block = gdb.block_for_pc(entry)
    while block is not None and block.function is None:
        block = block.superblock
    place = gdb.find_pc_line(entry)
    if block is None or place.symtab is None:
        return f"{entry:#x} (no debug information)"
    return f"{entry:#x} {block.function.print_name:25} {place.symtab.filename:17}:{place.line}"


def install_ompd(encoded_library: str) -> None:
    plugin = import_plugin()
    session = Session(plugin, os.fsdecode(base64.b64decode(encoded_library)))
    callbacks = session.callbacks
    vars(importlib.import_module("ompd_callbacks")).update(
        _read=callbacks.read,
        _read_string=callbacks.read_string,
        _sym_addr=callbacks.symbol_address,
        _thread_context=callbacks.thread_number,
        _print=callbacks.show,
    )
    spare_references_to_none()
    Commands(session).install()
