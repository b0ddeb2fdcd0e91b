package arm64

// The kernel keeps no record of a stopped thread's system call. If the call is to be repeated, the thread stands on
// the instruction again, with all its arguments. Otherwise it stands behind it, and the result has replaced the first.

import (
	"strconv"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// syscallRegisters have the six arguments and the number.
const syscallRegisters arch.RegisterSet = 1<<6 - 1 | 1<<x8

// stage is how far a thread has come with a system call.
type stage uint8

const (
	outside stage = iota
	// inside is known only of a thread that cannot be stopped.
	inside
	toRepeat
	returned
)

func stageOf(memory target.Memory, registers *target.Registers) stage {
	if len(registers.General) < int(registerCount) || arch.RegisterSet(registers.Unknown)&syscallRegisters != 0 {
		return outside
	}
	if registers.InSyscall {
		return inside
	}
	a := analyser{memory: memory}
	if word, _ := a.wordAt(registers.PC); word == wordSystemCall {
		return toRepeat
	}
	if word, _ := a.wordAt(registers.PC - instructionSize); word == wordSystemCall {
		return returned
	}
	return outside
}

// Syscall implements [arch.KernelABI].
func (Processor) Syscall(memory target.Memory, registers *target.Registers) arch.Syscall {
	const interrupted = -4 // EINTR
	reached := stageOf(memory, registers)
	if reached == outside {
		return arch.Syscall{}
	}
	number := int(registers.General[x8])
	call := arch.Syscall{Kind: syscallKind(number)}
	copy(call.Arguments[:], registers.General)
	if isPause(registers) {
		call.Kind = arch.OtherSyscall
	}
	switch reached {
	case toRepeat:
		// A thread that is about to make the call for the first time looks the same.
		call.Slept = maySleep(number, call)
	case returned:
		call.Fails = int64(registers.General[x0]) == interrupted
		call.Slept = call.Fails
		call.Ended = !call.Fails
		call.Arguments[0] = 0
		call.LacksFirst = true
		call.Instruction = registers.PC - instructionSize
	case outside, inside:
	}
	return call
}

// isPause recognises pause(). arm64 has no such system call, so glibc makes a ppoll with no descriptors or time limit.
func isPause(registers *target.Registers) bool {
	const count, timeout = 1, 2
	return registers.General[x8] == sysPpoll && registers.General[count] == 0 && registers.General[timeout] == 0
}

// maySleep is false of the calls that a polling thread makes.
func maySleep(number int, call arch.Syscall) bool {
	const epollTimeout = 3
	switch {
	case call.Kind == arch.Yield, call.Kind == arch.Inquiry, number == sysEpollCtl:
		return false
	case number == sysEpollPwait:
		return int32(call.Arguments[epollTimeout]) != 0
	default:
		return syscallNames[number] != ""
	}
}

// The numbers of system calls, as in asm-generic/unistd.h.
const (
	sysEpollCtl       = 21
	sysEpollPwait     = 22
	sysPpoll          = 73
	sysRestartSyscall = 128
)

// syscallKind goes by the name, for the calls that have one.
func syscallKind(number int) arch.SyscallKind {
	const (
		clockGettime, schedYield, sigprocmask = 113, 124, 135
		getrusage, getcpu, gettimeofday       = 165, 168, 169
		getpid, gettid, getsockopt            = 172, 178, 209
	)
	switch number {
	case schedYield:
		return arch.Yield
	case sysEpollCtl:
		return arch.Poll
	case clockGettime, sigprocmask, getrusage, getcpu, gettimeofday, getpid, gettid, getsockopt:
		return arch.Inquiry
	}
	switch syscallNames[number] {
	case "nanosleep", "clock_nanosleep":
		return arch.Sleep
	case "futex":
		return arch.Futex
	case "restart_syscall":
		return arch.Restart
	case "ppoll", "pselect6", "epoll_pwait", "epoll_pwait2":
		return arch.Poll
	case "read", "readv", "recvfrom", "recvmsg", "recvmmsg", "accept", "accept4":
		return arch.Receive
	default:
		return arch.OtherSyscall
	}
}

// SyscallName implements [arch.KernelABI].
func (Processor) SyscallName(memory target.Memory, registers *target.Registers) string {
	reached := stageOf(memory, registers)
	if reached == outside {
		return ""
	}
	if isPause(registers) {
		return "pause"
	}
	number := int(registers.General[x8])
	if number == sysRestartSyscall {
		at := registers.PC - instructionSize
		if reached == toRepeat {
			at = registers.PC
		}
		setter, found := analyser{memory: memory}.lastWriter(x8, at)
		if found && setter.op == move && setter.inputs[0].register == noRegister {
			number = int(setter.inputs[0].constant)
		}
	}
	if name, known := syscallNames[number]; known {
		return name
	}
	return "system call " + strconv.Itoa(number)
}
