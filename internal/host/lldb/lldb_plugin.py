"""Runs `rankscope serve`, and answers its questions about LLDB's targets."""

import os
import re
import shlex
import socket
from typing import Dict, List, NamedTuple, Optional, Sequence

import lldb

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

PAGE_SIZE = 4096
EXIT_FAILED = 1
WARNING = "warning: "


class ConstantPages(NamedTuple):
    """A segment that the process cannot write, so that its file says what it holds."""

    start: int
    end: int
    path: str
    offset: int

    def read(self, address: int, size: int) -> bytes:
        try:
            with open(self.path, "rb") as file:
                file.seek(self.offset + address - self.start)
                # The kernel fills a file's last page with zeros.
                return file.read(size).ljust(size, b"\0")
        except OSError as error:
            raise Refusal(f"{NOT_HELD}: {error}") from None


def start_of(module: lldb.SBModule, target: lldb.SBTarget) -> int:
    return int(module.GetObjectFileHeaderAddress().GetLoadAddress(target))


def constant_pages(module: lldb.SBModule, target: lldb.SBTarget) -> List[ConstantPages]:
    found = []
    # The outermost sections of an ELF file are its segments.
    for segment in module.section_iter():
        start = segment.GetLoadAddress(target)
        if start == lldb.LLDB_INVALID_ADDRESS or segment.GetPermissions() & lldb.ePermissionsWritable:
            continue
        end = start + segment.GetFileByteSize()
        before = start % PAGE_SIZE
        after = -end % PAGE_SIZE
        path = module.GetFileSpec().fullpath
        found.append(ConstantPages(start - before, end + after, path, segment.GetFileOffset() - before))
    return found


def describe_thread(thread: lldb.SBThread, processor: str) -> Answer:
    frame = thread.GetFrameAtIndex(0)
    registers = {}
    for name in REGISTERS.get(processor, []):
        error = lldb.SBError()
        value = frame.FindRegister(name).GetValueAsUnsigned(error)
        if error.Success():
            registers[name] = hex(value)
    return {"id": thread.GetThreadID(), "registers": registers or None}


class Process(HeldProcess):
    """The process of one target."""

    def __init__(self, target: lldb.SBTarget, index: int) -> None:
        self.target = target
        self.process = target.GetProcess()
        if not self.process.is_stopped:
            raise Refusal(f"target {index} is running. Stop it with `process interrupt`")
        self.modules = [m for m in target.module_iter() if start_of(m, target) != lldb.LLDB_INVALID_ADDRESS]
        if not self.modules or self.modules[0].GetFileSpec() != target.GetExecutable():
            raise Refusal(f"LLDB does not know the program of target {index}. Name it in `target create`")
        self.is_core = self.process.GetPluginName() == "elf-core"
        self.constants: List[ConstantPages] = []
        if self.is_core:
            self.constants = [pages for module in self.modules for pages in constant_pages(module, target)]

    def describe(self) -> Answer:
        processor = processor_named(self.target.GetTriple().split("-")[0])
        modules = [self._describe_module(module) for module in self.modules]
        return {
            "pid": self.process.GetProcessID(),
            "host": socket.gethostname() if self._is_on_this_host() else "",
            "command": modules[0]["path"],
            "arch": processor,
            "modules": modules,
            "threads": [describe_thread(thread, processor) for thread in self.process],
        }

    def read(self, address: int, size: int) -> bytes:
        """Never asks the target, which gives zeros or first values for variables that a core lacks."""
        data = b""
        while len(data) < size:
            at = address + len(data)
            wanted = size - len(data)
            part = self._read_process(at, wanted) or self._read_constants(at, wanted)
            if not part:
                raise Refusal(NOT_HELD)
            data += part
        return data

    def _read_process(self, address: int, size: int) -> Optional[bytes]:
        """May give only the first bytes, with or without an error."""
        data: Optional[bytes] = self.process.ReadMemory(address, size, lldb.SBError())
        return data

    def _read_constants(self, address: int, size: int) -> Optional[bytes]:
        for pages in self.constants:
            if pages.start <= address < pages.end:
                return pages.read(address, min(size, pages.end - address))
        return None

    def _describe_module(self, module: lldb.SBModule) -> Dict[str, str]:
        path = module.GetFileSpec().fullpath
        return {"path": path, "start": hex(start_of(module, self.target))}

    def _is_on_this_host(self) -> bool:
        """LLDB's platform is also "host" after `gdb-remote` to another one."""
        try:
            program = f"/proc/{self.process.GetProcessID()}/exe"
            return not self.is_core and os.path.samefile(program, self.target.GetExecutable().fullpath)
        except OSError:
            return False


