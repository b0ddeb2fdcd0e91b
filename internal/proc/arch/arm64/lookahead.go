package arm64

import (
	"iter"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/controlflow"
	"github.com/rankscope/rankscope/pkg/target"
)

// LookAhead implements [arch.WaitAnalyser].
func (a analyser) LookAhead(pc target.Address, registers arch.Registers, limit int) iter.Seq[arch.Access] {
	// What is one instruction elsewhere, with an operand in memory, is often two or three here.
	limit += limit / 2
	return func(yield func(arch.Access) bool) {
		start := controlflow.Path[simulation]{PC: pc, State: a.simulate(registers)}
		for inst, before := range controlflow.Explore(a.decodeInlined, start, limit, (*simulation).step) {
			for _, access := range before.accesses(inst) {
				if !yield(access) {
					return
				}
			}
		}
	}
}

// accesses describes an instruction's uses of memory, if their addresses are known.
func (s *simulation) accesses(inst *instruction) []arch.Access {
	at, known := s.address(inst)
	if !known || inst.memory.isInexact {
		return nil
	}
	access := arch.Access{
		At:          at,
		Size:        inst.memory.size,
		MayWrite:    inst.memory.writes,
		Instruction: inst.address,
		Registers:   s.registers,
	}
	if inst.op == load || inst.op == store {
		access.Kind = arch.Move
	}
	var all []arch.Access
	for range inst.memory.parts {
		all = append(all, access)
		access.At = access.At.Add(int64(access.Size))
	}
	return all
}

// Comparand implements [arch.WaitAnalyser].
func (a analyser) Comparand(access arch.Access) (uint64, bool) {
	const window = 8 * instructionSize
	loader, ok := a.decodeAlone(access.Instruction)
	if !ok || loader.op != load || len(loader.memory.parts) != 1 {
		return 0, false
	}
	state := a.simulate(access.Registers)
	state.step(loader)
	// holders are the registers that have the value.
	holders := arch.SetOf(loader.memory.parts[0])
	for inst := range a.sweep(arch.Code{Start: loader.Next(), Size: window}) {
		switch {
		case inst.isComparison() && holders.Has(inst.inputs[0].register):
			return state.operand(inst.inputs[1], inst.width)
		case inst.isComparison() && holders.Has(inst.inputs[1].register):
			return state.operand(inst.inputs[0], inst.width)
		case inst.op == call && holders.Has(x0):
			second, known := state.registers.Get(x1)
			return arch.Truncate(second, access.Size), known
		case inst.op >= call:
			return 0, false
		case inst.op == move && inst.inputs[0].isPlain() && holders.Has(inst.inputs[0].register):
			holders |= inst.Written()
		default:
			holders &^= inst.Written()
		}
		state.step(inst)
	}
	return 0, false
}
