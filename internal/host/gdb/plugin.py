"""Runs `rankscope serve`, and answers its questions about the inferiors."""

import contextlib
import os
import re
import socket
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Union

import gdb

from conversation import (
    NOT_HELD,
    REGISTERS,
    Answer,
    Conversation,
    HeldProcess,
    Refusal,
    decode_settings,
    has_failed,
    processor_named,
)

ELF_MAGIC = b"\x7fELF"


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int
    path: str


class Hole(NamedTuple):
    """Memory that the process had and its core lacks."""

    start: int
    end: int


def output_of(command: str) -> str:
    """Gives what a command of gdb prints, or nothing if it fails."""
    try:
        return gdb.execute(command, to_string=True) or ""
    except gdb.error:
        return ""


def auxv_value(name: str) -> int:
    """Gives an entry of the auxiliary vector, or 0."""
    row = r"\b" + name + r"\b.*\s(0x[0-9a-f]+)$"
    found = re.search(row, output_of("info auxv"), re.MULTILINE)
    if not found:
        return 0
    return int(found.group(1), 16)


def file_mappings() -> List[Mapping]:
    number = r"[ \t]*(0x[0-9a-f]+|0)"
    optional_permissions = r"[ \t]+(?:[-rwxps]{4}[ \t]+)?"
    absolute_path = r"(/.*?)[ \t]*"
    row = "^" + number * 4 + optional_permissions + absolute_path + "$"
    mappings = []
    for start, end, _size, offset, path in re.findall(row, output_of("info proc mappings"), re.MULTILINE):
        mappings.append(Mapping(start=int(start, 16), end=int(end, 16), offset=int(offset, 16), path=path))
    return mappings


def selected_registers(processor: str) -> Dict[str, str]:
    """Gives the registers of the selected thread that gdb can read."""
    try:
        frame = gdb.newest_frame()
    except gdb.error:
        return {}
    values = {}
    for name in REGISTERS.get(processor, []):
        try:
            values[name] = hex(int(frame.read_register(name)) % 2**64)
        except (gdb.error, ValueError):
            continue
    return values


def describe_thread(thread: gdb.InferiorThread, processor: str) -> Answer:
    thread.switch()
    pid, lwp, tid = thread.ptid
    return {"id": lwp or tid or pid, "registers": selected_registers(processor) or None}


