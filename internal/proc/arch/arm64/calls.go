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

// A PLT stub loads its slot into x17 and leaves the slot's address in x16. It may start with bti, and check a signature
// before it jumps.
const longestStub = 6 * instructionSize

// StubSlot implements [arch.CallAnalyser].
func (a analyser) StubSlot(address target.Address) (target.Address, bool) {
	for start := address; start > address-longestStub; start -= instructionSize {
		slot, isStub := a.slotOfStubFrom(start)
		if isStub {
			return slot, true
		}
		before, ok := a.decodeAlone(start - instructionSize)
		if !ok || !before.leadsOnInStub() {
			break
		}
	}
	return 0, false
}

// leadsOnInStub is true of what a stub may have before its jump.
func (i *instruction) leadsOnInStub() bool {
	return i.Written()&^arch.SetOf(x16, x17) == 0 && len(i.Successors()) == 1 && i.fallsThrough()
}

func (a analyser) slotOfStubFrom(stub target.Address) (target.Address, bool) {
	state := simulation{}
	var slot target.Address
	for inst := range controlflow.Sweep(a.decodeAlone, arch.Code{Start: stub, Size: longestStub}) {
		if register, isIndirect := inst.through(); isIndirect {
			return slot, inst.op == jump && register == x17 && slot != 0
		}
		if !inst.leadsOnInStub() {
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
