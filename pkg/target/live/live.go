// Package live reads a running Linux process.
//
// The process is stopped only inside [Process.WhileStopped]. It then goes on as
// it was, even if the reader is killed half-way: a stopped process stays
// stopped and no signal is lost.
//
// Do not wait for a child of your own while you read it: the wait would take the
// kernel's report that the child has stopped.
package live

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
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
	// heldThreads is nil except inside WhileStopped.
	heldThreads []target.Thread
	// passedOver are the ids of threads that are neither stopped nor listed.
	passedOver []int
	lastPause  time.Duration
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
	status, err := procfs.ReadStatus(pid)
	if err != nil {
		return nil, goneError(pid)
	}
	stat, err := procfs.ReadStat(status.Process, status.Process)
	if err != nil {
		return nil, goneError(pid)
	}
	p := &Process{pid: status.Process, startTicks: stat.StartTicks, processor: processor}
	if p.pid == os.Getpid() {
		return nil, fmt.Errorf("pid %d is this process itself, which it cannot stop", pid)
	}
	if err := p.findLivingThread(); err != nil {
		return nil, err
	}
	// The kernel shows this link only to those who may read the process.
	_, err = os.Readlink(p.executableLink())
	if errors.Is(err, os.ErrPermission) {
		return nil, explainRefusal(p.pid, p.livingThread)
	}
	if err != nil {
		return nil, fmt.Errorf("pid %d (%s) runs no program: it is a kernel thread, or it is exiting", pid, stat.Name)
	}
	if err := p.checkProcessor(); err != nil {
		return nil, err
	}
	return p, nil
}

func goneError(pid int) error { return fmt.Errorf("pid %d: %w", pid, target.ErrGone) }

func (p *Process) executableLink() string { return procfs.Path(p.livingThread, "exe") }

// checkProcessor refuses a program such as a 32-bit one. It lets one pass whose file cannot be read.
func (p *Process) checkProcessor() error {
	file, err := os.Open(p.executableLink())
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	// The class and the machine lie at the same places in a 64-bit header.
	var header elf.Header32
	if err := binary.Read(file, binary.LittleEndian, &header); err != nil {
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
	if err := readMemory(p.livingThread, buffer, addr); err != nil {
		return fmt.Errorf("%w at %v: %w", target.ErrUnreadable, addr, err)
	}
	return nil
}

// Describe implements [target.Describer].
func (p *Process) Describe() target.Description {
	if p.description.Command != "" {
		return p.description
	}
	host, _ := os.Hostname()
	p.description = target.Description{PID: p.pid, Host: host}
	arguments, _ := procfs.Strings(p.livingThread, "cmdline")
	if len(arguments) > 0 {
		p.description.Command = arguments[0]
	}
	return p.description
}

// WhileStopped implements [target.Stopper]. A thread that
// does not stop, because it is stuck in the kernel, is listed without registers.
// It calls read on another goroutine, and waits for it.
func (p *Process) WhileStopped(ctx context.Context, read func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := p.findLivingThread(); err != nil {
		return err
	}
	// The threads are listed first: that keeps the pause short, and a stop would hide what each was doing.
	threads, err := p.Threads()
	if err != nil {
		return err
	}
	defer func() { p.heldThreads = nil }()
	return p.trace(ctx, threads, read)
}

// LastPause is how long the last stop took, from the first attach to the last detach.
func (p *Process) LastPause() time.Duration { return p.lastPause }
