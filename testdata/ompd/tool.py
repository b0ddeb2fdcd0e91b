"""An OMPD tool inside gdb, with callbacks of its own. It prints each answer as "? PATH = VALUE"."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_uint8, c_uint64, c_void_p

import gdb

CODES = [
    "ok", "unavailable", "stale_handle", "bad_input", "error", "unsupported", "needs_state_tracking",
    "incompatible", "device_read_error", "device_write_error", "nomem", "incomplete", "callback_error",
]
OK, ERROR, INCOMPLETE = 0, 4, 11
SPACE, THREAD, PARALLEL, TASK = 2, 3, 4, 6
PTHREAD, LWP = 0, 1
UNDEFINED_STATE = 0x102

libc = ctypes.CDLL(None)
libc.malloc.restype = c_void_p
allocated = set()


class Address(ctypes.Structure):
    _fields_ = [("segment", c_uint64), ("address", c_uint64)]


class Frame(ctypes.Structure):
    _fields_ = [("address", Address), ("flags", c_int64)]


def callback(*argument_types):
    return ctypes.CFUNCTYPE(c_int, *argument_types)


@callback(c_uint64, POINTER(c_void_p))
def allocate(size, out):
    out[0] = libc.malloc(c_uint64(size))
    allocated.add(out[0])
    return OK


@callback(c_void_p)
def free(block):
    allocated.remove(block)
    libc.free(c_void_p(block))
    return OK


@callback(c_char_p, c_int)
def show(text, _category):
    print("printed:", text.decode())
    return OK


@callback(c_void_p, POINTER(c_uint8))
def sizes(_process, out):
    for i, size in enumerate([1, 2, 4, 8, 8, 8]):
        out[i] = size
    return OK


def thread_of(lwp):
    return next((t for t in gdb.selected_inferior().threads() if t.ptid[1] == lwp), None)


@callback(c_void_p, c_void_p, c_char_p, POINTER(Address), c_char_p)
def find_symbol(_process, thread, name, out, _file):
    if thread:
        thread_of(thread).switch()
    try:
        out[0].address = int(gdb.parse_and_eval("&" + name.decode()))
    except gdb.error:
        return ERROR
    return OK


@callback(c_void_p, c_void_p, POINTER(Address), c_uint64, c_void_p)
def read(_process, _thread, address, size, out):
    try:
        ctypes.memmove(out, bytes(gdb.selected_inferior().read_memory(address[0].address, size)), size)
    except (gdb.error, OverflowError):
        return ERROR
    return OK


@callback(c_void_p, c_void_p, POINTER(Address), c_uint64, c_void_p)
def read_string(_process, _thread, address, size, out):
    try:
        text = gdb.parse_and_eval(f"(char *){address[0].address}").string().encode() + b"\0"
    except gdb.error:
        return ERROR
    ctypes.memmove(out, text, min(size, len(text)))
    return OK if len(text) <= size else INCOMPLETE


@callback(c_void_p, c_void_p, c_uint64, c_uint64, c_void_p)
def convert(_process, source, unit, count, out):
    ctypes.memmove(out, source, unit * count)
    return OK


@callback(c_void_p, c_uint64, c_uint64, POINTER(c_uint64), POINTER(c_void_p))
def thread_context(_process, _kind, _size, lwp, out):
    out[0] = lwp[0]
    return OK


CALLBACKS = [
    allocate, free, show, sizes, find_symbol, read, None, read_string, convert, convert, thread_context,
]
TABLE = (c_void_p * len(CALLBACKS))(*[ctypes.cast(function, c_void_p) for function in CALLBACKS])


def say(path, value):
    print(f"? {path} = {value}")


class Tool:
    def __init__(self, path):
        self.library = ctypes.CDLL(path)
        self.handles = []
        say("initialize", self.call("initialize", c_int64(201811), TABLE))
        self.space = c_void_p()
        say("process_initialize", self.call("process_initialize", c_void_p(1), byref(self.space)))
        self.icvs = []

    def call(self, function, *arguments):
        return CODES[getattr(self.library, "ompd_" + function)(*arguments)]

    def number(self, function, *arguments):
        """Calls a function whose last argument takes a number, and gives that or the code."""
        out = c_int64()
        code = self.call(function, *arguments, byref(out))
        return out.value if code == "ok" else code

    def take_text(self, pointer):
        text = ctypes.string_at(pointer).decode()
        free(pointer)
        return text

    def text(self, function, *arguments):
        out = c_void_p()
        code = self.call(function, *arguments, byref(out))
        return repr(self.take_text(out)) if code == "ok" else code

    def handle(self, kind, function, *arguments):
        """Gives a new handle, or the code."""
        out = c_void_p()
        code = self.call(function, *arguments, byref(out))
        if code != "ok":
            return code
        self.handles.append((kind, out))
        return out

    def thread(self, native_id, kind=LWP):
        arguments = (self.space, c_uint64(kind), c_uint64(8), byref(c_uint64(native_id)))
        return self.handle("thread", "get_thread_handle", *arguments)

    def region(self, thread):
        return self.handle("parallel", "get_curr_parallel_handle", thread)

    def task(self, thread):
        return self.handle("task", "get_curr_task_handle", thread)

    def same(self, kind, first, second):
        for handle in (first, second):
            if isinstance(handle, str):
                return handle
        order = c_int()
        code = self.call(kind + "_handle_compare", first, second, byref(order))
        return order.value == 0 if code == "ok" else code

    def native_id(self, thread, kind):
        return self.number("get_thread_id", thread, c_uint64(kind), c_uint64(8))

    def state(self, thread):
        state, wait_id = c_int64(), c_uint64()
        code = self.call("get_state", thread, byref(state), byref(wait_id))
        return (self.states[state.value], wait_id.value) if code == "ok" else (code, code)

    def function(self, task):
        if isinstance(task, str):
            return task
        entry = Address()
        code = self.call("get_task_function", task, byref(entry))
        if code != "ok":
            return code
        return gdb.execute(f"info symbol {entry.address}", to_string=True).split(" in section")[0].strip()

    def icv(self, handle, name):
        variable, _, scope = next(icv for icv in self.icvs if icv[1] == name)
        return self.number("get_icv_from_scope", handle, scope, c_uint64(variable))

    def enumerate(self):
        self.states = {}
        state, name, more = c_int64(UNDEFINED_STATE), c_void_p(), c_int64(1)
        while more.value:
            outputs = (byref(state), byref(name), byref(more))
            assert self.call("enumerate_states", self.space, state, *outputs) == "ok"
            self.states[state.value] = self.take_text(name)
        variable, scope, more = c_uint64(0), c_int(), c_int(1)
        while more.value:
            outputs = (byref(variable), byref(name), byref(scope), byref(more))
            assert self.call("enumerate_icvs", self.space, variable, *outputs) == "ok"
            self.icvs.append((variable.value, self.take_text(name), scope.value))

    def show_scope(self, path, handle, wanted_scope):
        for variable, name, scope in self.icvs:
            if scope != wanted_scope:
                continue
            arguments = (handle, scope, c_uint64(variable))
            value = self.number("get_icv_from_scope", *arguments)
            if value in ("incompatible", "incomplete"):
                value = self.text("get_icv_string_from_scope", *arguments)
            say(f"{path}/{name}", value)
        data, pointer = c_int64(), Address()
        code = self.call("get_tool_data", handle, wanted_scope, byref(data), byref(pointer))
        say(f"{path}/tool data", (data.value, pointer.address) if code == "ok" else code)

    def show_process(self):
        say("api version", self.number("get_api_version"))
        say("omp version", self.number("get_omp_version", self.space))
        say("omp version string", self.text("get_omp_version_string", self.space))
        for value, name in self.states.items():
            say(f"state {value:#x}", name)
        for variable, name, scope in self.icvs:
            say(f"icv {variable}", f"{name} {scope}")
        self.show_scope("process", self.space, SPACE)
        pairs = POINTER(c_char_p)()
        assert self.call("get_display_control_vars", self.space, byref(pairs)) == "ok"
        for pair in pairs:
            if pair is None:
                break
            name, _, value = pair.decode().partition("=")
            say(f"display/{name}", value)
        say("display released", self.call("rel_display_control_vars", byref(pairs)))
        device = (c_void_p(2), c_uint64(2), c_uint64(8), byref(c_uint64()))
        say("device", self.handle("address_space", "device_initialize", self.space, *device))

    def show_task(self, path, task):
        self.show_scope(path, task, TASK)
        say(f"{path}/function", self.function(task))
        exit_frame, enter_frame = Frame(), Frame()
        code = self.call("get_task_frame", task, byref(exit_frame), byref(enter_frame))
        addresses = (exit_frame.address.address, enter_frame.address.address)
        say(f"{path}/frames", addresses if code == "ok" else code)
        scheduling = self.handle("task", "get_scheduling_task_handle", task)
        say(f"{path}/scheduled from", self.function(scheduling))

    def show_tasks(self, path, thread):
        """Goes from the current task to the initial one."""
        task = self.task(thread)
        for depth in range(100):
            if isinstance(task, str):
                say(f"{path}/task {depth}", task)
                return
            self.show_task(f"{path}/task {depth}", task)
            region = self.handle("parallel", "get_task_parallel_handle", task)
            say(f"{path}/task {depth}/level", self.icv(region, "levels-var"))
            is_current = self.same("parallel", region, self.region(thread))
            say(f"{path}/task {depth}/in the current region", is_current)
            task = self.handle("task", "get_generating_task_handle", task)

    def show_members(self, path, region, thread):
        size = self.icv(region, "team-size-var")
        for number in range(size):
            member = self.handle("thread", "get_thread_in_parallel", region, number)
            task = self.handle("task", "get_task_in_parallel", region, number)
            say(f"{path}/member {number}/pthread", self.native_id(member, PTHREAD))
            say(f"{path}/member {number}/is the thread", self.same("thread", member, thread))
            say(f"{path}/member {number}/has the current task", self.same("task", task, self.task(thread)))
            say(f"{path}/member {number}/function", self.function(task))
        say(f"{path}/one more member", self.handle("thread", "get_thread_in_parallel", region, size))

    def show_regions(self, path, thread):
        region = self.region(thread)
        for depth in range(100):
            if isinstance(region, str):
                say(f"{path}/region {depth}", region)
                return
            self.show_scope(f"{path}/region {depth}", region, PARALLEL)
            self.show_members(f"{path}/region {depth}", region, thread)
            if self.icv(region, "levels-var") == 0:
                return
            region = self.handle("parallel", "get_enclosing_parallel_handle", region)

    def show_thread(self, lwp):
        path = f"thread {lwp}"
        thread = self.thread(lwp)
        if isinstance(thread, str):
            say(path, thread)
            return
        say(f"{path}/pthread", self.native_id(thread, PTHREAD))
        state, wait_id = self.state(thread)
        say(f"{path}/state", state)
        say(f"{path}/wait id", wait_id)
        self.show_scope(path, thread, THREAD)
        self.show_regions(path, thread)
        self.show_tasks(path, thread)

    def show_additions(self):
        """Calls what LLVM's library lacks."""
        kinds, id_sizes, count = POINTER(c_uint64)(), POINTER(c_uint64)(), c_int()
        outputs = (byref(kinds), byref(id_sizes), byref(count))
        assert self.call("get_device_thread_id_kinds", self.space, *outputs) == "ok"
        say("id kinds", [(kinds[i], id_sizes[i]) for i in range(count.value)])
        free(kinds)
        free(id_sizes)
        pid = gdb.selected_inferior().pid
        thread = self.thread(pid)
        say("main thread/lwp", self.native_id(thread, LWP))
        by_pthread = self.thread(self.native_id(thread, PTHREAD), PTHREAD)
        say("main thread/found by pthread", self.same("thread", thread, by_pthread))
        say("main thread/in the process", self.number("get_device_from_thread", thread) == self.space.value)

    def finish(self):
        codes = {self.call(f"rel_{kind}_handle", handle) for kind, handle in self.handles}
        codes.add(self.call("rel_address_space_handle", self.space))
        say("released", sorted(codes))
        say("blocks left", len(allocated))
        say("finalize", self.call("finalize"))


