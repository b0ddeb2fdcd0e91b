package arm64

// This file finds the members that code uses.

import (
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/symbolic"
)

// ThreadLocalOffset implements [arch.AccessorAnalyser].
func (a analyser) ThreadLocalOffset(function arch.Code) int64 {
	for step := range a.trace(function) {
		if step.place.kind == threadLocal {
			return step.place.source
		}
	}
	return 0
}

// ThreadLocalMember implements [arch.AccessorAnalyser].
func (a analyser) ThreadLocalMember(function arch.Code) (member, inner int64) {
	member = -1
	for step := range a.trace(function) {
		switch {
		case step.memory == nil || !step.place.isInStructure():
		case member >= 0:
			return member, step.place.offset
		case step.place.kind == threadLocal:
			member = step.place.offset
		}
	}
	return member, -1
}

// PthreadOffset implements [arch.AccessorAnalyser]. A struct pthread ends at the thread pointer, and its size changes
// with glibc's release. A static program may have only one of the two things that tell it.
func (a analyser) PthreadOffset(lookup func(name string) arch.Code) (int64, bool) {
	for step := range a.trace(lookup("pthread_self")) {
		if step.result == x0 && step.value.kind == threadLocal && step.value.offset < 0 {
			return step.value.offset, true
		}
	}
	size, isKnown := arch.Load(a.memory, lookup("_thread_db_sizeof_pthread").Start, 4)
	return -int64(size), isKnown
}

// fields lists the offsets at which an instruction uses a structure. A constant that the code has added to the pointer
// before may be part of the offset, or lead to another structure, so both readings are given.
func (t traced) fields() []int64 {
	if t.memory == nil || t.memory.isInexact || !t.place.isInStructure() {
		return nil
	}
	starts := []int64{t.place.offset}
	if own, isFixed := t.memory.offset.number(arch.WordSize); isFixed && own != t.place.offset {
		starts = append(starts, own)
	}
	var offsets []int64
	for _, start := range starts {
		for n := range t.memory.parts {
			offsets = append(offsets, start+int64(n*t.memory.size))
		}
	}
	return offsets
}

// FieldsUsed implements [arch.AccessorAnalyser].
func (a analyser) FieldsUsed(function arch.Code) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for step := range a.trace(function) {
			for _, offset := range step.fields() {
				if !yield(offset) {
					return
				}
			}
		}
	}
}

// UsesOffset implements [arch.AccessorAnalyser].
func (a analyser) UsesOffset(function arch.Code, offset int64) bool {
	isOffset := func(o operand) bool { return o.register == noRegister && int64(o.constant) == offset }
	for step := range a.trace(function) {
		if slices.Contains(step.fields(), offset) || slices.ContainsFunc(step.inputs, isOffset) {
			return true
		}
	}
	return false
}

// FieldsStored implements [arch.AccessorAnalyser].
func (a analyser) FieldsStored(function arch.Code) map[int64]bool {
	offsets := map[int64]bool{}
	for step := range a.trace(function) {
		if step.op != store || step.memory.size < arch.WordSize {
			continue
		}
		// A register that lasts over calls is taken to have the structure's own address, however it came by that.
		own, isFixed := step.memory.offset.number(arch.WordSize)
		if isFixed && !callerSaved.Has(step.memory.base.register) {
			step.place.offset = own
		}
		for _, start := range step.fields() {
			// A compiler may write two neighbours at once.
			for part := 0; part < step.memory.size; part += arch.WordSize {
				offsets[start+int64(part)] = true
			}
		}
	}
	return offsets
}

// FieldsStoringArgument implements [arch.AccessorAnalyser].
func (a analyser) FieldsStoringArgument(function arch.Code, n int) []int64 {
	return symbolic.Solve(a, function, nil).FieldsStoringArgument(n, (*instruction).wordStores)
}

func (i *instruction) wordStores() []symbolic.WordStore {
	if i.op != store || i.memory.size != arch.WordSize {
		return nil
	}
	offset, isFixed := i.memory.offset.number(arch.WordSize)
	var stores []symbolic.WordStore
	for _, source := range i.memory.parts {
		if isFixed && source != noRegister {
			stores = append(stores, symbolic.WordStore{Source: source, Base: i.memory.base.register, Offset: offset})
		}
		offset += arch.WordSize
	}
	return stores
}

// FieldComparands implements [arch.AccessorAnalyser].
func (a analyser) FieldComparands(code arch.Code, offset int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		// holders are the registers into which the field was loaded.
		var holders arch.RegisterSet
		for step := range a.trace(code) {
			if step.isComparison() && holders.Has(step.inputs[0].register) {
				if constant, ok := step.inputs[1].number(step.width); ok && !yield(constant) {
					return
				}
			}
			holders = holders&^step.Written() | step.loadsWordAt(offset)
		}
	}
}

// loadsWordAt gives the register into which an instruction loads the word at an offset in a structure, if any.
func (t traced) loadsWordAt(offset int64) arch.RegisterSet {
	if t.op != load || t.memory.size != arch.WordSize {
		return 0
	}
	n := slices.Index(t.fields(), offset)
	if n < 0 {
		return 0
	}
	return arch.SetOf(t.memory.parts[n%len(t.memory.parts)])
}
