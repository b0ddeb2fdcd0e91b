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
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// Process is a live process. It holds no resources between stops, and is not
// safe for concurrent use.
type Process struct {
	pid        int
	startTicks uint64
	// processor is this machine's own.
	processor arch.Processor
	// viaThread is a living thread, through which memory and files are reached.
	viaThread   int
	threads     []target.Thread
	paused      time.Duration
	description target.Description
	passedOver  []int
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
		return nil, gone(pid)
	}
	stat, err := procfs.ReadStat(status.Process, status.Process)
	if err != nil {
		return nil, gone(pid)
	}
	p := &Process{pid: status.Process, startTicks: stat.StartTicks, processor: processor}
	if p.pid == os.Getpid() {
		return nil, fmt.Errorf("pid %d is this process itself, which it cannot stop", pid)
	}
	if err := p.findLivingThread(); err != nil {
		return nil, err
	}
	if _, err := os.Readlink(procfs.Path(p.viaThread, "exe")); errors.Is(err, os.ErrPermission) {
		return nil, explainRefusal(p.pid, p.viaThread)
	} else if err != nil {
		return nil, fmt.Errorf("pid %d (%s) runs no program: it is a kernel thread, or it is exiting", pid, stat.Name)
	}
	if err := p.checkArchitecture(); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Process) checkArchitecture() error {
	file, err := os.Open(procfs.Path(p.viaThread, "exe"))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	var header elf.Header32
	if binary.Read(file, binary.LittleEndian, &header) != nil {
		return nil
	}
	if _, err := processors.ByMachine(elf.Machine(header.Machine), elf.Class(header.Ident[elf.EI_CLASS])); err != nil {
		return fmt.Errorf("pid %d is a program of %w", p.pid, err)
	}
	return nil
}

func gone(pid int) error { return fmt.Errorf("pid %d: %w", pid, target.ErrGone) }

func (p *Process) findLivingThread() error {
	stat, err := procfs.ReadStat(p.pid, p.pid)
	if err != nil || stat.StartTicks != p.startTicks {
		return gone(p.pid)
	}
	tid, ok := p.pid, !stat.Dead()
	if !ok {
		tid, ok = procfs.LivingThread(p.pid)
	}
	if !ok {
		return gone(p.pid)
	}
	p.viaThread = tid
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
	if err := readMemory(p.viaThread, buffer, addr); err != nil {
		return fmt.Errorf("%w at %v: %w", target.ErrUnreadable, addr, err)
	}
	return nil
}

// Modules implements [target.Modules].
func (p *Process) Modules() ([]target.Module, error) {
	if err := p.findLivingThread(); err != nil {
		return nil, err
	}
	return procfs.Modules(p.viaThread)
}

// OpenModule implements [target.Modules]. It looks through the process's own root, so paths
// inside a container work. A file that has been removed or replaced is made from memory.
func (p *Process) OpenModule(module target.Module) (target.File, error) {
	if module.Path == linuxabi.VDSO {
		return linuxabi.OpenVDSO(p, module)
	}
	header := make([]byte, elffile.HeaderPage)
	if err := p.ReadMemory(header, module.Start); err != nil {
		return nil, err
	}
	var first error
	for path := range p.pathsOf(module) {
		file, err := linuxabi.OpenRegular(path)
		if err == nil {
			if err = elffile.CheckSame(file, header); err == nil {
				return file, nil
			}
			_ = file.Close()
		}
		first = cmp.Or(first, err)
	}
	rebuilt, err := linkmap.FromMemory(p, module, p.processor)
	if err != nil {
		return nil, cmp.Or(first, err)
	}
	return rebuilt, nil
}

func (p *Process) pathsOf(module target.Module) iter.Seq[string] {
	return func(yield func(string) bool) {
		// Without a build id, another build at the same path could have the same first page.
		replaced := strings.HasSuffix(module.FileKey, linuxabi.DeletedSuffix)
		// After a chroot, the kernel gives paths from outside it.
		if !replaced && (!yield(procfs.Path(p.viaThread, "root"+module.Path)) || !yield(module.Path)) {
			return
		}
		exe := procfs.Path(p.viaThread, "exe")
		if link, _ := os.Readlink(exe); strings.TrimSuffix(link, linuxabi.DeletedSuffix) == module.Path && !yield(exe) {
			return
		}
		// Only root can open these.
		mapped, _ := filepath.Glob(procfs.Path(p.viaThread, fmt.Sprintf("map_files/%x-*", uint64(module.Start))))
		if len(mapped) > 0 {
			yield(mapped[0])
		}
	}
}

// Describe implements [target.Describer].
func (p *Process) Describe() target.Description {
	if p.description.Command == "" {
		host, _ := os.Hostname()
		words, _ := procfs.Strings(p.viaThread, "cmdline")
		p.description = target.Description{PID: p.pid, Host: host, Command: append(words, "")[0]}
	}
	return p.description
}

// Threads implements [target.Threads]. Registers are given only inside
// [Process.WhileStopped].
func (p *Process) Threads() ([]target.Thread, error) {
	if p.threads != nil {
		return p.threads, nil
	}
	tids, err := p.threadIDs()
	if err != nil {
		return nil, gone(p.pid)
	}
	var threads []target.Thread
	for _, tid := range tids {
		if thread, ok := p.observe(tid); ok {
			threads = append(threads, thread)
		}
	}
	linuxabi.SortThreads(threads, p.pid)
	return threads, nil
}

func (p *Process) threadIDs() ([]int, error) {
	tids, err := procfs.ThreadIDs(p.pid)
	return slices.DeleteFunc(tids, func(tid int) bool { return slices.Contains(p.passedOver, tid) }), err
}

// observe asks the scheduler about a thread. It gives false for a dead one.
func (p *Process) observe(tid int) (target.Thread, bool) {
	stat, err := procfs.ReadStat(p.pid, tid)
	if err != nil || stat.Dead() {
		return target.Thread{}, false
	}
	thread := target.Thread{ID: tid, CPUTime: stat.CPUTime, Activity: target.Sleeping}
	if exact, ok := procfs.RunTime(p.pid, tid); ok {
		thread.CPUTime = exact
	}
	switch stat.State {
	case 'R':
		thread.Activity = target.Runnable
	case 'D':
		thread.Activity = target.InIO
	case 'T', 't':
		thread.Activity = target.Stopped
	}
	return thread, true
}

// PassOver names threads that are from now on neither stopped nor listed, such as a runtime's idle helpers. That makes a stop shorter.
func (p *Process) PassOver(threads []int) { p.passedOver = threads }

// LastPause is how long the last stop took, from the first attach to the last detach.
func (p *Process) LastPause() time.Duration { return p.paused }

// stopDeadline bounds the wait for a thread in an uninterruptible sleep.
const stopDeadline = 250 * time.Millisecond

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
	before, err := p.Threads()
	if err != nil {
		return err
	}
	defer func() { p.threads = nil }()
	return p.trace(ctx, before, read)
}
