package testjob

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/linux/procfs"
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
	if err = errors.Join(err, unix.PtraceDetach(tid)); err != nil {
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
		if awake, err := stepOnce(pid, tid); err != nil || !awake {
			return false, err
		}
		var registers unix.PtraceRegsAmd64
		if err := unix.PtraceGetRegsAmd64(tid, &registers); err != nil {
			return false, err
		}
		if at := (Instant{registers.Rip, registers.Rsp}); !seen[at] {
			seen[at] = true
			return true, nil
		}
	}
	return false, nil
}

func stepOnce(pid, tid int) (awake bool, err error) {
	if err := unix.PtraceSingleStep(tid); err != nil {
		return false, err
	}
	for awake = true; ; {
		var status unix.WaitStatus
		switch got, err := unix.Wait4(tid, &status, unix.WALL|unix.WNOHANG, nil); {
		case err != nil:
			return false, err
		case got == tid && status.StopSignal() == unix.SIGTRAP && status.TrapCause() <= 0:
			return awake, nil
		case got == tid:
			// The step's own trap is still to come, and must not reach the program.
			if err := unix.PtraceSingleStep(tid); err != nil {
				return false, err
			}
		default:
			if stat, _ := procfs.ReadStat(pid, tid); awake && stat.State == 'S' {
				if awake, err = false, unix.PtraceInterrupt(tid); err != nil {
					return false, err
				}
			}
		}
	}
}
