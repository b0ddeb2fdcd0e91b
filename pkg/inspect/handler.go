package inspect

// This file recognises a thread that is inside a handler for a fatal signal. The kernel records which signal that is
// only for a handler with SA_SIGINFO. For any other, the place of that record holds whatever lay on the stack.

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// signalMasker is a target that knows which signals its threads block.
type signalMasker interface {
	BlockedSignals(thread int) uint64
}

// mapper is a target that knows its address space.
type mapper interface {
	// MappingAt gives the file that is mapped at an address, which is empty for anonymous memory.
	MappingAt(address target.Address) (file string, mapped bool)
}

// caught is a fatal signal whose handler runs. Two are equal only if the thread has stayed where the signal found it.
type caught struct {
	// Crash lacks its Frame, which counts source frames.
	snapshot.Crash
	// handlerFrames counts the machine frames that handlers have added.
	handlerFrames int
	fingerprint   uint64
}

// delivery is one run of a signal handler.
type delivery struct {
	// context is the address of the kernel's frame.
	context target.Address
	// interrupted are the frames that the signal has broken into.
	interrupted []stack.Frame
	// blocked are the signals that the handler blocks, and the interrupted code did not. It is empty if unknown.
	blocked linuxabi.SignalSet
	// info may be left over from an earlier signal, or be none at all.
	info target.Signal
}

// findCaught gives the first fatal signal that a thread is handling, or nil.
func (p *Process) findCaught(trace *stack.Trace) *caught {
	isOutermost := true
	for i := len(trace.Frames) - 2; i >= 0; i-- {
		if !trace.Frames[i].Signal {
			continue
		}
		d := p.readDelivery(trace, i)
		crash, isFatal := p.faultOf(d)
		// A handler that raises a signal may only pass on one that a user has sent.
		if !isFatal && isOutermost {
			crash, isFatal = p.raisedIn(d)
		}
		if isFatal {
			crash.Thread = trace.Thread.ID
			return &caught{Crash: crash, handlerFrames: i + 1}
		}
		isOutermost = false
	}
	return nil
}

func (p *Process) readDelivery(trace *stack.Trace, index int) delivery {
	layout := p.image.ABI().SignalFrame()
	d := delivery{context: trace.Frames[index].SP, interrupted: trace.Frames[index+1:]}
	raw := make([]byte, linuxabi.SignalSize)
	if p.image.ReadMemory(raw, d.context.Add(layout.Info)) == nil {
		d.info = linuxabi.ParseSignal(raw)
	}
	before, _ := p.image.Word(d.context.Add(layout.Mask))
	d.blocked = p.blockedInHandler(trace, index) &^ linuxabi.SignalSet(before)
	return d
}

// blockedInHandler takes the mask that the next signal has saved, or else the thread's own.
func (p *Process) blockedInHandler(trace *stack.Trace, index int) linuxabi.SignalSet {
	for _, frame := range slices.Backward(trace.Frames[:index]) {
		if frame.Signal {
			saved, _ := p.image.Word(frame.SP.Add(p.image.ABI().SignalFrame().Mask))
			return linuxabi.SignalSet(saved)
		}
	}
	masker, ok := p.image.Target.(signalMasker)
	if !ok {
		return 0
	}
	return linuxabi.SignalSet(masker.BlockedSignals(trace.Thread.ID))
}

// faultOf reports whether the processor has raised the signal.
func (p *Process) faultOf(d delivery) (snapshot.Crash, bool) {
	fault, isFault := p.image.ABI().SavedFault(p.image, d.context)
	if !isFault {
		return snapshot.Crash{}, false
	}
	var file string
	var mapped bool
	if space, ok := p.image.Target.(mapper); ok && fault.OnPage {
		file, mapped = space.MappingAt(fault.Address)
	}
	isData := mapped && p.image.ModuleAt(fault.Address) == nil
	signal := d.signalOf(fault, isData && file != "")
	// The kernel blocks a signal during its handler, unless that has SA_NODEFER.
	if d.blocked != 0 && !d.blocked.Has(signal) && !d.confirms(fault, signal) {
		return snapshot.Crash{}, false
	}
	crash := snapshot.Crash{Signal: linuxabi.FaultName(signal), Fault: true, Address: fault.Address}
	if fault.OnPage && signal == linuxabi.SIGSEGV {
		crash.Overflow = isInOwnFrame(&d.interrupted[0], fault.Address)
		crash.Protected = isData && !crash.Overflow && fault.Address != d.interrupted[0].PC
	}
	return crash, true
}

