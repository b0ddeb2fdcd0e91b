package arm64

import (
	"encoding/binary"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// Offsets in the kernel's rt_sigframe, which is a siginfo_t followed by a ucontext_t.
const (
	frameMask         = 168
	frameFaultAddress = 304
	// frameRegisters has x0 to x30, the stack pointer and the program counter.
	frameRegisters = 312
	frameSP        = frameRegisters + int64(stackPointer)*arch.WordSize
	framePC        = frameSP + arch.WordSize
	// frameRecords starts a list, in which each record has a magic number and its size.
	frameRecords = 592
)

// SignalFrame implements [arch.KernelABI].
func (Processor) SignalFrame() arch.SignalFrame {
	return arch.SignalFrame{SavedSP: frameSP, SavedPC: framePC, Mask: frameMask, Alignment: 16}
}

// isSignalReturn reports whether an address is in the two instructions to which a handler returns.
func (a analyser) isSignalReturn(pc target.Address) bool {
	const setsNumberOfSigreturn = 0xd2801168 // mov x8, #139
	if word, _ := a.wordAt(pc); word == wordSystemCall {
		pc -= instructionSize
	}
	first, _ := a.wordAt(pc)
	second, _ := a.wordAt(pc + instructionSize)
	return first == setsNumberOfSigreturn && second == wordSystemCall
}

// interruptedBySignal takes the registers with which a handler returns.
func (a analyser) interruptedBySignal(registers arch.Registers) (arch.Caller, bool) {
	frame, _ := registers.Get(stackPointer)
	return a.savedIn(target.Address(frame))
}

func (a analyser) savedIn(frame target.Address) (arch.Caller, bool) {
	var raw [framePC + arch.WordSize - frameRegisters]byte
	if a.memory.ReadMemory(raw[:], frame+frameRegisters) != nil {
		return arch.Caller{}, false
	}
	caller := arch.Caller{PC: target.Address(binary.LittleEndian.Uint64(raw[framePC-frameRegisters:])), BySignal: true}
	for register := range registerCount {
		caller.Registers.Set(register, binary.LittleEndian.Uint64(raw[int(register)*arch.WordSize:]))
	}
	return caller, true
}

// SavedFault implements [arch.KernelABI]. The saved address alone proves nothing: the kernel keeps that of the thread's
// last fault, and saves it for every later signal. So the interrupted instruction must be one that would cause it.
func (Processor) SavedFault(memory target.Memory, frame target.Address) (arch.Fault, bool) {
	a := analyser{memory: memory}
	interrupted, ok := a.savedIn(frame)
	if !ok {
		return arch.Fault{}, false
	}
	saved, _ := arch.Load(memory, frame+frameFaultAddress, arch.WordSize)
	fault := arch.Fault{Signal: linuxabi.SIGSEGV, OnPage: true, Address: target.Address(saved)}
	syndrome := a.syndromeIn(frame)
	switch syndrome.bits(31, 26) {
	case instructionAbort, misalignedPC:
		if fault.Address == interrupted.PC {
			return faultOfSyndrome(fault, syndrome), true
		}
	case dataAbort:
		if a.mayTouch(interrupted, fault.Address) {
			return faultOfSyndrome(fault, syndrome), true
		}
	}
	return a.refusedInstruction(frame, interrupted.PC)
}

// IsOwnTrap implements [arch.KernelABI]. Debuggers use brk with the number 0, and compilers use others.
func (Processor) IsOwnTrap(memory target.Memory, pc target.Address) bool {
	const brk, numberBits = 0xd4200000, 0xffff << 5
	word, _ := analyser{memory: memory}.wordAt(pc)
	return word&^numberBits == brk && word&numberBits != 0
}

// The classes of exceptions in a syndrome.
const (
	instructionAbort = 0x20
	misalignedPC     = 0x22
	dataAbort        = 0x24
)

func faultOfSyndrome(fault arch.Fault, syndrome field) arch.Fault {
	const alignmentFault = 0x21
	if syndrome.bits(31, 26) == misalignedPC || syndrome.bits(5, 0) == alignmentFault {
		return arch.Fault{Signal: linuxabi.SIGBUS}
	}
	return fault
}

// syndromeIn gives 0 if the thread has never had a fault.
func (a analyser) syndromeIn(frame target.Address) field {
	const magic, mostRecords = 0x45535201, 16
	record := frame + frameRecords
	for range mostRecords {
		header, _ := arch.Load(a.memory, record, arch.WordSize)
		if uint32(header) == magic {
			syndrome, _ := arch.Load(a.memory, record+arch.WordSize, 4)
			return field(syndrome)
		}
		record += target.Address(header >> 32)
	}
	return 0
}

func (a analyser) mayTouch(interrupted arch.Caller, address target.Address) bool {
	inst, ok := a.decodeAlone(interrupted.PC)
	if !ok || inst.memory == nil {
		return false
	}
	if inst.memory.isInexact {
		return true
	}
	state := simulation{registers: interrupted.Registers}
	at, _ := state.address(inst)
	// The processor ignores the top byte of an address.
	const addressBytes = 7
	return arch.Truncate(uint64(address-at), addressBytes) < uint64(inst.memory.bytes())
}

// refusedInstruction covers the faults that leave no syndrome. Which instructions a processor lacks is not known, so
// beyond those that always fail only the kernel's record tells.
func (a analyser) refusedInstruction(frame, pc target.Address) (arch.Fault, bool) {
	if word, ok := a.wordAt(pc); ok && word.bits(31, 16) == 0 {
		return arch.Fault{Signal: linuxabi.SIGILL}, true
	}
	raw := make([]byte, linuxabi.SignalSize)
	if a.memory.ReadMemory(raw, frame) != nil {
		return arch.Fault{}, false
	}
	info := linuxabi.ParseSignal(raw)
	isOfInstruction := info.Number == linuxabi.SIGILL || info.Number == linuxabi.SIGFPE
	return arch.Fault{Signal: info.Number}, isOfInstruction && info.Fault && info.Address == pc
}
