// Package stack unwinds threads by .eh_frame. Packages callsite, dataflow and
// naming find out more about the frames that it gives.
package stack

import (
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/ehframe"
	"github.com/rankscope/rankscope/internal/proc/futex"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// MaxDepth bounds a stack. Deeper ones lose their outer frames, and say so.
const MaxDepth = 16384

// ErrNoThreads is the error for a target that does not implement [target.Threads].
var ErrNoThreads = errors.New("the target does not implement target.Threads. " + image.AdviceOnWrappers)

var errOnlyThreadPointer = errors.New("the target gives none of the thread's registers but its thread pointer")

// Trace is a thread's frames, innermost first.
type Trace struct {
	Thread target.Thread
	Frames []Frame
	// Syscall is the system call that the thread is in, if any.
	Syscall arch.Syscall
	// Pthread is the thread's pthread_t, or 0 if unknown.
	Pthread target.Address
	// Err says why outer frames are missing.
	Err error
}

// Unwinder keeps what it learns about each file, for use on every process that
// has loaded it. The zero value is ready, and it is safe for concurrent use.
type Unwinder struct {
	cache ruleCache
}

// All unwinds every thread of a process, the main one first.
func (u *Unwinder) All(img *image.Image) ([]Trace, error) {
	source, ok := img.Target.(target.Threads)
	if !ok {
		return nil, ErrNoThreads
	}
	threads, err := source.Threads()
	traces := make([]Trace, len(threads))
	for i, thread := range threads {
		traces[i] = u.Unwind(img, thread)
	}
	return traces, err
}

// Unwind walks one thread's stack. It stops, rather than guess, where a frame
// has no unwind information.
func (u *Unwinder) Unwind(img *image.Image, thread target.Thread) Trace {
	if thread.Registers == nil && thread.KernelWait == nil {
		return Trace{Thread: thread, Err: errors.New("the thread could not be stopped")}
	}
	abi := img.ABI()
	registers := thread.Registers
	if registers != nil && registers.PC == 0 && len(registers.General) == 0 {
		return Trace{Thread: thread, Pthread: img.Pthread(registers.ThreadPointer), Err: errOnlyThreadPointer}
	}
	known := ^arch.RegisterSet(0)
	if registers == nil {
		registers, known = abi.RegistersOfWait(thread.KernelWait)
	}
	w := walk{img: img, convention: abi.Convention(), cache: &u.cache, vectorLength: registers.VectorLength}
	frames, err := w.framesFrom(registers, known)
	call := syscallOf(img, thread, registers)
	// The recovery is costly, and threads that poll are often caught just after a call. So it is done only where a
	// reader needs the argument: for a call that has slept, and for a futex.
	mayBeOnFutex := call.Kind == arch.Futex || call.Kind == arch.Restart
	if call.LacksFirst && (call.Slept || mayBeOnFutex) {
		w.recoverFirstArgument(&call, &frames[0])
	}
	return Trace{
		Thread:  thread,
		Frames:  frames,
		Syscall: call,
		Pthread: img.Pthread(registers.ThreadPointer),
		Err:     err,
	}
}

func syscallOf(img *image.Image, thread target.Thread, registers *target.Registers) arch.Syscall {
	wait := thread.KernelWait
	if wait != nil && !wait.InSyscall {
		return arch.Syscall{}
	}
	call := futex.Identify(img, img.ABI().Syscall(img, registers))
	call.Slept = call.Slept || wait != nil
	return call
}

// walk is the unwinding of one thread.
type walk struct {
	img        *image.Image
	convention *arch.Convention
	cache      *ruleCache
	// vectorLength is the thread's, or 0.
	vectorLength int
}

func (w walk) framesFrom(registers *target.Registers, known arch.RegisterSet) ([]Frame, error) {
	frame := Frame{PC: registers.PC, Interrupted: true}
	for i := range min(len(registers.General), int(w.convention.RegisterCount)) {
		frame.Registers.Set(arch.Register(i), registers.General[i])
	}
	frame.Registers.Forget(^known | arch.RegisterSet(registers.Unknown))
	w.recoverLinkRegister(&frame)
	return w.framesOutwards(frame)
}

func (w walk) framesOutwards(frame Frame) ([]Frame, error) {
	const usualDepth = 16
	frames := make([]Frame, 0, usualDepth)
	for len(frames) < MaxDepth {
		caller, err := w.leave(&frame)
		frames = append(frames, frame)
		outermost := caller.PC == 0 && !caller.Interrupted
		if err != nil || outermost {
			return frames, err
		}
		frame = caller
	}
	return frames, fmt.Errorf("the stack is deeper than %d frames", MaxDepth)
}

// leave completes a frame and returns its caller, whose PC is 0 at the end of the stack.
func (w walk) leave(frame *Frame) (Frame, error) {
	sp, _ := frame.Registers.Get(w.convention.StackPointer)
	frame.SP = target.Address(sp)
	frame.Module = w.img.ModuleAt(frame.Position())
	rules, err := w.identifyFunction(frame)
	if !canBeTrusted(rules, frame.Module) {
		if caller, found := w.leaveByCode(frame); found {
			return caller, nil
		}
	}
	switch {
	case err != nil:
		return Frame{}, err
	case frame.Module == nil:
		return w.leaveNullCall(frame)
	default:
		return w.leaveByRules(frame, &rules.Row)
	}
}

func (w walk) leaveByRules(frame *Frame, row *ehframe.Row) (Frame, error) {
	returnRule := &row.Columns[w.convention.ReturnAddressColumn]
	if returnRule.Kind == ehframe.Undefined {
		return Frame{}, nil
	}
	w.recoverFramePointer(frame, row)
	cfa, ok := w.apply(&row.CFA, frame)
	if !ok {
		return Frame{}, fmt.Errorf("the caller of %v cannot be found", frame.PC)
	}
	frame.CFA = target.Address(cfa)
	returnAddress, ok := w.returnAddress(returnRule, frame)
	if !ok {
		return Frame{}, fmt.Errorf("the stack at %v is not readable", frame.CFA)
	}
	if !frame.hasPlausibleBounds() {
		return Frame{}, fmt.Errorf("the stack at %v is damaged", frame.SP)
	}
	caller := Frame{PC: returnAddress, Interrupted: frame.Signal}
	w.recoverRegisters(&caller.Registers, row, frame)
	return caller, nil
}

// identifyFunction fills in what a frame's module knows of its function, and returns the rules for leaving it.
// Code outside every module has none.
func (w walk) identifyFunction(frame *Frame) (*ehframe.Rules, error) {
	module := frame.Module
	if module == nil {
		return nil, nil
	}
	file, err := module.File()
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used: %w", module.Path, err)
	}
	found := w.cache.at(file, module.FileAddress(frame.Position()))
	frame.Symbol = found.symbol
	if found.err != nil {
		return nil, fmt.Errorf("%s at %v: %w", module.Name(), frame.PC, found.err)
	}
	frame.Function = module.LoadedAddress(found.rules.Start)
	frame.FunctionEnd = module.LoadedAddress(found.rules.End)
	frame.Signal = found.rules.SignalFrame
	return &found.rules, nil
}

