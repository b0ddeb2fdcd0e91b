package amd64

import (
	"iter"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/symbolic"
	"github.com/rankscope/rankscope/pkg/target"
)

// References implements [arch.AccessorAnalyser].
func (a analyser) References(code arch.Code) iter.Seq[arch.Reference] {
	return func(yield func(arch.Reference) bool) {
		for inst := range a.sweep(code) {
			if reference, ok := inst.reference(); ok && !yield(reference) {
				return
			}
		}
	}
}

func (i *instruction) reference() (arch.Reference, bool) {
	if destination, direct := i.destination(); direct {
		return arch.Reference{Kind: arch.BranchedTo, Address: destination}, true
	}
	global, ok := i.global()
	switch i.Op {
	case x86asm.LEA:
		return arch.Reference{Kind: arch.AddressTaken, Address: global}, ok
	case x86asm.MOV, x86asm.PUSH:
		return arch.Reference{Kind: arch.ValueCopied, Address: global}, ok
	default:
		return arch.Reference{}, false
	}
}

// withHelpers lists a function's instructions, with the start of each function that it calls after the call.
func (a analyser) withHelpers(function arch.Code) []*instruction {
	const helperSize = 64
	var list []*instruction
	for inst := range a.sweep(function) {
		list = append(list, inst)
		if inst.Op != x86asm.CALL {
			continue
		}
		helper, direct := inst.destination()
		if !direct {
			continue
		}
		for inner := range a.sweep(arch.Code{Start: helper, Size: helperSize}) {
			list = append(list, inner)
		}
	}
	return list
}

// FirstAddressTaken implements [arch.AccessorAnalyser].
func (a analyser) FirstAddressTaken(function arch.Code) target.Address {
	for _, inst := range a.withHelpers(function) {
		if global, ok := inst.global(); ok && inst.Op == x86asm.LEA {
			return global
		}
	}
	return 0
}

// ThreadLocalOffset implements [arch.AccessorAnalyser]. In the initial-exec model the offset is loaded from the GOT.
// In a program, the linker makes a constant of that load.
func (a analyser) ThreadLocalOffset(function arch.Code) int64 {
	for _, inst := range a.withHelpers(function) {
		if offset, _ := inst.immediate(); offset < 0 && inst.Op == x86asm.MOV && inst.DataSize == 64 {
			return offset
		}
		if offset, ok := inst.fixedThreadLocal(); ok {
			return offset
		}
		slot, ok := inst.global()
		if !ok || inst.Op != x86asm.MOV {
			continue
		}
		if offset, _ := arch.Load(a.memory, slot, arch.WordSize); offset != 0 {
			return int64(offset)
		}
	}
	return 0
}

// fixedThreadLocal recognises the local-exec model, which has one number for a variable and its member together.
func (i *instruction) fixedThreadLocal() (offset int64, ok bool) {
	operand, _ := i.memoryOperand()
	return operand.Disp, operand.Segment == x86asm.FS && operand.Base == 0 && operand.Disp < 0
}

// ThreadLocalMember implements [arch.AccessorAnalyser].
func (a analyser) ThreadLocalMember(function arch.Code) (member, inner int64) {
	member = -1
	for _, inst := range a.withHelpers(function) {
		if _, isFixed := inst.fixedThreadLocal(); isFixed && member < 0 {
			member = 0
		}
		operand, ok := inst.memoryOperand()
		throughPointer := operand.Base != x86asm.RIP && operand.Base != x86asm.RSP && operand.Base != 0
		if !ok || !throughPointer {
			continue
		}
		if member >= 0 {
			return member, operand.Disp
		}
		if operand.Segment == x86asm.FS {
			member = operand.Disp
		}
	}
	return member, -1
}

// FieldsUsed implements [arch.AccessorAnalyser].
func (a analyser) FieldsUsed(function arch.Code) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for inst := range a.sweep(function) {
			if operand, ok := inst.memoryOperand(); ok && !yield(operand.Disp) {
				return
			}
		}
	}
}

// UsesOffset implements [arch.AccessorAnalyser].
func (a analyser) UsesOffset(function arch.Code, offset int64) bool {
	for _, inst := range a.withHelpers(function) {
		operand, _ := inst.memoryOperand()
		constant, _ := inst.immediate()
		if operand.Disp == offset || constant == offset {
			return true
		}
	}
	return false
}

// FieldsStored implements [arch.AccessorAnalyser].
func (a analyser) FieldsStored(function arch.Code) map[int64]bool {
	offsets := map[int64]bool{}
	for inst := range a.sweep(function) {
		operand, _ := inst.memoryOperand()
		// The size of a longer store, such as "rep stos", is only a bound.
		storesWords := inst.MemBytes >= arch.WordSize && inst.MemBytes <= widestVector
		if !inst.mayWriteMemory() || !storesWords || operand.Base == x86asm.RSP {
			continue
		}
		// A compiler may write two neighbours at once.
		for part := 0; part < inst.MemBytes; part += arch.WordSize {
			offsets[operand.Disp+int64(part)] = true
		}
	}
	return offsets
}

// FieldsStoringArgument implements [arch.AccessorAnalyser].
func (a analyser) FieldsStoringArgument(function arch.Code, n int) []int64 {
	return symbolic.Solve(a, function, nil).FieldsStoringArgument(n, (*instruction).wordStores)
}

func (i *instruction) wordStores() []symbolic.WordStore {
	operand, _ := i.memoryOperand()
	if i.Op != x86asm.MOV || !i.firstOperandIsMemory() || operand.Index != 0 {
		return nil
	}
	base, _, hasBase := generalRegister(operand.Base)
	source, width, fromRegister := generalRegister(i.Args[1])
	if !hasBase || !fromRegister || width != arch.WordSize {
		return nil
	}
	return []symbolic.WordStore{{Source: source, Base: base, Offset: operand.Disp}}
}

// FieldComparands implements [arch.AccessorAnalyser].
func (a analyser) FieldComparands(code arch.Code, offset int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		// holder is the register into which the field was last loaded.
		var holder x86asm.Arg
		for inst := range a.sweep(code) {
			usesField := inst.usesWordAt(offset)
			comparesField := inst.Op == x86asm.CMP && (usesField || inst.Args[0] == holder)
			if constant, ok := inst.immediate(); ok && comparesField && !yield(constant) {
				return
			}
			switch {
			case inst.Op == x86asm.MOV && usesField:
				holder = inst.Args[0]
			case inst.Args[0] == holder:
				holder = nil
			}
		}
	}
}

// usesWordAt reports whether the instruction uses the word at an offset in something other than the stack.
func (i *instruction) usesWordAt(offset int64) bool {
	operand, _ := i.memoryOperand()
	return operand.Disp == offset && operand.Base != x86asm.RSP && i.MemBytes == arch.WordSize
}
