// Package controlflow walks through machine code, whichever processor it is for.
package controlflow

import (
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// Instruction is a pointer to a processor's own decoded instruction.
type Instruction interface {
	comparable
	Address() target.Address
	// Next is the address of the following instruction.
	Next() target.Address
	// Successors lists where the function itself can go next. It is empty after a jump through a pointer.
	Successors() []target.Address
	// Branch describes a call or a jump.
	Branch() (arch.Branch, bool)
	// Written returns the registers that the instruction may change.
	Written() arch.RegisterSet
}

// Decoder gives the instruction at an address.
type Decoder[I Instruction] func(target.Address) (I, bool)

// IsCall reports whether an instruction is a call of any form.
func IsCall[I Instruction](inst I) bool {
	branch, _ := inst.Branch()
	return branch.Kind == arch.Call
}

// Sweep ranges over the instructions of some code in address order, up to the first that it cannot decode.
func Sweep[I Instruction](decode Decoder[I], code arch.Code) iter.Seq[I] {
	return func(yield func(I) bool) {
		for address := code.Start; address < code.End(); {
			inst, ok := decode(address)
			if !ok || !yield(inst) {
				return
			}
			address = inst.Next()
		}
	}
}

// Branches ranges over the calls and jumps among some instructions.
func Branches[I Instruction](instructions iter.Seq[I]) iter.Seq[arch.Branch] {
	return func(yield func(arch.Branch) bool) {
		for inst := range instructions {
			if branch, ok := inst.Branch(); ok && !yield(branch) {
				return
			}
		}
	}
}

// Calls lists the calls among some instructions.
func Calls[I Instruction](instructions []I) []arch.Branch {
	branches := slices.Collect(Branches(slices.Values(instructions)))
	return slices.DeleteFunc(branches, func(branch arch.Branch) bool { return branch.Kind != arch.Call })
}

// Path is a place in the code, and what is known on reaching it.
type Path[S any] struct {
	PC    target.Address
	State S
}

// Explore ranges over at most limit instructions that can follow a start, breadth first, with the state on first
// reaching each. step applies an instruction to a state, of which each successor then gets a copy.
func Explore[I Instruction, S any](decode Decoder[I], start Path[S], limit int, step func(*S, I)) iter.Seq2[I, *S] {
	return func(yield func(I, *S) bool) {
		queue := []Path[S]{start}
		seen := map[target.Address]bool{}
		for ; len(queue) > 0 && len(seen) < limit; queue = queue[1:] {
			current := &queue[0]
			inst, ok := decode(current.PC)
			if !ok || seen[current.PC] {
				continue
			}
			seen[current.PC] = true
			if !yield(inst, &current.State) {
				return
			}
			step(&current.State, inst)
			for _, next := range inst.Successors() {
				queue = append(queue, Path[S]{PC: next, State: current.State})
			}
		}
	}
}

// LoopSearch looks for short loops.
type LoopSearch[I Instruction] struct {
	Decode Decoder[I]
	// Allows says which instructions a loop may have, and Longest how many.
	Allows  func(I) bool
	Longest int
}

// Around gives the shortest loop through an address, starting there, or nil.
func (s LoopSearch[I]) Around(pc target.Address) []I { return s.extend(nil, pc) }

// extend goes on with a path until it comes back to its start. It gives nil if no extension does.
func (s LoopSearch[I]) extend(path []I, pc target.Address) []I {
	if len(path) > 0 && pc == path[0].Address() {
		return path
	}
	inst, ok := s.Decode(pc)
	if !ok || len(path) == s.Longest || !s.Allows(inst) {
		return nil
	}
	var shortest []I
	for _, next := range inst.Successors() {
		loop := s.extend(append(slices.Clip(path), inst), next)
		if loop != nil && (shortest == nil || len(loop) < len(shortest)) {
			shortest = loop
		}
	}
	return shortest
}
