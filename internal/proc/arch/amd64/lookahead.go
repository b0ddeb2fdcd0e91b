package amd64

import (
	"encoding/binary"
	"iter"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/pkg/target"
)

// Access is a use of memory at a known address.
type Access struct {
	Instruction
	At target.Address
	// before is what the registers hold when the instruction is reached.
	before machine
}

// LookAhead ranges over the memory that a function would touch if it went on
// from pc, nearest first, within limit instructions. It takes both sides of
// each branch and steps over calls.
//
// A wait loop tests the same word again and again, so this finds what a
// spinning thread waits for whichever registers the compiler chose.
func LookAhead(memory target.Memory, pc target.Address, regs Registers, limit int) iter.Seq[Access] {
	type path struct {
		pc   target.Address
		regs machine
	}
	return func(yield func(Access) bool) {
		paths, seen := []path{{pc, machine{regs}}}, map[target.Address]bool{}
		for ; len(paths) > 0 && len(seen) < limit; paths = paths[1:] {
			p := paths[0]
			inst, ok := Decode(memory, p.pc)
			if seen[p.pc] || !ok {
				continue
			}
			seen[p.pc] = true
			if at, ok := p.regs.address(inst); ok && inst.Op != x86asm.LEA && !yield(Access{inst, at, p.regs}) {
				return
			}
			p.regs.step(memory, inst)
			for _, next := range inst.successors() {
				paths = append(paths, path{next, p.regs})
			}
		}
	}
}

// Comparand gives the number with which the accessed value is compared: at once,
// after it is loaded, or by a function that gets the two as its arguments.
func (a Access) Comparand(memory target.Memory) (uint64, bool) {
	const window = 24
	regs := a.before
	var loaded x86asm.Arg
	for inst := range Sweep(memory, a.Address, window) {
		isValue := func(arg x86asm.Arg) bool {
			_, isMemory := arg.(x86asm.Mem)
			return isMemory && inst.Address == a.Address || loaded != nil && arg == loaded
		}
		switch {
		case inst.Op == x86asm.CMP && isValue(inst.Args[0]):
			return regs.source(memory, inst, inst.Args[1])
		case inst.Op == x86asm.CMP && isValue(inst.Args[1]):
			return regs.source(memory, inst, inst.Args[0])
		case inst.Op == x86asm.CALL && (loaded == x86asm.EDI || loaded == x86asm.RDI):
			number, known := regs.Get(RSI)
			return truncate(number, a.MemBytes), known
		case inst.Op == x86asm.MOV && isValue(inst.Args[1]):
			loaded = inst.Args[0]
		case len(inst.successors()) != 1 || inst.Op == x86asm.CALL || inst.Op == x86asm.JMP:
			return 0, false
		}
		regs.step(memory, inst)
	}
	return 0, false
}

// successors lists where the function itself can go next.
func (i Instruction) successors() []target.Address {
	destination, direct := i.Destination()
	switch {
	case i.Op == x86asm.RET, i.Op == x86asm.UD2, i.Op == x86asm.HLT, i.Op == x86asm.INT, i.Op == x86asm.JMP && !direct:
		return nil
	case i.Op == x86asm.JMP:
		return []target.Address{destination}
	case direct && i.Op != x86asm.CALL:
		return []target.Address{destination, i.Next()}
	}
	return []target.Address{i.Next()}
}

// address computes an instruction's memory operand.
func (r *machine) address(inst Instruction) (target.Address, bool) {
	mem, ok := inst.Memory()
	if !ok || mem.Segment == x86asm.FS || mem.Segment == x86asm.GS {
		return 0, false
	}
	if global, ok := inst.Global(); ok {
		return global, true
	}
	base, baseKnown := r.operand(mem.Base)
	index, indexKnown := r.operand(mem.Index)
	return target.Address(base + index*uint64(mem.Scale)).Add(mem.Disp), baseKnown && indexKnown
}

// operand gives a register's value; an absent register counts as 0.
func (r *machine) operand(reg x86asm.Reg) (uint64, bool) {
	register, width, ok := general(reg)
	if !ok {
		return 0, reg == 0
	}
	value, known := r.Get(register)
	return truncate(value, width), known && width >= 4
}

func truncate(value uint64, width int) uint64 { return value << (64 - 8*width) >> (64 - 8*width) }

// step applies an instruction, and forgets each result that it cannot compute.
func (r *machine) step(memory target.Memory, inst Instruction) {
	value, known := r.result(memory, inst)
	r.Forget(inst.written())
	if register, width, ok := general(inst.Args[0]); ok && known && width >= 4 {
		r.Set(register, truncate(value, width))
	}
}

func (r *machine) result(memory target.Memory, inst Instruction) (uint64, bool) {
	switch inst.Op {
	case x86asm.LEA:
		at, known := r.address(inst)
		return uint64(at), known
	case x86asm.MOV:
		return r.source(memory, inst, inst.Args[1])
	case x86asm.ADD, x86asm.SUB:
		reg, isRegister := inst.Args[0].(x86asm.Reg)
		left, leftKnown := r.operand(reg)
		right, rightKnown := r.source(memory, inst, inst.Args[1])
		if inst.Op == x86asm.SUB {
			right = -right
		}
		return left + right, isRegister && leftKnown && rightKnown
	default:
		return 0, false
	}
}

func (r *machine) source(memory target.Memory, inst Instruction, operand x86asm.Arg) (uint64, bool) {
	switch arg := operand.(type) {
	case x86asm.Reg:
		return r.operand(arg)
	case x86asm.Imm:
		return uint64(arg), true
	}
	var raw [8]byte
	at, known := r.address(inst)
	known = known && inst.MemBytes <= len(raw) && memory.ReadMemory(raw[:inst.MemBytes], at) == nil
	return binary.LittleEndian.Uint64(raw[:]), known
}