// signalOf tells the two signals of a page fault apart. SIGBUS is for a file that lacks the page.
func (d delivery) signalOf(fault arch.Fault, inMappedFile bool) int {
	const segv, bus = linuxabi.SIGSEGV, linuxabi.SIGBUS
	switch {
	case !fault.OnPage:
		return fault.Signal
	case d.confirms(fault, segv):
		return segv
	case d.confirms(fault, bus):
		return bus
	case d.blocked.Has(segv) && !d.blocked.Has(bus):
		return segv
	case d.blocked.Has(bus) && !d.blocked.Has(segv), inMappedFile:
		return bus
	default:
		return segv
	}
}

// confirms reports whether the kernel's record is that of a fault.
func (d delivery) confirms(fault arch.Fault, signal int) bool {
	return d.info.Fault && d.info.Number == signal && (!fault.OnPage || d.info.Address == fault.Address)
}

// isInOwnFrame reports whether an address is part of the stack that a frame uses, or is about to.
func isInOwnFrame(frame *stack.Frame, address target.Address) bool {
	const probedAhead = 4096
	return address+probedAhead >= frame.SP && address < max(frame.CFA, frame.SP+arch.WordSize)
}

// raisedIn reports whether the thread has sent itself a fatal signal, as abort does.
func (p *Process) raisedIn(d delivery) (snapshot.Crash, bool) {
	inLibrary := d.interrupted
	caller := slices.IndexFunc(inLibrary, func(frame stack.Frame) bool { return !frame.InSystemLibrary() })
	if caller >= 0 {
		inLibrary = inLibrary[:caller]
	}
	if !slices.ContainsFunc(inLibrary, raisesSignal) {
		return snapshot.Crash{}, false
	}
	// The signal is the third argument of tgkill. Before 2.34 glibc makes another call, and the mask must tell.
	argument, _ := inLibrary[0].Registers.Get(p.image.ABI().Convention().Arguments[2])
	signal := int(argument)
	switch {
	case slices.ContainsFunc(inLibrary, aborts):
		signal = linuxabi.SIGABRT
	case signal == 0:
		signal = d.blocked.Only()
	}
	name := linuxabi.FaultName(signal)
	return snapshot.Crash{Signal: name}, name != ""
}

func aborts(frame stack.Frame) bool { return strings.HasSuffix(frame.Symbol, "abort") }

// readCaught needs the process to stand still.
func (s *sample) readCaught(trace *stack.Trace) *caught {
	found := s.findCaught(trace)
	if found != nil {
		found.fingerprint = s.fingerprint(trace.Frames[found.handlerFrames:])
	}
	return found
}

// caughtHistory tells a thread that stays in a handler from one that handles faults on purpose, and goes on.
type caughtHistory struct {
	samples int
	// streaks has, by the ids of threads, what the last sample has found.
	streaks map[int]streak
}

type streak struct {
	caught
	samples int
}

// addCaughtSignals marks the threads that were found at the same fault in every sample, or in the last several.
func (s *sample) addCaughtSignals() {
	const several = 4
	history := &s.caughtHistory
	earlier := history.streaks
	history.samples++
	history.streaks = nil
	for i := range s.threads {
		found := s.threads[i].caught
		if found == nil {
			continue
		}
		run := streak{caught: *found, samples: 1}
		if before := earlier[found.Thread]; before.isSameFault(found) {
			run.samples += before.samples
		}
		if history.streaks == nil {
			history.streaks = map[int]streak{}
		}
		history.streaks[found.Thread] = run
		if run.samples >= min(history.samples, several) {
			s.result.Threads[i].Caught = s.describeCaught(&s.stacks[i], found)
		}
	}
}

// isSameFault passes over what the handler does meanwhile.
func (c caught) isSameFault(later *caught) bool {
	return c.Crash == later.Crash && c.fingerprint == later.fingerprint
}

func (p *Process) describeCaught(trace *stack.Trace, found *caught) *snapshot.Crash {
	crash := found.Crash
	crash.Frame = p.inspector.namer.sourceFrames(trace.Frames[:found.handlerFrames])
	return &crash
}
