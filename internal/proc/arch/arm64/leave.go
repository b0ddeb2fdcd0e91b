package arm64

// Much arm64 code has no unwind rules: the vdso, the linker's stubs, and libomp's __kmp_invoke_microtask. But code
// that returns must restore what it has saved, so this file follows it to its return.

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/controlflow"
	"github.com/rankscope/rankscope/pkg/target"
)

// Leave implements [arch.CallAnalyser].
func (a analyser) Leave(pc target.Address, registers arch.Registers) (arch.Caller, bool) {
	const mostInstructions = 512
	if a.isSignalReturn(pc) {
		return a.interruptedBySignal(registers)
	}
	step := func(m *machine, inst *instruction) {
		// Other paths share what has been written so far.
		m.Known = m.Copy()
		m.apply(inst)
	}
	start := controlflow.Path[machine]{PC: pc, State: *a.newMachine(registers)}
	for inst, before := range controlflow.Explore(a.decodeAlone, start, mostInstructions, step) {
		caller := arch.Caller{Registers: before.Registers}
		// A path that runs on from a call which never returns has lost the link register.
		link, hasLink := caller.Registers.Get(linkRegister)
		_, hasStack := caller.Registers.Get(stackPointer)
		if inst.leavesFunction() && hasLink && hasStack {
			caller.PC = target.Address(link)
			caller.Registers.Forget(callerSaved)
			return caller, true
		}
	}
	return arch.Caller{}, false
}

// leavesFunction is true of a return, and of the jump of a stub.
func (i *instruction) leavesFunction() bool {
	if i.op == ret {
		return i.inputs[0].register == linkRegister
	}
	register, _ := i.through()
	return i.op == jump && (register == x16 || register == x17)
}
