package amd64

import (
	"iter"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/controlflow"
	"github.com/rankscope/rankscope/pkg/target"
)

// LookAhead implements [arch.WaitAnalyser].
func (a analyser) LookAhead(pc target.Address, registers arch.Registers, limit int) iter.Seq[arch.Access] {
	return func(yield func(arch.Access) bool) {
		start := controlflow.Path[simulation]{PC: pc, State: simulation{memory: a.memory, registers: registers}}
		for inst, before := range controlflow.Explore(a.Decode, start, limit, (*simulation).step) {
			if access, ok := before.access(inst); ok && !yield(access) {
				return
			}
		}
	}
}

// access describes an instruction's use of memory, if it has one and the address is known.
func (s *simulation) access(inst *instruction) (arch.Access, bool) {
	at, known := s.address(inst)
	if !known || inst.Op == x86asm.LEA {
		return arch.Access{}, false
	}
	return arch.Access{
		Kind:        accessKind(inst.Op),
		At:          at,
		Size:        inst.MemBytes,
		MayWrite:    inst.mayWriteMemory(),
		Instruction: inst.address,
		Registers:   s.registers,
	}, true
}

func accessKind(op x86asm.Op) arch.AccessKind {
	switch op {
	case x86asm.MOV:
		return arch.Move
	case x86asm.CALL:
		return arch.CallThrough
	default:
		return arch.Computation
	}
}

// Comparand implements [arch.WaitAnalyser].
func (a analyser) Comparand(access arch.Access) (uint64, bool) {
	const windowBytes = 24
	state := simulation{memory: a.memory, registers: access.Registers}
	tracked := trackedValue{accessedBy: access.Instruction}
	for inst := range a.sweep(arch.Code{Start: access.Instruction, Size: windowBytes}) {
		switch {
		case inst.Op == x86asm.CMP && tracked.isOperand(inst, 0):
			return state.operand(inst, 1)
		case inst.Op == x86asm.CMP && tracked.isOperand(inst, 1):
			return state.operand(inst, 0)
		case inst.Op == x86asm.CALL && tracked.isFirstArgument():
			secondArgument, known := state.registers.Get(rsi)
			return arch.Truncate(secondArgument, access.Size), known
		case inst.Op == x86asm.MOV && tracked.isOperand(inst, 1):
			tracked.holder = inst.Args[0]
		case !inst.onlyFallsThrough():
			return 0, false
		}
		state.step(inst)
	}
	return 0, false
}

// trackedValue is a value that one instruction takes from memory.
type trackedValue struct {
	accessedBy target.Address
	// holder is the operand into which it was last copied, or nil.
	holder x86asm.Arg
}

func (t trackedValue) isOperand(inst *instruction, n int) bool {
	if _, isMemory := inst.Args[n].(x86asm.Mem); isMemory && inst.address == t.accessedBy {
		return true
	}
	return t.holder != nil && inst.Args[n] == t.holder
}

func (t trackedValue) isFirstArgument() bool { return t.holder == x86asm.EDI || t.holder == x86asm.RDI }

func (i *instruction) onlyFallsThrough() bool {
	return i.Op != x86asm.CALL && i.Op != x86asm.JMP && len(i.Successors()) == 1
}
