package amd64

import (
	"iter"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

func (a analyser) sweep(code arch.Code) iter.Seq[Instruction] {
	return Sweep(a.memory, code.Start, code.Size)
}

// mayWriteMemory is true of any instruction but a comparison that has memory as its first operand.
func (i Instruction) mayWriteMemory() bool {
	_, firstIsMemory := i.Args[0].(x86asm.Mem)
	return firstIsMemory && i.Op != x86asm.CMP
}

// Branch describes a call or a jump.
func (i Instruction) Branch() (arch.Branch, bool) {
	branch := arch.Branch{Address: i.Address}
	destination, direct := i.Destination()
	switch {
	case i.Op == x86asm.CALL:
		branch.Kind = arch.Call
	case i.Op == x86asm.JMP:
		branch.Kind = arch.Jump
	case direct:
		branch.Kind = arch.ConditionalJump
	default:
		return arch.Branch{}, false
	}
	if direct {
		branch.Destination = destination
	} else if slot, ok := i.Global(); ok {
		branch.Slot = slot
	}
	return branch, true
}

func (a analyser) Branches(code arch.Code) iter.Seq[arch.Branch] {
	return func(yield func(arch.Branch) bool) {
		for inst := range a.sweep(code) {
			if branch, ok := inst.Branch(); ok && !yield(branch) {
				return
			}
		}
	}
}

func (a analyser) CallBefore(returnAddress target.Address) (arch.Branch, bool) {
	inst, ok := CallBefore(a.memory, returnAddress)
	if !ok {
		return arch.Branch{}, false
	}
	return inst.Branch()
}

func (a analyser) CallRegisterBefore(returnAddress target.Address) (arch.Register, bool) {
	return CallThroughRegister(a.memory, returnAddress)
}

func (a analyser) FollowsCall(address target.Address) bool { return FollowsCall(a.memory, address) }

func (a analyser) StubSlot(stub target.Address) (target.Address, bool) {
	return StubSlot(a.memory, stub)
}

func (a analyser) UndoCall(registers arch.Registers) (returnAddress, stackPointer target.Address, ok bool) {
	sp, _ := registers.Get(RSP)
	top, ok := arch.Load(a.memory, target.Address(sp), arch.WordSize)
	return target.Address(top), target.Address(sp + arch.WordSize), ok
}

func (a analyser) LookAhead(pc target.Address, registers arch.Registers, limit int) iter.Seq[arch.Access] {
	return func(yield func(arch.Access) bool) {
		for old := range LookAhead(a.memory, pc, registers, limit) {
			if !yield(old.Neutral()) {
				return
			}
		}
	}
}

// Neutral converts an access.
func (a Access) Neutral() arch.Access {
	access := arch.Access{At: a.At, Size: a.MemBytes, MayWrite: a.mayWriteMemory(), Instruction: a.Address, Registers: a.before.Registers}
	switch a.Op {
	case x86asm.MOV:
		access.Kind = arch.Move
	case x86asm.CALL:
		access.Kind = arch.CallThrough
	default:
	}
	return access
}

func (a analyser) Comparand(access arch.Access) (uint64, bool) {
	inst, _ := Decode(a.memory, access.Instruction)
	return Access{inst, access.At, machine{access.Registers}}.Comparand(a.memory)
}

func (a analyser) SpinAt(pc target.Address, registers arch.Registers) (arch.Spin, bool) {
	spin, ok := SpinAt(a.memory, pc, registers)
	return arch.Spin{At: spin.At, Pauses: spin.Pauses, Computes: spin.Computes}, ok
}

func (a analyser) CallsInLoop(pc target.Address) (calls []arch.Branch) {
	for _, inst := range CallsInLoop(a.memory, pc) {
		call, _ := inst.Branch()
		calls = append(calls, call)
	}
	return calls
}

type neutralFlow struct{ *Flow }

// State adapts facts.
type State struct{ *Facts }

// Marks implements [arch.State].
func (s State) Marks() []uint64 { return s.Facts.Marks }

func (a analyser) Dataflow(function arch.Code, onCall arch.MarkFunc) arch.Dataflow {
	if onCall == nil {
		return neutralFlow{Follow(a.memory, function.Start, function.End(), nil)}
	}
	return neutralFlow{Follow(a.memory, function.Start, function.End(), func(inst Instruction, facts *Facts) {
		call, _ := inst.Branch()
		facts.Marks = onCall(call, State{facts})
	})}
}

func (f neutralFlow) Before(instruction target.Address) (arch.State, bool) {
	facts := f.Flow.Before(instruction)
	return State{facts}, facts != nil
}

func (f neutralFlow) BeforeCall(returnAddress target.Address) (arch.State, bool) {
	if call, ok := f.CallEndingAt(returnAddress); ok {
		return f.Before(call.Address)
	}
	return nil, false
}
