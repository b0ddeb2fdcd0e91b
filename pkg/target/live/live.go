// Package live reads a running Linux process.
//
// The process is stopped only inside [Process.WhileStopped]. It then goes on as
// it was, even if the reader is killed half-way: a stopped process stays
// stopped and no signal is lost.
//
// A process that another reader holds for a moment is waited for.
//
// This package catches no signal. If the reader is suspended, as by Ctrl-Z, a
// process that it holds stays held until the reader goes on or ends.
//
// Do not wait for a child of your own while you read it: the wait would take the
// kernel's report that the child has stopped.
package live

import (
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/base/transient"
	"github.com/rankscope/rankscope/internal/linux/jobcontrol"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/linux/remotefs"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// Process is a live process. It holds no resources between stops, and is not
// safe for concurrent use.
type Process struct {
	pid int
	// startTicks tells the process from a later one with the same pid.
	startTicks uint64
	// processor is this machine's own.
	processor arch.Processor
	// livingThread is the thread through which memory and files are reached. The main thread may have exited.
	livingThread int
	// seenAliveAt is when that thread was last looked at.
	seenAliveAt time.Time
	// program is the one that was last seen, and generation counts those seen.
	program    procfs.Program
	generation int
	// outwaited says that the process has been exiting for longer than was worth waiting.
	outwaited bool
	// frozen says that the process's cgroup was frozen when its threads were last listed.
	frozen bool
	// heldThreads is nil except inside WhileStopped.
	heldThreads []target.Thread
	// holdsAll says that each of them has stopped.
	holdsAll bool
	// remote is as of the last listing of the modules.
	remote []remoteMapping
	// memoryIsLocked says that the last listing has not ended in time.
	memoryIsLocked bool
	// firstListed is when the first listing ended.
	firstListed time.Time
	// hasGotLock says that the last read of memory with a time limit has ended. A listing may need no lock.
	hasGotLock bool
	// execSeenAt is the processor time of a thread that was last seen asleep in an exec.
	execSeenAt time.Duration
	// passedOver are the ids of threads that are neither stopped nor listed.
	passedOver []int
	// busyCores are those on which its threads were running when they were last listed for a stop.
	busyCores []int
	lastPause time.Duration
	// stuckAt has the processor time of each thread that did not stop the last time, by its id.
	stuckAt map[int]time.Duration
	// restless has the ids of the threads that were not asked to stop the last time, and have woken during that stop.
	restless map[int]bool
	// pthreadOffset is nil until a thread that is not stopped needs it.
	pthreadOffset *int64
	// description is empty until it is asked for.
	description target.Description
}

// Open checks that process pid can be read, without stopping it. A thread's id
// stands for its process.
func Open(pid int) (*Process, error) {
	processor, supported := processors.ByName(target.Arch(runtime.GOARCH))
	if runtime.GOOS != "linux" || !supported {
		return nil, fmt.Errorf("live processes can be read only on linux/%s, not on %s/%s",
			processors.Names(), runtime.GOOS, runtime.GOARCH)
	}
	p := &Process{processor: processor}
	if err := transient.Retry(context.Background(), func() error { return p.identify(pid) }); err != nil {
		return nil, err
	}
	if p.pid == os.Getpid() {
		return nil, fmt.Errorf("pid %d is this process itself, which it cannot stop", pid)
	}
	if err := p.throughLivingThread(p.checkProgram); err != nil {
		return nil, err
	}
	return p, nil
}

// identify finds the process of a thread.
func (p *Process) identify(tid int) error {
	status, err := procfs.ReadStatus(tid)
	if err != nil {
		return explainAbsence(tid, err)
	}
	stat, err := procfs.ReadStat(status.Process, status.Process)
	if err != nil {
		return explainAbsence(tid, err)
	}
	p.pid = status.Process
	p.startTicks = stat.StartTicks
	if isAtWork(stat) {
		p.useThread(p.pid, stat)
	}
	return nil
}

// checkProgram refuses a process that runs no program which can be read.
func (p *Process) checkProgram() error {
	// The kernel shows this link only to those who may read the process.
	_, err := os.Readlink(p.executableLink())
	if errors.Is(err, os.ErrPermission) {
		return explainRefusal(p.pid, p.livingThread)
	}
	if err != nil {
		stat, _ := procfs.ReadStat(p.pid, p.pid)
		return fmt.Errorf("pid %d (%s) runs no program: it is a kernel thread, or it is exiting", p.pid, stat.Name)
	}
	return p.checkProcessor()
}

func (p *Process) executableLink() string { return procfs.Path(p.livingThread, "exe") }

// checkProcessor refuses a program such as a 32-bit one. It lets one pass whose file cannot be read.
func (p *Process) checkProcessor() error {
	file, err := remotefs.Open(p.executableLink())
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	// The class and the machine lie at the same places in a 64-bit header.
	var header elf.Header32
	if err := binary.Read(io.NewSectionReader(file, 0, elffile.HeaderPage), binary.LittleEndian, &header); err != nil {
		return nil
	}
	_, err = processors.ByMachine(elf.Machine(header.Machine), elf.Class(header.Ident[elf.EI_CLASS]))
	if err != nil {
		return fmt.Errorf("pid %d is a program of %w", p.pid, err)
	}
	return nil
}

// Arch implements [target.Target].
func (p *Process) Arch() target.Arch { return p.processor.Name() }

// ReadMemory implements [target.Memory]. It also works while the process runs,
// when what it reads may be changing.
func (p *Process) ReadMemory(buffer []byte, addr target.Address) error {
	if len(buffer) == 0 {
		return nil
	}
	read := func() error { return p.readSafely(buffer, addr) }
	err := read()
	// A thread that is held ends only with its process.
	if errors.Is(err, syscall.ESRCH) && p.heldThreads == nil {
		err = p.throughLivingThread(read)
	}
	if err != nil {
		return fmt.Errorf("%w at %v: %w", target.ErrUnreadable, addr, err)
	}
	return nil
}

// Describe implements [target.Describer].
func (p *Process) Describe() target.Description {
	if p.description.Command == "" {
		host, _ := os.Hostname()
		p.description = target.Description{PID: p.pid, Host: host}
		arguments, _ := procfs.Strings(p.livingThread, "cmdline")
		if len(arguments) > 0 {
			p.description.Command = arguments[0]
		}
	}
	description := p.description
	if p.frozen {
		description.Warnings = []string{"its cgroup is frozen, so it cannot run"}
	}
	if p.memoryIsLocked {
		description.Warnings = append(description.Warnings,
			"its memory cannot be read, because a thread holds the lock on it and sleeps in the kernel")
	}
	return description
}

// WhileStopped implements [target.Stopper]. A thread that
// does not stop, because it is stuck in the kernel, has a [target.KernelWait] in place of registers.
// It calls read on another goroutine, and waits for it. It fails if the process is killed meanwhile.
func (p *Process) WhileStopped(ctx context.Context, read func() error) error {
	wasRead := false
	var readErr error
	readOnce := func() {
		wasRead = true
		readErr = read()
	}
	err := transient.Retry(ctx, func() error {
		if !wasRead {
			return p.stopOnce(ctx, readOnce)
		}
		// The process was lost while it was read, and only the cause remains to be found.
		return cmp.Or(p.findLivingThread(), errLost)
	})
	if errors.Is(err, errLost) {
		return changingError(p.pid)
	}
	return cmp.Or(err, readErr)
}

var errLost = errors.New("the process has changed while it was held")

// stopOnce holds nothing when it returns, so that no thread stands still during the wait for another attempt.
func (p *Process) stopOnce(ctx context.Context, read func()) error {
	ctx, done := jobcontrol.Postpone(ctx)
	defer done()
	if err := ctx.Err(); err != nil {
		return err
	}
	// The threads are listed first: that keeps the pause short, and a stop would hide what each was doing.
	threads, err := p.threadsIfAlive()
	if err != nil {
		return err
	}
	defer func() {
		p.heldThreads = nil
		p.holdsAll = false
	}()
	return p.trace(ctx, threads, read)
}

// LastPause is how long the last stop took, from the first attach to the last detach. If a thread was computing, it
// leaves out the time in which only those that slept were held.
func (p *Process) LastPause() time.Duration { return p.lastPause }

// WasDisturbed reports whether a thread that FUSE held has woken during the last stop, so that what was read may not
// fit together. The next stop interrupts that thread, and still spares those that have not woken.
func (p *Process) WasDisturbed() bool { return len(p.restless) > 0 }
