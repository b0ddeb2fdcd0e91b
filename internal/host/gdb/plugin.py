"""Runs `rankscope serve`, and answers its questions about the inferiors."""

import base64
import contextlib
import json
import os
import re
import socket
import subprocess
from typing import IO, Dict, Iterator, List, NamedTuple, Optional, Tuple, Union

import gdb

REGISTERS = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip fs_base orig_rax"


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int
    path: str


def output_of(command: str) -> str:
    try:
        return gdb.execute(command, to_string=True) or ""
    except gdb.error:
        return ""


def auxiliary(name: str) -> int:
    found = re.search(r"\b" + name + r"\b.*\s(0x[0-9a-f]+)$", output_of("info auxv"), re.M)
    return int(found.group(1), 16) if found else 0


def mappings() -> List[Mapping]:
    number = r"[ \t]*(0x[0-9a-f]+|0)"
    row = "^" + number * 4 + r"[ \t]+(?:[-rwxps]{4}[ \t]+)?(/.*?)[ \t]*$"
    return [
        Mapping(int(start, 16), int(end, 16), int(offset, 16), path)
        for start, end, _, offset, path in re.findall(row, output_of("info proc mappings"), re.M)
    ]


def registers() -> Dict[str, str]:
    values = {}
    for name in REGISTERS.split():
        with contextlib.suppress(gdb.error, ValueError):
            values[name] = hex(int(gdb.newest_frame().read_register(name)) % 2**64)
    return values


