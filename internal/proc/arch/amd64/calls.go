package amd64

import (
	"iter"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/controlflow"
	"github.com/rankscope/rankscope/pkg/target"
)

// The lengths that a call instruction can have.
const shortestCall, longestCall = 2, 9

// Branch implements [controlflow.Instruction].
func (i *instruction) Branch() (arch.Branch, bool) {
	destination, direct := i.destination()
	branch := arch.Branch{Address: i.address, Destination: destination}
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
	branch.Slot, _ = i.global()
	return branch, true
}

// Branches implements [arch.CallAnalyser].
func (a analyser) Branches(code arch.Code) iter.Seq[arch.Branch] {
	return controlflow.Branches(a.sweep(code))
}

// CallBefore implements [arch.CallAnalyser].
func (a analyser) CallBefore(returnAddress target.Address) (arch.Branch, bool) {
	// A call through the GOT is ff 15 and a distance. A direct one is e8 and a distance.
	const throughGOTLength, directLength = 6, 5
	var code [throughGOTLength]byte
	if a.memory.ReadMemory(code[:], returnAddress-throughGOTLength) != nil {
		return arch.Branch{}, false
	}
	var length int
	switch {
	case code[0] == 0xff && code[1] == 0x15:
		length = throughGOTLength
	case code[1] == 0xe8:
		length = directLength
	default:
		return arch.Branch{}, false
	}
	call, ok := a.callEndingAt(returnAddress, length)
	if !ok {
		return arch.Branch{}, false
	}
	return call.Branch()
}

// CallRegisterBefore implements [arch.CallAnalyser].
func (a analyser) CallRegisterBefore(returnAddress target.Address) (arch.Register, bool) {
	// r8 to r15 need a prefix, without which the same bytes name another register. So that form is tried first.
	const withPrefix, withoutPrefix = 3, 2
	for _, length := range []int{withPrefix, withoutPrefix} {
		if call, ok := a.callEndingAt(returnAddress, length); ok {
			register, _, throughRegister := generalRegister(call.Args[0])
			return register, throughRegister
		}
	}
	return 0, false
}

// FollowsCall implements [arch.CallAnalyser].
func (a analyser) FollowsCall(address target.Address) bool {
	for length := shortestCall; length <= longestCall; length++ {
		if _, ok := a.callEndingAt(address, length); ok {
			return true
		}
	}
	return false
}

func (a analyser) callEndingAt(end target.Address, length int) (*instruction, bool) {
	inst, ok := a.Decode(end - target.Address(length))
	return inst, ok && inst.Op == x86asm.CALL && inst.Next() == end
}

// StubSlot implements [arch.CallAnalyser].
func (a analyser) StubSlot(stub target.Address) (target.Address, bool) {
	const stubSize = 16
	for inst := range a.sweep(arch.Code{Start: stub, Size: stubSize}) {
		// The mold linker's stubs load an index into r11 first.
		loadsIndex := inst.Op == x86asm.MOV && inst.Args[0] == x86asm.R11L
		if inst.Op == x86asm.NOP || loadsIndex {
			continue
		}
		slot, ok := inst.global()
		return slot, ok && inst.Op == x86asm.JMP
	}
	return 0, false
}

// UndoCall implements [arch.CallAnalyser]. The call has pushed the return address.
func (a analyser) UndoCall(registers arch.Registers) (returnAddress, stackPointer target.Address, ok bool) {
	sp, _ := registers.Get(rsp)
	top, ok := arch.Load(a.memory, target.Address(sp), arch.WordSize)
	return target.Address(top), target.Address(sp + arch.WordSize), ok
}

// Leave implements [arch.CallAnalyser]. This processor's stubs, vdso and runtimes all have unwind rules.
func (analyser) Leave(target.Address, arch.Registers) (arch.Caller, bool) {
	return arch.Caller{}, false
}
