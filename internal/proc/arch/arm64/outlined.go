package arm64

// Unless told which processor to build for, compilers make each atomic operation a call of a small helper, such as
// __aarch64_cas4_acq. It tests a flag, and runs the one instruction if the processor has that.

import "github.com/rankscope/rankscope/pkg/target"

// decodeInlined gives the atomic instruction in place of a call of its helper.
func (a analyser) decodeInlined(address target.Address) (*instruction, bool) {
	inst, ok := a.Decode(address)
	if !ok || inst.op != call || inst.destination == 0 {
		return inst, ok
	}
	atomic, isHelper := a.atomicOf(inst.destination)
	if !isHelper {
		return inst, true
	}
	atomic.address = address
	atomic.clobbers = inst.clobbers
	atomic.setsFlags = true
	return atomic, true
}

// atomicOf takes the start of a function: perhaps bti, then adrp, ldrb, cbz, and the instruction.
func (a analyser) atomicOf(helper target.Address) (*instruction, bool) {
	first, ok := a.decodeAlone(helper)
	if ok && first.op == nothing {
		helper = first.Next()
	}
	flag, ok := a.decodeAlone(helper + instructionSize)
	if !ok || !flag.loadsAtomicsFlag() {
		return nil, false
	}
	atomic, ok := a.decodeAlone(helper + 3*instructionSize)
	return atomic, ok && (atomic.op == exchange || atomic.op == compareAndSwap)
}

// loadsAtomicsFlag recognises a helper's read of __aarch64_have_lse_atomics.
func (i *instruction) loadsAtomicsFlag() bool {
	return i.op == load && i.memory.size == 1 && i.memory.base.register == x16 && i.memory.parts[0] == x16
}
