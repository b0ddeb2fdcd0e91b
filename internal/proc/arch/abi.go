package arch

import (
	"debug/elf"

	"github.com/rankscope/rankscope/pkg/target"
)

// ABI is what compilers, glibc and the kernel have agreed on for one processor.
type ABI interface {
	// Name is the processor's name in targets.
	Name() target.Arch
	// Description is its name in messages, such as "64-bit x86".
	Description() string
	// Machine is its number in the header of an ELF file.
	Machine() elf.Machine
	// IsImportRelocation reports whether a type of relocation fills a GOT slot with a symbol's address.
	IsImportRelocation(kind uint32) bool
	// Convention gives the roles of the registers. The caller must not change it.
	Convention() *Convention

	KernelABI
	ThreadABI
}

// Convention is how functions call each other.
type Convention struct {
	// RegisterCount is the number of general registers.
	RegisterCount Register
	StackPointer  Register
	// ReturnAddressColumn is where unwind tables keep the rule for the return address.
	ReturnAddressColumn uint64
	// PushedByCall is how far a call lowers the stack pointer. It is 0 where the return address stays in a register,
	// which is then that of the column.
	PushedByCall int64
	// CallSize is the length of every call instruction, or 0 if they differ. It is needed where PushedByCall is 0.
	CallSize int64
	// SignsReturnAddresses says that a saved one may have a signature in the bits that no address uses.
	SignsReturnAddresses bool
	// VectorWordsColumn is the register by which unwind rules name the length of a vector, in words. It is 0 if
	// vectors have fixed lengths.
	VectorWordsColumn uint64
	// CalleeSaved are the registers that a call preserves.
	CalleeSaved RegisterSet
	// Arguments carry the first integer arguments. Later ones take a word each, from the callee's CFA up.
	Arguments []Register
	Vectors   VectorRegisters
	// HasExtendedPrecision says that a long double has 80 bits, and not 128.
	HasExtendedPrecision bool
}

// VectorSize is that of the part of a vector register in which the compiler keeps a number.
const VectorSize = 16

// VectorRegisters says where the kernel's note NT_PRFPREG has them.
type VectorRegisters struct {
	// FirstColumn is the DWARF number of the first, and Offset is its place in the note.
	FirstColumn, Offset, Count uint64
	// ArePartlyPreserved says that a call keeps some of them.
	ArePartlyPreserved bool
}

// NoteSize is how much of the note holds them.
func (v VectorRegisters) NoteSize() uint64 { return v.Offset + v.Count*VectorSize }

// KernelABI is how Linux saves a thread's state.
type KernelABI interface {
	// RegistersSize is the size of the general registers, as ptrace and core files give them.
	RegistersSize() int
	// DecodeRegisters decodes those. The argument must have at least RegistersSize bytes.
	DecodeRegisters(raw []byte) *target.Registers
	// FurtherRegisters lists what else of a thread's state is needed.
	FurtherRegisters() []RegisterNote
	// NamedRegisters takes registers by the names that debuggers use. All but the
	// program counter and the stack pointer may be missing.
	NamedRegisters(values map[string]uint64) (*target.Registers, error)
	// RegistersOfWait gives the registers of a thread that cannot be stopped, and says which of them are known.
	RegistersOfWait(wait *target.KernelWait) (*target.Registers, RegisterSet)
	// Syscall gives the system call that a stopped thread is in, or is about to repeat.
	Syscall(memory target.Memory, registers *target.Registers) Syscall
	// SyscallName gives the kernel's name for that call, or "". For restart_syscall it is that of the call which is
	// resumed, if the code shows it.
	SyscallName(memory target.Memory, registers *target.Registers) string
	// SignalFrame describes what the kernel puts on the stack for a signal handler.
	SignalFrame() SignalFrame
	// SavedFault reads the processor's own record of a fault from a signal frame,
	// which is all that a handler without SA_SIGINFO gets. It gives false if there was no fault.
	SavedFault(memory target.Memory, frame target.Address) (Fault, bool)
	// IsOwnTrap reports whether an instruction is one by which a program gives up with SIGTRAP. A debugger's
	// breakpoint is not.
	IsOwnTrap(memory target.Memory, pc target.Address) bool
}

// RegisterNote is a set of registers that ptrace gives, and a core has after each thread's general ones.
// A processor or a kernel may lack it.
type RegisterNote struct {
	Type elf.NType
	// Decode takes the first Size bytes, and completes the general registers.
	Size   int
	Decode func(raw []byte, registers *target.Registers)
}

// Fault is an exception of the processor.
type Fault struct {
	// Signal is the one that the kernel sends for it. For a fault on a page that may be SIGBUS in place of SIGSEGV.
	Signal int
	// OnPage says that the page at Address was missing or protected.
	OnPage  bool
	Address target.Address
}

// SignalFrame has offsets from the stack pointer with which a handler returns to the kernel.
type SignalFrame struct {
	// SavedSP and SavedPC hold the registers of the interrupted code.
	SavedSP, SavedPC int64
	// Mask holds the signals that it had blocked.
	Mask int64
	// Info holds the siginfo_t.
	Info int64
	// Alignment divides the address of every such frame.
	Alignment int64
}

// ThreadABI is how glibc arranges a thread's own storage around its thread pointer.
type ThreadABI interface {
	// PthreadIDOffset is where a struct pthread holds the kernel's id of the thread.
	PthreadIDOffset() int64
	// IsThreadLocalOffset reports whether a thread-local variable can lie at an offset from the thread pointer.
	IsThreadLocalOffset(offset int64) bool
	// ProgramThreadLocalOffset is where the executable's block of them starts, from the thread pointer.
	ProgramThreadLocalOffset(size, alignment int64) int64
	// ThreadVectorOffset is where the thread has the address of its list of all blocks.
	ThreadVectorOffset() int64
	// IsSpinLockTaken takes the word of a pthread_spinlock_t.
	IsSpinLockTaken(word int32) bool
}

// SyscallKind names the system calls that readers tell apart. Their numbers differ between processors.
type SyscallKind uint8

const (
	// NoSyscall says that the thread is not known to be in one.
	NoSyscall SyscallKind = iota
	// OtherSyscall is any that has no kind of its own.
	OtherSyscall
	// UnknownSleep is an interrupted sleep whose number a debugger has hidden.
	// The unwinder turns it into Futex or NoSyscall, so readers do not meet it.
	UnknownSleep
	// Futex is futex, whatever the operation.
	Futex
	// Yield is sched_yield.
	Yield
	// Sleep is nanosleep or clock_nanosleep.
	Sleep
	// Restart is restart_syscall, by which the kernel resumes a timed wait.
	Restart
	// Poll watches several descriptors: poll, select and the calls of epoll.
	Poll
	// Receive takes from one descriptor, which may be a file, a pipe or a socket: read, recv, accept and their like.
	Receive
	// Inquiry returns a value at once, such as the time, an id or a socket's state.
	Inquiry
)

// Syscall is a system call in progress.
type Syscall struct {
	Kind SyscallKind
	// Arguments are all 0 if the target gives too few registers.
	Arguments [6]uint64
	// LacksFirst says that the call's result has replaced its first argument, which then reads as 0. The call's own
	// Instruction is given with it.
	LacksFirst  bool
	Instruction target.Address
	// Ended says that the call has returned by itself. Only a processor that does not keep [target.Registers.InSyscall]
	// sets it.
	Ended bool
	// Slept says that the stop has interrupted the call, which had therefore blocked.
	Slept bool
	// Fails says that the interrupted call will not be resumed. On a socket, that shows a time limit.
	Fails bool
}