def show_all(library):
    """Calls every function on every thread."""
    tool = Tool(library)
    if not tool.space:
        return
    tool.enumerate()
    tool.show_process()
    for thread in gdb.selected_inferior().threads():
        tool.show_thread(thread.ptid[1])
    if hasattr(tool.library, "ompd_get_device_from_thread"):
        tool.show_additions()
    tool.finish()


def follow_handles(library):
    """Takes handles at each stop of stops.c, and asks about all that it has taken so far."""
    tool = Tool(library)
    tool.enumerate()
    taken = {}
    while gdb.selected_inferior().threads():
        stop = gdb.parse_and_eval("stop_name").string()
        thread = tool.thread(gdb.selected_thread().ptid[1])
        region, task = tool.region(thread), tool.task(thread)
        taken[stop] = (thread, region, task)
        for earlier, (old_thread, old_region, old_task) in taken.items():
            path = f"at {stop}/from {earlier}"
            say(f"{path}/thread number", tool.icv(old_thread, "thread-num-var"))
            say(f"{path}/threads", tool.icv(old_thread, "nthreads-var"))
            say(f"{path}/team size", tool.icv(old_region, "team-size-var"))
            say(f"{path}/implicit", tool.icv(old_task, "implicit-task-var"))
            pairs = zip(["thread", "parallel", "task"], taken[earlier], taken[stop])
            say(f"{path}/same", " ".join(pair[0] for pair in pairs if tool.same(*pair) is True))
        gdb.execute("continue", to_string=True)
    tool.finish()
