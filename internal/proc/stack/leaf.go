package stack

// Where a call leaves its return address in a register, a function that calls nothing never saves it. Many of glibc's
// system calls are such leaves, and the kernel does not give that register of a thread which cannot be stopped.

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// recoverLinkRegister supplies a leaf's return address, if just one call fits the rest of the stack.
func (w walk) recoverLinkRegister(frame *Frame) {
	link := arch.Register(w.convention.ReturnAddressColumn)
	if w.convention.PushedByCall != 0 {
		return
	}
	if _, known := frame.Registers.Get(link); known {
		return
	}
	leaf := *frame
	_, err := w.leave(&leaf)
	hasSavedLink := err == nil
	if hasSavedLink || leaf.Function == 0 {
		return
	}
	var fitting []target.Address
	for _, caller := range w.possibleCallers(leaf.SP) {
		for _, returnAddress := range w.returnsFrom(leaf.Function, caller) {
			trial := *frame
			trial.Registers.Set(link, uint64(returnAddress))
			if w.fitsStack(trial) {
				fitting = append(fitting, returnAddress)
			}
		}
	}
	if len(fitting) == 1 {
		frame.Registers.Set(link, uint64(fitting[0]))
	}
}

// possibleCallers lists the functions whose own return address lies above sp, and main, which is called by a pointer.
func (w walk) possibleCallers(sp target.Address) []target.Address {
	const longestSearch = 16 << 10
	main, _ := w.img.Lookup("main")
	functions := []target.Address{main.Address}
	for slot := sp; slot < sp+longestSearch; slot += arch.WordSize {
		word, err := w.img.Word(slot)
		if err != nil {
			break
		}
		functions = append(functions, w.calledBefore(w.withoutSignature(target.Address(word))))
	}
	slices.Sort(functions)
	return slices.Compact(functions)
}

// returnsFrom lists the addresses in a caller that follow a call of the leaf, or of a function that jumps to it.
func (w walk) returnsFrom(leaf, caller target.Address) []target.Address {
	code, _ := FunctionAt(w.img, caller)
	var addresses []target.Address
	for call := range w.img.Analyser().Branches(code) {
		if call.Kind == arch.Call && w.leadsTo(leaf, w.boundDestination(call)) {
			addresses = append(addresses, call.Address.Add(w.convention.CallSize))
		}
	}
	return addresses
}

func (w walk) leadsTo(leaf, function target.Address) bool {
	const longestWrapper = 256
	if function == leaf {
		return true
	}
	code, _ := FunctionAt(w.img, function)
	if code.Size > longestWrapper {
		return false
	}
	for jump := range w.img.Analyser().Branches(code) {
		if jump.Kind != arch.Call && w.boundDestination(jump) == leaf {
			return true
		}
	}
	return false
}

// fitsStack tests a trial return address. The walk must reach the end of the stack, and the frame outside the leaf's
// caller must have called that very function. For main, the C library's start of the program must follow instead.
func (w walk) fitsStack(leaf Frame) bool {
	frames, err := w.framesOutwards(leaf)
	if err != nil || len(frames) < 3 {
		return false
	}
	caller, outer := frames[1], frames[2:]
	if caller.Symbol != "main" {
		return w.calledBefore(outer[0].PC) == caller.Function
	}
	const startFrames = 3
	isStart := func(frame Frame) bool { return strings.HasPrefix(frame.Symbol, "__libc_start_main") }
	return len(outer) <= startFrames && slices.ContainsFunc(outer, isStart)
}
