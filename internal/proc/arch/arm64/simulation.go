package arm64

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// simulation works out what instructions would put in the registers of a stopped
// thread. It ignores what they would write to memory.
type simulation struct {
	registers arch.Registers
	// load reads memory. Where it is nil, none is known.
	load func(at target.Address, size int) (uint64, bool)
}

func (a analyser) simulate(registers arch.Registers) simulation {
	load := func(at target.Address, size int) (uint64, bool) { return arch.Load(a.memory, at, size) }
	return simulation{registers: registers, load: load}
}

// step applies an instruction, and forgets each result that it cannot compute.
func (s *simulation) step(inst *instruction) {
	before := *s
	s.registers.Forget(inst.Written())
	if inputs, known := before.inputs(inst); known && inst.isPure() {
		s.set(inst.result, inst.compute(inputs))
	}
	at, hasAddress := before.address(inst)
	if !hasAddress {
		return
	}
	memory := inst.memory
	if base, _ := before.operand(memory.base, arch.WordSize); memory.step != 0 {
		s.set(memory.base.register, base+uint64(memory.step))
	}
	if inst.op != load || s.load == nil {
		return
	}
	for n, register := range memory.parts {
		if number, known := s.load(at.Add(int64(n*memory.size)), memory.size); known {
			s.set(register, inst.widened(number))
		}
	}
}

// widened gives what a load puts in a register.
func (i *instruction) widened(loaded uint64) uint64 {
	if i.memory.isSigned {
		loaded = uint64(arch.Signed(loaded, i.memory.size))
	}
	return arch.Truncate(loaded, i.width)
}

func (s *simulation) set(register arch.Register, number uint64) {
	if register != noRegister {
		s.registers.Set(register, number)
	}
}

func (s *simulation) operand(o operand, width int) (uint64, bool) {
	held, known := s.registers.Get(o.register)
	return o.valueFrom(held, width), known || o.register == noRegister
}

// inputs gives false unless all are known.
func (s *simulation) inputs(inst *instruction) (numbers [3]uint64, allKnown bool) {
	for n, input := range inst.inputs {
		number, known := s.operand(input, inst.width)
		if !known {
			return numbers, false
		}
		numbers[n] = number
	}
	return numbers, true
}

// address gives false for an instruction that uses no memory, or none whose address is known.
func (s *simulation) address(inst *instruction) (target.Address, bool) {
	if inst.memory == nil {
		return 0, false
	}
	base, baseKnown := s.operand(inst.memory.base, arch.WordSize)
	offset, offsetKnown := s.operand(inst.memory.offset, arch.WordSize)
	return target.Address(base + offset), baseKnown && offsetKnown && base != 0
}
