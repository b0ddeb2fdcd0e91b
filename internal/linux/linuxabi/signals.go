package linuxabi

import (
	"encoding/binary"

	"github.com/rankscope/rankscope/pkg/target"
)

// SignalSize is how much of a siginfo_t [ParseSignal] needs.
const SignalSize = 24

// FaultName names the signals by which a program dies of its own faults. It is empty for any other.
func FaultName(number int) string {
	return map[int]string{4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV", 31: "SIGSYS"}[number]
}

// ParseSignal decodes the start of a siginfo_t.
func ParseSignal(raw []byte) target.Signal {
	const code, detail = 8, 16
	signal := target.Signal{Number: int(int32(binary.LittleEndian.Uint32(raw))), Fault: int32(binary.LittleEndian.Uint32(raw[code:])) > 0}
	if signal.Fault {
		signal.Address = target.Address(binary.LittleEndian.Uint64(raw[detail:]))
	} else {
		signal.Sender = int(binary.LittleEndian.Uint32(raw[detail:]))
	}
	return signal
}