class LLDBConversation(Conversation):
    init_command = "lldb-init"

    def __init__(self, program: str, debugger: lldb.SBDebugger, result: lldb.SBCommandReturnObject) -> None:
        super().__init__(program)
        self.debugger = debugger
        self.result = result
        self.complaints = ""

    def list_processes(self) -> Sequence[HeldProcess]:
        targets = enumerate(self.debugger)
        return [Process(target, index) for index, target in targets if target.GetProcess().is_alive]

    def show(self, text: str, is_error: bool) -> None:
        if is_error:
            self.complaints += text
        else:
            self.result.write(text)

    def report(self, status: int) -> None:
        """LLDB puts its own word before each warning and error."""
        failure = f"rankscope has ended with status {status}"
        for message in map(str.strip, re.split(r"(?m)^rankscope: ", self.complaints)):
            if message.startswith(WARNING):
                self.result.AppendWarning(message[len(WARNING) :])
            elif message:
                failure = message
        if has_failed(status):
            self.result.SetError(failure)
        else:
            self.result.SetStatus(lldb.eReturnStatusSuccessFinishResult)


class Subcommand:
    """LLDB makes a command from the name of a class, so `install` derives one for each."""

    program = ""
    name = ""
    help = ""

    def __init__(self, _debugger: lldb.SBDebugger, _globals: Dict[str, object]) -> None:
        pass

    def __call__(
        self,
        debugger: lldb.SBDebugger,
        arguments: str,
        _context: lldb.SBExecutionContext,
        result: lldb.SBCommandReturnObject,
    ) -> None:
        conversation = LLDBConversation(self.program, debugger, result)
        lldb.rankscope_status = EXIT_FAILED
        try:
            lldb.rankscope_status = conversation.run([self.name, *split_arguments(arguments)])
        except Refusal as error:
            result.SetError(str(error))
        else:
            conversation.report(lldb.rankscope_status)

    def get_short_help(self) -> str:
        return self.help.partition("\n")[0]

    def get_long_help(self) -> str:
        return self.help.partition("\n")[2]

    def get_repeat_command(self, _line: str) -> str:
        """Keeps an empty line from running the command again."""
        return ""


def split_arguments(arguments: str) -> List[str]:
    try:
        return shlex.split(arguments)
    except ValueError as error:
        raise Refusal(str(error)) from None


def install(debugger: lldb.SBDebugger, encoded_settings: str) -> None:
    program, commands = decode_settings(encoded_settings)
    summary = "Show MPI queues and OpenMP threads, and say why a job hangs."
    details = (
        "rankscope COMMAND [FLAG...]\n\n"
        "The commands read every target, live or from a core, and no other rank.\n"
        "In Python, lldb.rankscope_status holds the last exit status, which is 3 for a deadlock."
    )
    # A variable of LLDB's own would take an expression, and that can allocate memory in the process.
    lldb.rankscope_status = None
    debugger.HandleCommand(f"command container add --overwrite -h '{summary}' -H '{details}' rankscope")
    for command in commands:
        class_name = command.name.title() + "Command"
        attributes = {"program": program, "name": command.name, "help": command.help}
        globals()[class_name] = type(class_name, (Subcommand,), attributes)
        debugger.HandleCommand(f"command script add --class {__name__}.{class_name} rankscope {command.name}")
