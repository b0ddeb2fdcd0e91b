"""Lets the commands of LLVM's OMPD plugin go on where the library has no answer."""

import base64
import os
from typing import TYPE_CHECKING, Callable, Dict, List, Optional

import gdb

from ompd_session import Session, import_plugin, is_handle

if TYPE_CHECKING:
    from ompd_handles import ompd_parallel

SCOPE_ADDRESS_SPACE = 2
SCOPE_THREAD = 3
SCOPE_PARALLEL = 4
SCOPE_TASK = 6


class Commands:
    """Wraps four commands of the plugin. Each wrapper's argument `run` calls the original command."""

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
    library = os.fsdecode(base64.b64decode(encoded_library))
    try:
        plugin = import_plugin()
    except ImportError as error:
        gdb.write(f"LLVM's OMPD plugin for gdb cannot be loaded: {error}\n", gdb.STDERR)
        return
    # ompdModule keeps the functions of the first library that it has called.
    chosen = vars(plugin).get("rankscope_library")
    if chosen is None:
        vars(plugin).update(rankscope_library=library)
        Commands(Session(plugin, library)).install()
    elif chosen != library:
        gdb.write(f"The OMPD plugin stays with {chosen}. Another library needs a new gdb.\n", gdb.STDERR)
