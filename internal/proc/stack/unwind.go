// Package stack unwinds threads by .eh_frame and names their frames.
package stack

import (
	"errors"
	"fmt"
	"sync"

	"github.com/go-delve/delve/pkg/dwarf/op"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/futex"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// MaxDepth bounds a stack. Deeper ones lose their outer frames, and say so.
const MaxDepth = 16384

// Frame is one machine frame.
type Frame struct {
	// PC is where the frame goes on: a return address unless Interrupted.
	PC target.Address
	// Interrupted marks the innermost frame and one that a signal broke into.
	Interrupted bool
	// Signal marks the kernel's frame below a signal handler.
	Signal bool
	// Registers has the callee-saved registers as this frame left them, and all
	// others too if it was interrupted.
	Registers arch.Registers
	// SP and CFA bound the frame's part of the stack. CFA is 0 if unknown.
	SP, CFA target.Address
	// Function and FunctionEnd bound the function's code, even if it has no name; 0 if unknown.
	Function, FunctionEnd target.Address
	// Module is nil for code outside every file.
	Module *image.Module
	// Symbol is the linker's name for the function, or empty.
	Symbol string
}

// Position is an address inside the instruction that the frame is executing.
func (f *Frame) Position() target.Address {
	if f.Interrupted || f.Signal {
		return f.PC
	}
	return f.PC - 1
}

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
	mu     sync.Mutex
	tables map[*elffile.File]*frameTable
	steps  map[codePosition]*step
}

type codePosition struct {
	file    *elffile.File
	address uint64
}

// step is all that is needed to leave a frame at one position.
type step struct {
	row
	function, functionEnd uint64
	signal                bool
	symbol                string
	err                   error
}

func (u *Unwinder) stepAt(position codePosition) *step {
	u.mu.Lock()
	defer u.mu.Unlock()
	if known, ok := u.steps[position]; ok {
		return known
	}
	if u.steps == nil {
		u.tables, u.steps = map[*elffile.File]*frameTable{}, map[codePosition]*step{}
	}
	if u.tables[position.file] == nil {
		u.tables[position.file] = newFrameTable(position.file.Frames())
	}
	symbol, _ := position.file.SymbolAt(position.address)
	function, err := u.tables[position.file].find(position.address)
	s := &step{symbol: symbol.Name, err: err}
	if err == nil {
		s.function, s.functionEnd, s.signal = function.start, function.end, function.common.signalFrame
		s.row, s.err = function.rulesAt(position.address)
	}
	u.steps[position] = s
	return s
}

// Unwind walks one thread's stack. It stops, rather than guess, where a frame
// has no unwind information.
func (u *Unwinder) Unwind(img *image.Image, thread target.Thread) Trace {
	trace := Trace{Thread: thread}
	if thread.Registers == nil {
		trace.Err = errors.New("the thread could not be stopped")
		return trace
	}
	trace.Thread.Registers = withSyscall(img, thread.Registers)
	trace.Syscall = futex.Identify(img, img.ABI().Syscall(img, thread.Registers))
	trace.Pthread = img.ABI().Pthread(thread.Registers.ThreadPointer)
	frame := Frame{PC: thread.Registers.PC, Interrupted: true}
	for i, value := range thread.Registers.General[:min(len(thread.Registers.General), int(amd64.RegisterCount))] {
		frame.Registers.Set(amd64.Register(i), value)
	}
	trace.Frames = make([]Frame, 0, 16)
	for len(trace.Frames) < MaxDepth {
		caller, err := u.leave(img, &frame)
		trace.Frames = append(trace.Frames, frame)
		if err != nil || caller.PC == 0 && !caller.Interrupted {
			trace.Err = err
			return trace
		}
		frame = caller
	}
	trace.Err = fmt.Errorf("the stack is deeper than %d frames", MaxDepth)
	return trace
}

