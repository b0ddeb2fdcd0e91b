package live

import (
	"debug/elf"
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// tracee is a seized thread.
type tracee struct {
	thread target.Thread
	abi    arch.KernelABI
	// reported means that waitid has told of the thread's stop or death.
	reported bool
	dead     bool
	detached bool
	// pendingSignal was about to be delivered when the thread stopped. It is 0 for none.
	pendingSignal unix.Signal
}

func (t *tracee) wasRunnable() bool { return t.thread.Activity == target.Runnable }

// waitInfo is siginfo_t as waitid fills it. Package unix hides the members after si_code.
type waitInfo struct {
	_      int32 // si_signo
	_      int32 // si_errno
	code   int32
	_      int32 // padding
	pid    int32 // 0 if there is nothing to report
	_      int32 // si_uid
	status int32
	_      [100]byte
}

// cldTrapped is the si_code of a tracee's stop.
const cldTrapped = 4

// askForReport does not wait.
func askForReport(tid, options int) (waitInfo, error) {
	options |= unix.WSTOPPED | unix.WEXITED | unix.WALL | unix.WNOHANG
	var info waitInfo
	err := unix.Waitid(unix.P_PID, tid, (*unix.Siginfo)(unsafe.Pointer(&info)), options, nil)
	return info, err
}

// poll looks for the thread's stop without reaping it. A reaped signal stop
// would lose its signal if this process were killed before the detach.
func (t *tracee) poll() {
	if t.reported {
		return
	}
	info, err := askForReport(t.thread.ID, unix.WNOWAIT)
	stillRunning := err == nil && info.pid == 0
	if stillRunning || errors.Is(err, unix.EINTR) {
		return
	}
	t.reported = true
	t.dead = err != nil || info.code != cldTrapped
	if t.dead {
		return
	}
	t.recordStop(info.status)
	t.readRegisters()
}

// recordStop tells the kinds of stop apart, by the names of ptrace(2).
func (t *tracee) recordStop(status int32) {
	event := status >> 8
	signal := unix.Signal(status & 0xff)
	switch {
	case event == 0:
		// A signal-delivery-stop: a signal came before the interrupt did.
		t.pendingSignal = signal
	case signal != unix.SIGTRAP:
		// A group-stop: someone else has stopped the process, and it will stay so.
		t.thread.Activity = target.Stopped
	default:
		// The stop that PTRACE_INTERRUPT asked for.
	}
}

// readRegisters leaves the thread without registers if the kernel gives none, or those of another ABI.
func (t *tracee) readRegisters() {
	raw := make([]byte, t.abi.RegistersSize())
	if !readRegisterSet(t.thread.ID, elf.NT_PRSTATUS, raw) {
		return
	}
	t.thread.Registers = t.abi.DecodeRegisters(raw)
	for _, set := range t.abi.FurtherRegisters() {
		part := raw[:set.Size]
		if readRegisterSet(t.thread.ID, set.Type, part) {
			set.Decode(part, t.thread.Registers)
		}
	}
}

// VectorRegisters gives a thread's floating-point registers as the kernel's note NT_PRFPREG has them. It gives nil
// except on the goroutine on which [Process.WhileStopped] reads.
func (p *Process) VectorRegisters(thread int) []byte {
	raw := make([]byte, p.processor.Convention().Vectors.NoteSize())
	if !readRegisterSet(thread, elf.NT_FPREGSET, raw) {
		return nil
	}
	return raw
}

// readRegisterSet reports whether it has filled all of raw.
func readRegisterSet(tid int, set elf.NType, raw []byte) bool {
	vector := unix.Iovec{Base: &raw[0]}
	vector.SetLen(len(raw))
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET,
		uintptr(tid), uintptr(set), uintptr(unsafe.Pointer(&vector)), 0, 0)
	return errno == 0 && int(vector.Len) == len(raw)
}

// detach fails for a thread that is not stopped. It does not use unix.PtraceDetach, which cannot pass a signal.
func (t *tracee) detach() {
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH,
		uintptr(t.thread.ID), 0, uintptr(t.pendingSignal), 0, 0)
	t.detached = errno == 0
}
