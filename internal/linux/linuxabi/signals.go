package linuxabi

import (
	"encoding/binary"

	"github.com/rankscope/rankscope/pkg/target"
)

// SignalSize is how much of a siginfo_t [ParseSignal] needs.
const SignalSize = 24

// FaultName names the signals by which a program dies of its own faults. It is empty for any other.
func FaultName(number int) string {
	switch number {
	case 4:
		return "SIGILL"
	case 6:
		return "SIGABRT"
	case 7:
		return "SIGBUS"
	case 8:
		return "SIGFPE"
	case 11:
		return "SIGSEGV"
	case 31:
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
