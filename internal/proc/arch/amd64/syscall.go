package amd64

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

const syscallLength = 2

// The kernel's results for a sleep that a signal or a tracer has broken into.
const (
	interrupted         = -4   // EINTR
	restart             = -512 // ERESTARTSYS
	restartAlways       = -513 // ERESTARTNOINTR
	restartIfNotHandled = -514 // ERESTARTNOHAND
	restartByBlock      = -516 // ERESTART_RESTARTBLOCK
)

// Syscall implements [arch.KernelABI].
func (Processor) Syscall(memory target.Memory, registers *target.Registers) arch.Syscall {
	call := arch.Syscall{Kind: syscallKindOf(memory, registers)}
	if call.Kind == arch.NoSyscall || !showsSyscall(registers) {
		return call
	}
	for i, register := range [...]arch.Register{rdi, rsi, rdx, r10, r8, r9} {
		call.Arguments[i] = registers.General[register]
	}
	switch int(registers.General[rax]) {
	case interrupted, restart, restartAlways, restartIfNotHandled, restartByBlock:
		call.Slept = true
	default:
		call.Slept = isSentBack(memory, registers)
	}
	call.Fails = int(registers.General[rax]) == interrupted
	return call
}

// showsSyscall reports whether the registers with a system call's number, result and arguments are all known.
func showsSyscall(registers *target.Registers) bool {
	needed := arch.SetOf(rax, rdi, rsi, rdx, r10, r8, r9)
	return len(registers.General) >= int(registerCount) && arch.RegisterSet(registers.Unknown)&needed == 0
}

// isSentBack reports a sleeper that the kernel had made ready to call again, when a second signal caught it.
//
// Evidence: it has not left the kernel, yet it stands before the instruction, with the call's number for a result.
func isSentBack(memory target.Memory, registers *target.Registers) bool {
	hasNumber := registers.InSyscall && int(registers.General[rax]) == registers.Syscall
	return hasNumber && isSyscallInstruction(memory, registers.PC)
}

func syscallKindOf(memory target.Memory, registers *target.Registers) arch.SyscallKind {
	if registers.InSyscall {
		return syscallKind(registers.Syscall)
	}
	if !showsSyscall(registers) {
		return arch.NoSyscall
	}
	result := int(registers.General[rax])
	// After a signal, the kernel sends a sleeper back to the instruction, with the number in rax again.
	if isSyscallInstruction(memory, registers.PC) {
		return syscallKind(result)
	}
	// Until then rax says that it is to be restarted.
	willRestart := result == restart || result == restartByBlock
	if willRestart && isSyscallInstruction(memory, registers.PC-syscallLength) {
		return arch.UnknownSleep
	}
	return arch.NoSyscall
}

func isSyscallInstruction(memory target.Memory, at target.Address) bool {
	var code [syscallLength]byte
	return memory.ReadMemory(code[:], at) == nil && code == [...]byte{0x0f, 0x05}
}

// The numbers of system calls, as in asm/unistd_64.h.
const (
	sysRead           = 0
	sysPoll           = 7
	sysSigprocmask    = 14
	sysReadv          = 19
	sysSelect         = 23
	sysSchedYield     = 24
	sysNanosleep      = 35
	sysGetpid         = 39
	sysAccept         = 43
	sysRecvfrom       = 45
	sysRecvmsg        = 47
	sysGetsockopt     = 55
	sysGettimeofday   = 96
	sysGetrusage      = 98
	sysGettid         = 186
	sysTime           = 201
	sysFutex          = 202
	sysRestartSyscall = 219
	sysClockGettime   = 228
	sysClockNanosleep = 230
	sysEpollWait      = 232
	sysEpollCtl       = 233
	sysPselect        = 270
	sysPpoll          = 271
	sysEpollPwait     = 281
	sysAccept4        = 288
	sysRecvmmsg       = 299
	sysGetcpu         = 309
	sysEpollPwait2    = 441
)

func syscallKind(number int) arch.SyscallKind {
	switch number {
	case sysSchedYield:
		return arch.Yield
	case sysNanosleep, sysClockNanosleep:
		return arch.Sleep
	case sysFutex:
		return arch.Futex
	case sysRestartSyscall:
		return arch.Restart
	case sysPoll, sysPpoll, sysSelect, sysPselect, sysEpollWait, sysEpollPwait, sysEpollPwait2, sysEpollCtl:
		return arch.Poll
	case sysRead, sysReadv, sysRecvfrom, sysRecvmsg, sysRecvmmsg, sysAccept, sysAccept4:
		return arch.Receive
	case sysClockGettime, sysGettimeofday, sysTime, sysGetrusage, sysGetpid, sysGettid, sysGetcpu,
		sysGetsockopt, sysSigprocmask:
		return arch.Inquiry
	default:
		return arch.OtherSyscall
	}
}