class Process:
    """An inferior. gdb reads only the selected one, so each method selects it."""

    def __init__(self, inferior: gdb.Inferior) -> None:
        self.inferior = inferior
        self.threads = sorted(inferior.threads(), key=lambda thread: thread.num)
        if any(thread.is_running() for thread in self.threads):
            raise gdb.error(f"inferior {inferior.num} is running. Stop it with `interrupt -a`")
        self.select()
        self.files = mappings()
        if not self.files:
            raise gdb.error(f"gdb does not know the mappings of inferior {inferior.num}")
        self.is_core = "Local core dump file" in output_of("info target")
        self.holes = self.find_holes() if self.is_core else []

    def select(self) -> None:
        if gdb.selected_inferior() != self.inferior:
            self.threads[0].switch()

    def holds_code(self, path: str) -> bool:
        first = next(file for file in self.files if file.path == path)
        try:
            return bytes(self.inferior.read_memory(first.start, 4)) == b"\x7fELF"
        except gdb.error:
            return False

    def find_holes(self) -> List[Tuple[int, int]]:
        """Lists what a core lacks. gdb gives zeros for it, or a variable's first value."""
        row = r"(0x[0-9a-f]+)->(0x[0-9a-f]+) at 0x[0-9a-f]+: load\w+ (.*)"
        holes = []
        for first, last, flags in re.findall(row, output_of("maintenance info sections")):
            start = int(first, 16)
            file = next((file for file in self.files if file.start <= start < file.end), None)
            constant = file is not None and "READONLY" in flags and self.holds_code(file.path)
            if "HAS_CONTENTS" not in flags and not constant:
                holes.append((start, int(last, 16)))
        return holes

    def local_path(self, path: str, is_executable: bool) -> str:
        """Gives the file that gdb uses, which a sysroot may have moved."""
        if is_executable:
            names = [gdb.current_progspace().filename]
        else:
            names = [gdb.solib_name((f.start + f.end) // 2) for f in self.files if f.path == path]
        names = [name.replace("target:", "", 1) for name in names if name]
        return next((name for name in names if name and os.path.exists(name)), path)

    def modules(self) -> List[Dict[str, str]]:
        entry, vdso = auxiliary("AT_ENTRY"), auxiliary("AT_SYSINFO_EHDR")
        program = next((file.path for file in self.files if file.start <= entry < file.end), None)
        starts = sorted((f for f in self.files if f.offset == 0), key=lambda f: f.path != program)
        modules = [(self.local_path(f.path, f.path == program), f.start) for f in starts]
        return [{"path": path, "start": hex(start)} for path, start in modules + [("[vdso]", vdso)]]

    def describe(self) -> Dict[str, object]:
        self.select()
        architecture = self.inferior.architecture().name()
        modules, threads = self.modules(), []
        for thread in self.threads:
            thread.switch()
            pid, lwp, other = thread.ptid
            threads.append({"id": lwp or other or pid, "registers": registers() or None})
        return {
            "pid": self.inferior.pid,
            "host": socket.gethostname() if "Native process" in output_of("info target") else "",
            "command": modules[0]["path"],
            "arch": "amd64" if architecture.startswith("i386:x86-64") else architecture,
            "modules": modules,
            "threads": threads,
        }

    def read(self, address: int, size: int) -> str:
        if address + size > 2**63 or any(a < address + size and address < b for a, b in self.holes):
            raise gdb.error("the process or its core does not hold it")
        self.select()
        return base64.b64encode(bytes(self.inferior.read_memory(address, size))).decode()


@contextlib.contextmanager
def selection_kept() -> Iterator[None]:
    inferior, thread, frame = gdb.selected_inferior(), gdb.selected_thread(), None
    with contextlib.suppress(gdb.error):
        frame = gdb.selected_frame()
    try:
        yield
    finally:
        if thread is not None and thread.is_valid():
            thread.switch()
        elif gdb.selected_inferior() != inferior:
            output_of(f"inferior {inferior.num}")
        if frame is not None and frame.is_valid():
            frame.select()


def converse(requests: IO[bytes], answers: IO[bytes]) -> None:
    processes: List[Process] = []
    for line in requests:
        request = json.loads(line)
        if "print" in request:
            gdb.write(request["text"], gdb.STDOUT if request["print"] == "stdout" else gdb.STDERR)
            continue
        answer: Dict[str, object] = {"error": "the plugin is too old. Run `rankscope gdb-init` again"}
        try:
            if request["ask"] == "processes" and request["protocol"] == 1:
                held = sorted(gdb.inferiors(), key=lambda inferior: inferior.num)
                processes = [Process(inferior) for inferior in held if inferior.threads()]
                answer = {"processes": [process.describe() for process in processes]}
            elif request["ask"] == "read":
                address = int(request["address"], 16)
                answer = {"data": processes[request["process"]].read(address, request["size"])}
        except gdb.error as error:
            answer = {"error": str(error)}
        answers.write(json.dumps(answer).encode() + b"\n")
        answers.flush()


def serve(program: bytes, words: List[str]) -> int:
    command = [os.fsdecode(program), "serve", *words]
    try:
        # In a session of its own, the child leaves Ctrl-C to gdb.
        child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
    except OSError as error:
        raise gdb.GdbError(f"{error}. Run `rankscope gdb-init` again.") from None
    with child, selection_kept():
        assert child.stdin and child.stdout
        try:
            converse(child.stdout, child.stdin)
        except BaseException:
            child.kill()
            raise
    return child.returncode


class Group(gdb.Command):
    """Show MPI queues and OpenMP threads, and say why a job hangs.

    The commands read every inferior, live or from a core, and no other rank.
    $_rankscope holds the last one's exit status, which is 3 for a deadlock."""

    def __init__(self, program: bytes) -> None:
        super().__init__("rankscope", gdb.COMMAND_STATUS, gdb.COMPLETE_COMMAND, True)
        self.program = program

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            run(self.program, gdb.string_to_argv(argument))
        else:
            gdb.execute("help rankscope")


def run(program: bytes, words: List[str]) -> None:
    status = serve(program, [os.path.expanduser(word) for word in words])
    gdb.set_convenience_variable("_rankscope", status)
    if status not in (0, 3, 4):
        raise gdb.GdbError(f"rankscope {words[0]} failed.")


class Command(gdb.Command):
    def __init__(
        self, program: bytes, name: str, help: str, flags: List[str], formats: List[str]
    ) -> None:
        self.__doc__ = help
        super().__init__("rankscope " + name, gdb.COMMAND_STATUS)
        self.program, self.name, self.flags, self.formats = program, name, flags, formats

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        run(self.program, [self.name, *gdb.string_to_argv(argument)])

    def complete(self, text: str, word: Optional[str]) -> Union[List[str], int]:
        *earlier, last = re.split(r"[\s=]+", " " + text)
        if earlier[-1] in ("--layout", "--output", "-o"):
            return int(gdb.COMPLETE_FILENAME)
        choices = {"--format": self.formats, "--ranks": []}.get(earlier[-1], self.flags)
        # gdb ends a word at a hyphen, and replaces only that last part.
        kept = len(last) - len(word or "")
        return [choice[kept:] for choice in choices if choice.startswith(last)]


def install(encoded: str) -> None:
    settings = json.loads(base64.b64decode(encoded))
    program = base64.b64decode(settings["program"])
    Group(program)
    for command in settings["commands"]:
        Command(program, **command)
