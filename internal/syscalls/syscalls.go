// Package syscalls says in which system call a thread sleeps, and on what. It never touches the object itself, which
// may lie on a file system that has stopped answering.
//
// [Decode] needs only registers and memory, so it serves cores too: table.go says where each call has its operands,
// and operands.go, sets.go and limits.go read them. A [Resolver] adds what /proc knows of a live process: objects.go
// and mounts.go name the objects, holders.go finds who else has one open, and pipes.go, sockets.go, locks.go and
// children.go pick the peers.
package syscalls

import (
	"cmp"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// Call is a system call with its operands.
type Call struct {
	// System is what goes into the snapshot. A [Resolver] adds to it.
	System *snapshot.SystemCall

	thread   int
	operands []operand
	// interruptible says that the call sleeps in a way that a signal ends, as none on a local disk does.
	interruptible bool
	// stopped says that the thread was, and fails is then [arch.Syscall.Fails].
	stopped  bool
	fails    bool
	deadline deadline
}

// operand is one thing that a call names.
type operand struct {
	role role
	// object has what the registers and the memory show.
	object snapshot.Object
	// descriptor is the object's, or that of the folder in which its path starts.
	descriptor int
	lock       lockRequest
	// child is a pid as the caller knows it, or 0 for any.
	child int
}

type role uint8

const (
	// plain needs nothing from /proc.
	plain role = iota
	byDescriptor
	// watched is a descriptor in a set.
	watched
	byPath
	epollSet
	lockOnDescriptor
	awaitedChild
	// vforkedChild holds its parent until it ends or starts a program.
	vforkedChild
)

// decoder reads the operands of one call.
type decoder struct {
	*Call
	memory    target.Memory
	arguments [6]uint64
}

// Decode gives nil for a thread that does not sleep in the kernel. The process must stand still.
func Decode(abi arch.ABI, memory target.Memory, trace stack.Trace) *Call {
	if !sleeps(trace) {
		return nil
	}
	isHeld := trace.Thread.Activity == target.InIO
	call := &Call{
		System:        &snapshot.SystemCall{Name: nameOf(abi, memory, trace), Channel: channelOf(trace.Thread)},
		thread:        trace.Thread.ID,
		interruptible: trace.Syscall.Slept && !isHeld,
		stopped:       trace.Thread.Registers != nil,
		fails:         trace.Syscall.Fails,
	}
	if call.System.Name == "" && !isHeld {
		return nil
	}
	if wait := trace.Thread.KernelWait; wait != nil && !wait.InSyscall {
		describePageFault(call.System, wait)
	}
	read, known := signatures[call.System.Name]
	if !known {
		return call
	}
	call.System.Complete = trace.Syscall.Slept || isHeld
	read(&decoder{Call: call, memory: memory, arguments: trace.Syscall.Arguments})
	// Most calls have their object in the first argument. If that is lost, the objects that were read are wrong.
	if trace.Syscall.LacksFirst {
		call.operands = nil
		call.System.Complete = false
	}
	for _, operand := range call.operands {
		call.System.Objects = append(call.System.Objects, operand.object)
	}
	return call
}

// describePageFault gives the files that the thread may have touched. That is no system call, but waits as one does.
func describePageFault(system *snapshot.SystemCall, wait *target.KernelWait) {
	system.Name = "page fault"
	for _, file := range wait.Files {
		system.Objects = append(system.Objects, snapshot.Object{
			Kind:       snapshot.FileObject,
			Path:       file.Path,
			Mount:      file.Mount,
			FileSystem: file.FileSystem,
		})
	}
}

// sleeps is also true of a write that the stop has cut short, which then returns as if it had not slept.
func sleeps(trace stack.Trace) bool {
	switch {
	case trace.Syscall.Slept, trace.Thread.Activity == target.InIO:
		return true
	case trace.Syscall.Kind == arch.NoSyscall, trace.Syscall.Kind == arch.Yield, trace.Syscall.Kind == arch.Inquiry:
		return false
	default:
		return trace.Thread.Activity != target.Runnable
	}
}

func channelOf(thread target.Thread) string {
	if thread.KernelWait != nil {
		return thread.KernelWait.Channel
	}
	return thread.Channel
}

func nameOf(abi arch.ABI, memory target.Memory, trace stack.Trace) string {
	if trace.Syscall.Kind == arch.Futex {
		return "futex"
	}
	if trace.Syscall.Kind == arch.NoSyscall {
		return ""
	}
	registers := trace.Thread.Registers
	if registers == nil {
		registers, _ = abi.RegistersOfWait(trace.Thread.KernelWait)
	}
	name := abi.SyscallName(memory, registers)
	if name != "restart_syscall" {
		return name
	}
	return cmp.Or(resumedCall(trace), name)
}

// resumedCall goes by the functions of the C library. The kernel resumes only these calls in that way, and leaves
// their arguments in the registers.
func resumedCall(trace stack.Trace) string {
	for i := range trace.Frames {
		frame := &trace.Frames[i]
		switch symbol := frame.Symbol; {
		case !frame.InSystemLibrary() || frame.Signal:
			return ""
		case strings.Contains(symbol, "clock_nanosleep"):
			return "clock_nanosleep"
		case strings.Contains(symbol, "nanosleep"):
			return "nanosleep"
		case symbol == "poll", strings.HasSuffix(symbol, "_poll"):
			return "poll"
		case strings.Contains(symbol, "pthread_"), strings.Contains(symbol, "sem_"):
			return "futex"
		}
	}
	return ""
}
