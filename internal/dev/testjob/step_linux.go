package testjob

import (
	"encoding/binary"
	"errors"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
	"github.com/rankscope/rankscope/pkg/target"
)

// Instant is where a thread stands. The stack pointer tells the callers of one function apart.
type Instant struct{ PC, SP uint64 }

// Step runs one thread of a stopped process, an instruction at a time, until it stands where it has not been seen.
// It returns false if the thread falls asleep or stays on known ground. The process is left stopped.
func (j *Job) Step(pid, tid int, seen map[Instant]bool) bool {
	j.t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.PtraceSeize(tid); err != nil {
		j.t.Fatalf("cannot trace thread %d: %v", tid, err)
	}
	found, err := stepToNewInstant(pid, tid, seen)
	err = errors.Join(err, unix.PtraceDetach(tid))
	if err != nil {
		j.t.Fatalf("cannot step thread %d: %v", tid, err)
	}
	j.AwaitState(pid, 'T')
	return found
}

func stepToNewInstant(pid, tid int, seen map[Instant]bool) (bool, error) {
	// Libraries do some of their work only in every eighth round.
	const knownGround = 5000
	if _, err := unix.Wait4(tid, nil, unix.WALL, nil); err != nil {
		return false, err
	}
	for range knownGround {
		awake, err := stepOnce(pid, tid)
		if err != nil || !awake {
			return false, err
		}
		at, err := instantOf(tid)
		if err != nil {
			return false, err
		}
		if !seen[at] {
			seen[at] = true
			return true, nil
		}
	}
	return false, nil
}

func instantOf(tid int) (Instant, error) {
	var kernels unix.PtraceRegs
	if err := unix.PtraceGetRegs(tid, &kernels); err != nil {
		return Instant{}, err
	}
	raw, err := binary.Append(nil, binary.NativeEndian, kernels)
	if err != nil {
		return Instant{}, err
	}
	processor, _ := processors.ByName(target.Arch(runtime.GOARCH))
	registers := processor.DecodeRegisters(raw)
	return Instant{PC: uint64(registers.PC), SP: registers.General[processor.Convention().StackPointer]}, nil
}

// stepOnce gives false if the instruction puts the thread to sleep.
func stepOnce(pid, tid int) (bool, error) {
	awake := true
	err := unix.PtraceSingleStep(tid)
	for err == nil {
		var status unix.WaitStatus
		var stopped int
		stopped, err = unix.Wait4(tid, &status, unix.WALL|unix.WNOHANG, nil)
		switch {
		case stopped == tid && status.StopSignal() == unix.SIGTRAP && status.TrapCause() <= 0:
			return awake, nil
		case stopped == tid:
			// The step's own trap is still to come, and must not reach the program.
			err = unix.PtraceSingleStep(tid)
		case err == nil && awake && isAsleep(pid, tid):
			awake = false
			err = unix.PtraceInterrupt(tid)
		}
	}
	return false, err
}

func isAsleep(pid, tid int) bool {
	stat, _ := procfs.ReadStat(pid, tid)
	return stat.State == 'S'
}
