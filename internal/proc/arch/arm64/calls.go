package arm64

import (
	"iter"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/controlflow"
	"github.com/rankscope/rankscope/pkg/target"
)

// Branches implements [arch.CallAnalyser]. The call of an atomic operation's helper counts as that operation.
func (a analyser) Branches(code arch.Code) iter.Seq[arch.Branch] {
	return controlflow.Branches(controlflow.Sweep(a.decodeInlined, code))
}

// CallBefore implements [arch.CallAnalyser].
func (a analyser) CallBefore(returnAddress target.Address) (arch.Branch, bool) {
	inst, ok := a.Decode(returnAddress - instructionSize)
	if !ok || inst.op != call || inst.destination == 0 && inst.slot == 0 {
		return arch.Branch{}, false
	}
	return inst.Branch()
}

// CallRegisterBefore implements [arch.CallAnalyser].
func (a analyser) CallRegisterBefore(returnAddress target.Address) (arch.Register, bool) {
	inst, ok := a.decodeAlone(returnAddress - instructionSize)
	if !ok || inst.op != call {
		return 0, false
	}
	return inst.through()
}

// FollowsCall implements [arch.CallAnalyser].
func (a analyser) FollowsCall(address target.Address) bool {
	inst, ok := a.decodeAlone(address - instructionSize)
	return ok && inst.op == call
}

// StubSlot implements [arch.CallAnalyser]. A stub loads the slot into x17 and leaves its address in x16. It may start
// with bti, and check a signature before it jumps.
func (a analyser) StubSlot(stub target.Address) (target.Address, bool) {
	const longestStub = 6 * instructionSize
	state := simulation{}
	var slot target.Address
	for inst := range controlflow.Sweep(a.decodeAlone, arch.Code{Start: stub, Size: longestStub}) {
		if register, isIndirect := inst.through(); isIndirect {
			return slot, inst.op == jump && register == x17 && slot != 0
		}
		if inst.Written()&^arch.SetOf(x16, x17) != 0 || len(inst.Successors()) != 1 || !inst.fallsThrough() {
			break
		}
		if at, known := state.address(inst); known && inst.op == load {
			slot = at
		}
		state.step(inst)
	}
	return 0, false
}

// UndoCall implements [arch.CallAnalyser]. The return address is still in its register.
func (analyser) UndoCall(registers arch.Registers) (returnAddress, sp target.Address, ok bool) {
	link, ok := registers.Get(linkRegister)
	top, _ := registers.Get(stackPointer)
	return target.Address(link), target.Address(top), ok
}
