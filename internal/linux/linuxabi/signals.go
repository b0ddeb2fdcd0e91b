package linuxabi

import (
	"encoding/binary"

	"github.com/rankscope/rankscope/pkg/target"
)

// SignalSize is how much of a siginfo_t [ParseSignal] needs.
const SignalSize = 24

// The signals by which a program dies of its own faults. Package syscall has the numbers of the machine that reads.
const (
	SIGILL  = 4
	SIGTRAP = 5
	SIGABRT = 6
	SIGBUS  = 7
	SIGFPE  = 8
	SIGSEGV = 11
	SIGSYS  = 31
)

// FaultName names the signals by which a program dies of its own faults. It is empty for any other.
func FaultName(number int) string {
	switch number {
	case SIGILL:
		return "SIGILL"
	case SIGABRT:
		return "SIGABRT"
	case SIGBUS:
		return "SIGBUS"
	case SIGFPE:
		return "SIGFPE"
	case SIGSEGV:
		return "SIGSEGV"
	case SIGSYS:
		return "SIGSYS"
	default:
		return ""
	}
}

// ParseSignal decodes the start of a siginfo_t.
func ParseSignal(raw []byte) target.Signal {
	// The detail is si_addr after a fault, and otherwise si_pid.
	const codeOffset, detailOffset = 8, 16
	number := int32(binary.LittleEndian.Uint32(raw))
	code := int32(binary.LittleEndian.Uint32(raw[codeOffset:]))
	// Only the kernel gives positive codes.
	signal := target.Signal{Number: int(number), Fault: code > 0}
	if signal.Fault {
		signal.Address = target.Address(binary.LittleEndian.Uint64(raw[detailOffset:]))
	} else {
		signal.Sender = int(binary.LittleEndian.Uint32(raw[detailOffset:]))
	}
	return signal
}
