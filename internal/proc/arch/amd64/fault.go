package amd64

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// Offsets in a ucontext_t.
const (
	contextRDI        = 104
	contextRSI        = 112
	contextSP         = 160
	contextPC         = 168
	contextFlags      = 176
	contextTrapNumber = 200
	contextCR2        = 216
	contextMask       = 296
	contextSize       = 304
)

// The processor's exceptions.
const (
	divideError       = 0
	invalidOpcode     = 6
	stackFault        = 12
	generalProtection = 13
	pageFault         = 14
	x87Error          = 16
	alignmentCheck    = 17
	simdError         = 19
)

// resumeFlag is set in the saved flags by a fault, so that its instruction can be run again.
const resumeFlag = 1 << 16

// SignalFrame implements [arch.KernelABI]. The frame is a ucontext_t followed by a siginfo_t.
func (Processor) SignalFrame() arch.SignalFrame {
	return arch.SignalFrame{SavedSP: contextSP, SavedPC: contextPC, Mask: contextMask, Info: contextSize, Alignment: 16}
}

// signalContext is a ucontext_t.
type signalContext struct {
	memory target.Memory
	start  target.Address
}

// word gives 0 for one that cannot be read.
func (c signalContext) word(offset int64) uint64 {
	value, _ := arch.Load(c.memory, c.start.Add(offset), arch.WordSize)
	return value
}

// SavedFault implements [arch.KernelABI]. The trap number alone proves nothing: the kernel keeps that of the thread's
// last fault, or 0, and saves it for every later signal.
func (Processor) SavedFault(memory target.Memory, frame target.Address) (arch.Fault, bool) {
	context := signalContext{memory: memory, start: frame}
	if context.word(contextFlags)&resumeFlag == 0 {
		return arch.Fault{}, false
	}
	switch context.word(contextTrapNumber) {
	case divideError:
		return arch.Fault{Signal: linuxabi.SIGFPE}, context.divides()
	case x87Error, simdError:
		return arch.Fault{Signal: linuxabi.SIGFPE}, true
	case invalidOpcode:
		return arch.Fault{Signal: linuxabi.SIGILL}, true
	case stackFault, alignmentCheck:
		return arch.Fault{Signal: linuxabi.SIGBUS}, true
	case generalProtection:
		return arch.Fault{Signal: linuxabi.SIGSEGV}, true
	case pageFault:
		address := target.Address(context.word(contextCR2))
		return arch.Fault{Signal: linuxabi.SIGSEGV, OnPage: true, Address: address}, context.mayHaveTouched(address)
	default:
		return arch.Fault{}, false
	}
}

// IsOwnTrap implements [arch.KernelABI]. Compilers give up by ud2, which raises SIGILL.
func (Processor) IsOwnTrap(target.Memory, target.Address) bool { return false }

func (c signalContext) instruction() (*instruction, bool) {
	return analyser{memory: c.memory}.Decode(target.Address(c.word(contextPC)))
}

func (c signalContext) divides() bool {
	inst, ok := c.instruction()
	return ok && (inst.Op == x86asm.DIV || inst.Op == x86asm.IDIV)
}

// mayHaveTouched rules out a long copy or fill that is elsewhere. An interrupt sets the resume flag there too.
func (c signalContext) mayHaveTouched(address target.Address) bool {
	inst, ok := c.instruction()
	if !ok {
		return true
	}
	switch inst.Op {
	case x86asm.MOVSB, x86asm.MOVSD, x86asm.MOVSQ, x86asm.STOSB, x86asm.STOSD, x86asm.STOSQ:
		const reach = 4096
		isNear := func(pointer uint64) bool { return uint64(address)-pointer+reach < 2*reach }
		return isNear(c.word(contextRDI)) || isNear(c.word(contextRSI))
	default:
		return true
	}
}