class Process(HeldProcess):
    """An inferior. gdb reads only the selected one, so each public method selects it."""

    def __init__(self, inferior: gdb.Inferior) -> None:
        self.inferior = inferior
        self.threads = sorted(inferior.threads(), key=lambda thread: thread.num)
        if any(thread.is_running() for thread in self.threads):
            raise gdb.error(f"inferior {inferior.num} is running. Stop it with `interrupt -a`")
        self._select()
        self.mappings = file_mappings()
        if not self.mappings:
            raise gdb.error(f"gdb does not know the mappings of inferior {inferior.num}")
        is_core = "Local core dump file" in output_of("info target")
        self.holes = self._find_holes() if is_core else []

    def describe(self) -> Answer:
        self._select()
        processor = processor_named(self.inferior.architecture().name())
        modules = self._modules()
        threads = [describe_thread(thread, processor) for thread in self.threads]
        is_on_this_host = "Native process" in output_of("info target")
        return {
            "pid": self.inferior.pid,
            "host": socket.gethostname() if is_on_this_host else "",
            "command": modules[0]["path"],
            "arch": processor,
            "modules": modules,
            "threads": threads,
        }

    def read(self, address: int, size: int) -> bytes:
        limit = address + size
        if any(hole.start < limit and address < hole.end for hole in self.holes):
            raise Refusal(NOT_HELD)
        self._select()
        return bytes(self.inferior.read_memory(address, size))

    def _select(self) -> None:
        if gdb.selected_inferior() != self.inferior:
            self.threads[0].switch()

    def _path_at(self, address: int) -> Optional[str]:
        for mapping in self.mappings:
            if mapping.start <= address < mapping.end:
                return mapping.path
        return None

    def _mappings_of(self, path: str) -> List[Mapping]:
        return [mapping for mapping in self.mappings if mapping.path == path]

    def _is_elf(self, path: str) -> bool:
        start = self._mappings_of(path)[0].start
        try:
            return bytes(self.inferior.read_memory(start, len(ELF_MAGIC))) == ELF_MAGIC
        except gdb.error:
            return False

    def _find_holes(self) -> List[Hole]:
        """Lists what a core lacks. gdb gives zeros for it, or a variable's first value."""
        row = r"(0x[0-9a-f]+)->(0x[0-9a-f]+) at 0x[0-9a-f]+: load\w+ (.*)"
        holes = []
        for start, end, flags in re.findall(row, output_of("maintenance info sections")):
            if "HAS_CONTENTS" in flags:
                continue
            # gdb is right to take code and constants from their file.
            path = self._path_at(int(start, 16))
            if path is not None and "READONLY" in flags and self._is_elf(path):
                continue
            holes.append(Hole(start=int(start, 16), end=int(end, 16)))
        return holes

    def _local_path(self, path: str, is_executable: bool) -> str:
        """Gives the file that gdb uses, which a sysroot may have moved."""
        if is_executable:
            names = [gdb.current_progspace().filename]
        else:
            middles = [(mapping.start + mapping.end) // 2 for mapping in self._mappings_of(path)]
            names = [gdb.solib_name(address) for address in middles]
        for name in filter(None, names):
            local: str = name.replace("target:", "", 1)
            if os.path.exists(local):
                return local
        return path

    def _modules(self) -> List[Dict[str, str]]:
        """Lists the executable first, as the protocol asks."""
        executable = self._path_at(auxv_value("AT_ENTRY"))
        file_starts = [mapping for mapping in self.mappings if mapping.offset == 0]
        file_starts.sort(key=lambda mapping: mapping.path != executable)
        modules = []
        for mapping in file_starts:
            path = self._local_path(mapping.path, is_executable=mapping.path == executable)
            modules.append({"path": path, "start": hex(mapping.start)})
        modules.append({"path": "[vdso]", "start": hex(auxv_value("AT_SYSINFO_EHDR"))})
        return modules


class GDBConversation(Conversation):
    init_command = "gdb-init"
    refusals = (Refusal, gdb.error)

    def list_processes(self) -> Sequence[HeldProcess]:
        inferiors = sorted(gdb.inferiors(), key=lambda inferior: inferior.num)
        return [Process(inferior) for inferior in inferiors if inferior.threads()]

    def show(self, text: str, is_error: bool) -> None:
        gdb.write(text, gdb.STDERR if is_error else gdb.STDOUT)


@contextlib.contextmanager
def selection_restored() -> Iterator[None]:
    """Gives the user back the inferior, thread and frame that were selected."""
    inferior = gdb.selected_inferior()
    thread = gdb.selected_thread()
    frame = None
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


def run_command(program: str, arguments: List[str]) -> None:
    try:
        with selection_restored():
            status = GDBConversation(program).run(arguments)
    except Refusal as error:
        raise gdb.GdbError(str(error)) from None
    gdb.set_convenience_variable("_rankscope", status)
    if has_failed(status):
        raise gdb.GdbError(f"rankscope {arguments[0]} failed.")


# gdb shows a command's docstring as its help.
class PrefixCommand(gdb.Command):
    """Show MPI queues and OpenMP threads, and say why a job hangs.

    The commands read every inferior, live or from a core, and no other rank.
    $_rankscope holds the last one's exit status, which is 3 for a deadlock."""

    def __init__(self, program: str) -> None:
        is_prefix = True
        super().__init__("rankscope", gdb.COMMAND_STATUS, gdb.COMPLETE_COMMAND, is_prefix)
        self.program = program

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            run_command(self.program, gdb.string_to_argv(argument))
        else:
            gdb.execute("help rankscope")


class Subcommand(gdb.Command):
    def __init__(self, program: str, name: str, help: str, flags: List[str], formats: List[str]) -> None:
        self.__doc__ = help
        super().__init__("rankscope " + name, gdb.COMMAND_STATUS)
        self.program = program
        self.name = name
        self.flags = flags
        self.formats = formats

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        run_command(self.program, [self.name, *gdb.string_to_argv(argument)])

    def complete(self, text: str, word: Optional[str]) -> Union[List[str], int]:
        # The added space makes sure that some word comes before the last.
        previous, partial = re.split(r"[\s=]+", " " + text)[-2:]
        if previous in ("--layout", "--output", "-o"):
            return int(gdb.COMPLETE_FILENAME)
        if previous == "--ranks":
            return []
        choices = self.formats if previous == "--format" else self.flags
        # gdb ends a word at a hyphen, and replaces only that last part.
        kept = len(partial) - len(word or "")
        return [choice[kept:] for choice in choices if choice.startswith(partial)]


def install(encoded_settings: str) -> None:
    program, commands = decode_settings(encoded_settings)
    # A command registers itself with gdb when it is made.
    PrefixCommand(program)
    for command in commands:
        Subcommand(program, *command)