// leave completes a frame and returns its caller, whose PC is 0 at the end of the stack.
func (u *Unwinder) leave(img *image.Image, frame *Frame) (Frame, error) {
	sp, _ := frame.Registers.Get(amd64.RSP)
	frame.SP = target.Address(sp)
	if frame.Module = img.ModuleAt(frame.Position()); frame.Module == nil {
		if caller, ok := frame.leaveNullCall(img); ok {
			return caller, nil
		}
		return Frame{}, fmt.Errorf("the code at %v belongs to no file", frame.PC)
	}
	file, err := frame.Module.File()
	if err != nil {
		return Frame{}, fmt.Errorf("%s cannot be used: %w", frame.Module.Path, err)
	}
	s := u.stepAt(codePosition{file, frame.Module.FileAddress(frame.Position())})
	if frame.Symbol = s.symbol; s.err != nil {
		return Frame{}, fmt.Errorf("%s at %v: %w", frame.Module.Name(), frame.PC, s.err)
	}
	frame.Function, frame.FunctionEnd, frame.Signal = frame.Module.LoadedAddress(s.function), frame.Module.LoadedAddress(s.functionEnd), s.signal
	if s.columns[returnAddressColumn].kind == undefined {
		return Frame{}, nil
	}
	cfa, ok := frame.recover(img, s.cfa)
	if !ok {
		return Frame{}, fmt.Errorf("the caller of %v cannot be found", frame.PC)
	}
	frame.CFA = target.Address(cfa)
	pc, ok := frame.recover(img, s.columns[returnAddressColumn])
	if !ok {
		return Frame{}, fmt.Errorf("the stack at %v is not readable", frame.CFA)
	}
	// Only a signal can change stacks, and only an interrupted frame can be empty.
	if !s.signal && (frame.CFA < frame.SP || frame.CFA == frame.SP && !frame.Interrupted) {
		return Frame{}, fmt.Errorf("the stack at %v is damaged", frame.SP)
	}
	caller := Frame{PC: target.Address(pc), Interrupted: s.signal}
	for register := range amd64.RegisterCount {
		var value uint64
		switch r := s.columns[register]; {
		case r.kind == unspecified && register == amd64.RSP:
			value, ok = cfa, true
		case r.kind == sameValue || r.kind == unspecified && register.CalleeSaved():
			value, ok = frame.Registers.Get(register)
		default:
			value, ok = frame.recover(img, r)
		}
		if ok {
			caller.Registers.Set(register, value)
		}
	}
	return caller, nil
}

// leaveNullCall is for a thread that has called a null pointer. Nothing has run since, so the return address is on top.
func (f *Frame) leaveNullCall(img *image.Image) (Frame, bool) {
	const neverMapped = 4096
	top, _ := img.Word(f.SP)
	caller := Frame{PC: target.Address(top), Registers: f.Registers}
	if !f.Interrupted || f.PC >= neverMapped || img.ModuleAt(caller.PC) == nil || !amd64.FollowsCall(img, caller.PC) {
		return Frame{}, false
	}
	f.CFA = f.SP + 8
	caller.Registers.Set(amd64.RSP, uint64(f.CFA))
	return caller, true
}

func (f *Frame) recover(img *image.Image, r rule) (uint64, bool) {
	var value uint64
	ok := true
	switch r.kind {
	case unspecified, undefined, sameValue:
		return 0, false
	case savedAtOffset, isOffset:
		value = uint64(f.CFA.Add(r.offset))
	case inRegister:
		value, ok = f.Registers.Get(amd64.Register(min(r.register, returnAddressColumn)))
		value += uint64(r.offset)
	case savedAtExpression, isExpression:
		value, ok = f.evaluate(img, r.expression)
	}
	if ok && (r.kind == savedAtOffset || r.kind == savedAtExpression) {
		saved, err := img.Word(target.Address(value))
		return saved, err == nil
	}
	return value, ok
}

// evaluate runs a DWARF expression. A register's rule starts with the CFA on the stack.
func (f *Frame) evaluate(memory target.Memory, expression []byte) (result uint64, ok bool) {
	// Delve's evaluator trusts its input, and divides by zero if told to.
	defer func() { ok = recover() == nil && ok }()
	// It also allocates whatever length follows this operation, which a jump can reach at any byte.
	for i := 0; i+1 < len(expression); i++ {
		if op.Opcode(expression[i]) == op.DW_OP_implicit_value && expression[i+1] >= 0x80 {
			return 0, false
		}
	}
	registers := op.DwarfRegisters{CFA: int64(f.CFA)}
	for register := range amd64.RegisterCount {
		if value, known := f.Registers.Get(register); known {
			registers.AddReg(uint64(register), op.DwarfRegisterFromUint64(value))
		}
	}
	registers.AddReg(returnAddressColumn, op.DwarfRegisterFromUint64(uint64(f.PC)))
	if f.CFA != 0 {
		expression = append([]byte{byte(op.DW_OP_call_frame_cfa)}, expression...)
	}
	value, pieces, err := op.ExecuteStackProgram(registers, expression, 8, func(p []byte, addr uint64) (int, error) {
		return len(p), memory.ReadMemory(p, target.Address(addr))
	})
	return uint64(value), err == nil && pieces == nil
}
