package inspect

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// death is what a thread's stack shows of the signal that ended its process.
//
// Runtimes catch a fatal signal, print a backtrace, and raise it again, from their handler or on
// its return. So the signal in a core is often the process's own, and the first one is on the stack.
type death struct {
	// signal is the earliest that is known.
	signal target.Signal
	// causeKnown says that signal is not one that the process may have raised again.
	causeKnown bool
	// handled says that a handler runs, or has just returned.
	handled bool
	// handlerFrames counts the machine frames that handlers have added.
	handlerFrames int
}

// crash gives nil unless the process died of its own doing. Users make cores of a hung job with the same signals.
func (p *Process) crash(last target.Signal, pid int) *snapshot.Crash {
	trace := p.traceOf(last.Thread)
	if trace == nil {
		return nil
	}
	if p.isAtOwnTrap(last, trace) {
		return &snapshot.Crash{Signal: "SIGTRAP", Thread: trace.Thread.ID, Fault: true, Address: last.Address}
	}
	if linuxabi.FaultName(last.Number) == "" {
		return nil
	}
	// A process that hangs in a handler has crashed before, but may have died of a user's signal.
	frames := trace.Frames
	first := p.findCaught(trace)
	if first != nil {
		frames = frames[:first.handlerFrames-1]
	}
	d := traceDeath(p.image, frames, last, pid)
	if !d.isOwnDoing(frames, pid) {
		return nil
	}
	if first != nil {
		crash := p.describeCaught(trace, first)
		crash.Protected = false
		return crash
	}
	return &snapshot.Crash{
		Signal:  linuxabi.FaultName(d.signal.Number),
		Thread:  trace.Thread.ID,
		Frame:   p.inspector.namer.sourceFrames(trace.Frames[:d.handlerFrames]),
		Fault:   d.signal.Fault,
		Address: d.signal.Address,
	}
}

func (p *Process) isAtOwnTrap(last target.Signal, trace *stack.Trace) bool {
	isTrap := last.Number == linuxabi.SIGTRAP && last.Fault && len(trace.Frames) > 0
	return isTrap && p.image.ABI().IsOwnTrap(p.image, trace.Frames[0].PC)
}

func traceDeath(img *image.Image, frames []stack.Frame, last target.Signal, pid int) death {
	d := death{signal: last, causeKnown: last.Sender != pid}
	for i, frame := range frames {
		if hasInterrupted := i+1 < len(frames); frame.Signal && hasInterrupted {
			d.learnFromSignalFrame(img, frame.SP)
			d.handlerFrames = i + 1
		}
	}
	if d.handled || d.causeKnown || len(frames) == 0 {
		return d
	}
	if signalFrame, found := findFormerSignalFrame(img, frames[0]); found {
		d.learnFromSignalFrame(img, signalFrame)
	}
	return d
}

// learnFromSignalFrame reads why a handler was run from the frame that the kernel has made for it.
func (d *death) learnFromSignalFrame(img *image.Image, frame target.Address) {
	d.handled = true
	info := make([]byte, linuxabi.SignalSize)
	if img.ReadMemory(info, frame+target.Address(img.ABI().SignalFrame().Info)) != nil {
		return
	}
	first := linuxabi.ParseSignal(info)
	known := first.Number == d.signal.Number
	if !known {
		// Without SA_SIGINFO the kernel saves only the processor's own record.
		var fault arch.Fault
		fault, known = img.ABI().SavedFault(img, frame)
		first = target.Signal{Number: d.signal.Number, Fault: true, Address: fault.Address}
	}
	if known {
		d.signal = first
		d.causeKnown = true
	}
}

// findFormerSignalFrame finds the frame of a handler that has just returned to a place.
// It still lies below the stack pointer.
func findFormerSignalFrame(img *image.Image, place stack.Frame) (frame target.Address, found bool) {
	const deepest = 16 << 10
	layout := img.ABI().SignalFrame()
	alignment := target.Address(layout.Alignment)
	holds := func(address, want target.Address) bool {
		word, err := img.Word(address)
		return err == nil && target.Address(word) == want
	}
	for frame = place.SP - place.SP%alignment; place.SP-frame < deepest; frame -= alignment {
		savedSP := frame + target.Address(layout.SavedSP)
		savedPC := frame + target.Address(layout.SavedPC)
		if holds(savedSP, place.SP) && holds(savedPC, place.PC) {
			return frame, true
		}
	}
	return 0, false
}

func (d *death) isOwnDoing(frames []stack.Frame, pid int) bool {
	if !d.signal.Fault && d.signal.Sender != pid {
		return false
	}
	if d.causeKnown {
		return true
	}
	// The process has sent the signal itself, but perhaps only to pass on one that a user has sent.
	// With no handler in sight, a signal that only faults raise has gone through one with a stack of its own.
	name := linuxabi.FaultName(d.signal.Number)
	onlyFaultsRaiseIt := name != "SIGABRT" && name != "SIGSYS"
	if onlyFaultsRaiseIt && !d.handled {
		return true
	}
	return slices.ContainsFunc(frames[d.handlerFrames:], raisesSignal)
}

func raisesSignal(frame stack.Frame) bool {
	return slices.ContainsFunc([]string{"abort", "raise", "gsignal"}, func(function string) bool {
		return strings.HasSuffix(frame.Symbol, function)
	})
}
