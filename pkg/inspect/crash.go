package inspect

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// crash gives nil unless the process died of its own doing. Users make cores of a hung job with the same signals.
func (l *look) crash(signal target.Signal, pid int) *snapshot.Crash {
	n := slices.IndexFunc(l.stacks, func(trace stack.Trace) bool { return trace.Thread.ID == signal.Thread })
	if n < 0 || linuxabi.FaultName(signal.Number) == "" {
		return nil
	}
	frames, at, explained := l.stacks[n].Frames, 0, signal.Sender != pid
	// Runtimes catch such a signal, print a backtrace and raise it again, from their handler or on its return.
	for i := 0; i+1 < len(frames); i++ {
		if !frames[i].Signal {
			continue
		}
		if first, known := l.caught(frames[i].SP, signal); known {
			signal, explained = first, true
		}
		at = i + 1
	}
	handled := at > 0
	if !handled && !explained && len(frames) > 0 {
		former := l.formerHandler(frames[0])
		if first, known := l.caught(former, signal); known {
			signal, explained = first, true
		}
		handled = former != 0
	}
	// Only a handler with a stack of its own leaves no trace of a fault.
	const abort, badCall = 6, 31
	if !explained && (handled || signal.Number == abort || signal.Number == badCall) && !slices.ContainsFunc(frames[at:], raises) {
		return nil
	}
	if !signal.Fault && signal.Sender != pid {
		return nil
	}
	crash := &snapshot.Crash{Signal: linuxabi.FaultName(signal.Number), Thread: l.stacks[n].Thread.ID, Fault: signal.Fault, Address: signal.Address}
	for _, frame := range frames[:at] {
		crash.Frame += len(l.inspector.names.locate(frame.Module, frame.Position(), isApplication(&frame)))
	}
	return crash
}

func raises(frame stack.Frame) bool {
	return strings.HasSuffix(frame.Symbol, "abort") || strings.HasSuffix(frame.Symbol, "raise") || strings.HasSuffix(frame.Symbol, "gsignal")
}

// These are offsets in the frame that the kernel makes for a handler, from its ucontext_t.
const savedSP, trapNumber, faultAddress, information = 160, 200, 216, 304

// formerHandler finds the frame of a handler that has just returned to a place. It still lies below the stack pointer.
func (l *look) formerHandler(place stack.Frame) target.Address {
	const deepest = 16 << 10
	for at := place.SP &^ 15; place.SP-at < deepest; at -= 16 {
		sp, _ := l.image.Word(at + savedSP)
		if pc, _ := l.image.Word(at + savedSP + 8); target.Address(sp) == place.SP && target.Address(pc) == place.PC {
			return at
		}
	}
	return 0
}

// caught reads why a handler runs from the frame that the kernel has made for it.
func (l *look) caught(frame target.Address, last target.Signal) (target.Signal, bool) {
	var saved [information + linuxabi.SignalSize]byte
	if l.image.ReadMemory(saved[:], frame) != nil {
		return last, false
	}
	if signal := linuxabi.ParseSignal(saved[information:]); signal.Number == last.Number {
		return signal, true
	}
	// Without SA_SIGINFO only the processor's trap is saved. A division by zero has the number 0.
	const pageFault, floatingPoint = 14, 8
	trap := binary.LittleEndian.Uint64(saved[trapNumber:])
	signal := target.Signal{Number: last.Number, Fault: true}
	if trap == pageFault {
		signal.Address = target.Address(binary.LittleEndian.Uint64(saved[faultAddress:]))
	}
	return signal, trap != 0 || last.Number == floatingPoint
}
