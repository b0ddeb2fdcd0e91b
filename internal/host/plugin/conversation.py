"""A debugger's side of `rankscope serve`, whichever the debugger."""

import base64
import json
import os
import subprocess
from typing import IO, Dict, List, NamedTuple, Sequence, Tuple, Type

PROTOCOL = 1
# The registers of each processor. A debugger may know one of them by only one of its names.
REGISTERS = {
    "amd64": [f"r{number}" for number in range(8, 16)]
    + ["rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "rip", "fs_base", "orig_rax"],
    "arm64": [f"x{number}" for number in range(31)] + ["fp", "lr", "sp", "pc", "tpidr", "vg"],
}
USER_MEMORY_END = 2**63
NOT_HELD = "the process or its core does not hold it"

EXIT_DONE = 0
EXIT_DEADLOCK = 3
EXIT_NO_VERDICT = 4

Answer = Dict[str, object]


def processor_named(architecture: str) -> str:
    """Gives the protocol's name for one of gdb's or LLDB's, if it has one."""
    if architecture.startswith(("i386:x86-64", "x86_64")):
        return "amd64"
    return "arm64" if architecture == "aarch64" else architecture


class Refusal(Exception):
    """Why a request cannot be met, in words for the user."""


class Command(NamedTuple):
    name: str
    help: str
    flags: List[str]
    formats: List[str]


def decode_settings(encoded: str) -> Tuple[str, List[Command]]:
    """Gives the path of rankscope, and its commands."""
    settings = json.loads(base64.b64decode(encoded))
    program = os.fsdecode(base64.b64decode(settings["program"]))
    return program, [Command(**command) for command in settings["commands"]]


def has_failed(status: int) -> bool:
    return status not in (EXIT_DONE, EXIT_DEADLOCK, EXIT_NO_VERDICT)


class HeldProcess:
    """A stopped process, or a core."""

    def describe(self) -> Answer:
        raise NotImplementedError

    def read(self, address: int, size: int) -> bytes:
        """Gives every byte, or raises an error."""
        raise NotImplementedError


class Conversation:
    """One run of `rankscope serve`."""

    # The command that prints the plugin.
    init_command = ""
    # The errors that are answers to a request, and no faults of the plugin.
    refusals: Tuple[Type[Exception], ...] = (Refusal,)

    def __init__(self, program: str) -> None:
        self.program = program
        self.processes: Sequence[HeldProcess] = []

    def list_processes(self) -> Sequence[HeldProcess]:
        raise NotImplementedError

    def show(self, text: str, is_error: bool) -> None:
        raise NotImplementedError

    def run(self, arguments: List[str]) -> int:
        """Runs a command to its end, and gives its exit status."""
        try:
            child = subprocess.Popen(
                [self.program, "serve", *map(os.path.expanduser, arguments)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # In a session of its own, the child leaves Ctrl-C to the debugger.
                start_new_session=True,
            )
        except OSError as error:
            raise Refusal(f"{error}. Run `rankscope {self.init_command}` again.") from None
        with child:
            assert child.stdin and child.stdout
            try:
                self._converse(requests=child.stdout, answers=child.stdin)
            except BaseException:
                child.kill()
                raise
        return child.returncode

    def _converse(self, requests: IO[bytes], answers: IO[bytes]) -> None:
        for line in requests:
            request = json.loads(line)
            if "print" in request:
                self.show(request["text"], is_error=request["print"] != "stdout")
                continue
            try:
                if request["ask"] == "processes" and request["protocol"] == PROTOCOL:
                    answer = self._describe_processes()
                elif request["ask"] == "read":
                    answer = self._read(request["process"], int(request["address"], 16), request["size"])
                else:
                    answer = {"error": f"the plugin is too old. Run `rankscope {self.init_command}` again"}
            except self.refusals as error:
                answer = {"error": str(error)}
            answers.write(json.dumps(answer).encode() + b"\n")
            answers.flush()

    def _describe_processes(self) -> Answer:
        self.processes = self.list_processes()
        return {"processes": [process.describe() for process in self.processes]}

    def _read(self, index: int, address: int, size: int) -> Answer:
        if address + size > USER_MEMORY_END:
            raise Refusal(NOT_HELD)
        data = self.processes[index].read(address, size)
        return {"data": base64.b64encode(data).decode()}