// hasPlausibleBounds keeps a walk from going in circles.
func (f *Frame) hasPlausibleBounds() bool {
	switch {
	case f.Signal: // A handler may run on another stack.
		return true
	case f.Interrupted: // Only a frame that has made no call can be empty.
		return f.CFA >= f.SP
	default:
		return f.CFA > f.SP
	}
}

// leaveNullCall leaves a frame outside every module, which is possible only if the thread has
// just called a bad pointer. Nothing has run since, so all is as at a function's first instruction.
func (w walk) leaveNullCall(frame *Frame) (Frame, error) {
	analyser := w.img.Analyser()
	returnAddress, callerSP, ok := analyser.UndoCall(frame.Registers)
	atBadPointer := ok && frame.Interrupted && w.isBadPointer(frame.PC, returnAddress)
	if !atBadPointer || w.img.ModuleAt(returnAddress) == nil || !analyser.FollowsCall(returnAddress) {
		return Frame{}, fmt.Errorf("the code at %v belongs to no file", frame.PC)
	}
	frame.CFA = callerSP
	caller := Frame{PC: returnAddress, Registers: frame.Registers}
	caller.Registers.Set(w.convention.StackPointer, uint64(callerSP))
	return caller, nil
}

// isBadPointer reports whether no code lies at an address, and the call that ends at another could have led there.
func (w walk) isBadPointer(address, returnAddress target.Address) bool {
	const neverMapped = 4096
	if address < neverMapped {
		return true
	}
	// Code that was made at run time is readable. A core that lacks it says so.
	err := w.img.Target.ReadMemory(make([]byte, 1), address)
	call, _ := w.img.Analyser().CallBefore(returnAddress)
	return err != nil && !errors.Is(err, target.ErrNotSaved) && call.Destination == 0
}
