package inspect

// The first process of a job takes ten times as long to read as the others: its libraries' tables are loaded, and
// their code is analysed. This file has that done while the process runs.

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// rehearsal is locked while the first process is rehearsed. The other processes are not stopped until that is done.
type rehearsal struct {
	sync.Mutex
	isDone bool
}

// runningTarget is one of package live.
type runningTarget interface {
	target.Target
	target.Modules
	target.Threads
	target.Stopper
	threadSkipper
}

// rehearse reads a glimpse of the process and drops the result, unless the inspector has done so with another.
// What is kept for other processes depends only on their files, or is checked against each of them.
func (m *member) rehearse(ctx context.Context) {
	const longest = 50 * time.Millisecond
	in := m.inspector
	running, isLive := m.target.(runningTarget)
	// A further stop would count as a sleep of the thread's own.
	if !isLive || !m.ownsTarget() || m.process != nil || in.readsUsage {
		return
	}
	in.rehearsal.Lock()
	defer in.rehearsal.Unlock()
	if in.rehearsal.isDone {
		return
	}
	seen := takeGlimpse(ctx, running, m.Known.PID)
	if seen == nil {
		return
	}
	in.rehearsal.isDone = true
	// The memory changes while it is read, so nothing that comes of it is a fault.
	defer func() { _ = recover() }()
	process, err := in.open(seen, m.opensOnlyStacks())
	if err != nil {
		return
	}
	process.known = m.Known
	process.wantsOnlyStacks = in.onlyStacks
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	_, _ = process.sample(ctx, &snapshot.Builder{}, &ticket{})
}

// glimpse is a running process with the threads and the stacks that it had a moment ago.
type glimpse struct {
	target.Target
	moduleLister
	threads []target.Thread
	// pages are those of the stacks that change, by their addresses.
	pages map[target.Address][]byte
}

// moduleLister lets target.Modules be embedded without a field that hides its method of the same name.
type moduleLister = target.Modules

const glimpsePage = 4096

// takeGlimpse stops only a few threads that run, since a stop would wake the others. It gives nil if there are none.
func takeGlimpse(ctx context.Context, process runningTarget, pid int) *glimpse {
	const mostStopped = 2
	threads, _ := process.Threads()
	isRunnable := func(thread target.Thread) bool { return thread.Activity == target.Runnable }
	isStuck := func(thread target.Thread) bool { return thread.Activity == target.InIO }
	if !slices.ContainsFunc(threads, isRunnable) || slices.ContainsFunc(threads, isStuck) {
		return nil
	}
	seen := &glimpse{Target: process, moduleLister: process, pages: map[target.Address][]byte{}}
	var asleep []target.Thread
	var spared []int
	stopped := 0
	for _, thread := range threads {
		if isRunnable(thread) && stopped < mostStopped {
			stopped++
			continue
		}
		spared = append(spared, thread.ID)
		thread.KernelWait = procfs.KernelWait(pid, thread.ID)
		asleep = append(asleep, thread)
	}
	process.PassOver(spared)
	defer process.PassOver(nil)
	if process.WhileStopped(ctx, func() error { return seen.copyStacks(process) }) != nil {
		return nil
	}
	seen.threads = slices.Concat(seen.threads, asleep)
	return seen
}

func (g *glimpse) copyStacks(process runningTarget) (err error) {
	const mostPages = 8
	g.threads, err = process.Threads()
	abi, _ := processors.ByName(process.Arch())
	for _, thread := range g.threads {
		if thread.Registers == nil {
			continue
		}
		first := target.Address(thread.Registers.General[abi.Convention().StackPointer]) &^ (glimpsePage - 1)
		for i := range int64(mostPages) {
			page := make([]byte, glimpsePage)
			if process.ReadMemory(page, first.Add(i*glimpsePage)) != nil {
				break
			}
			g.pages[first.Add(i*glimpsePage)] = page
		}
	}
	return err
}

// Threads implements [target.Threads].
func (g *glimpse) Threads() ([]target.Thread, error) { return g.threads, nil }

// ReadMemory implements [target.Memory]. An image asks for whole pages.
func (g *glimpse) ReadMemory(p []byte, address target.Address) error {
	if page := g.pages[address]; len(page) > 0 && len(p) == len(page) {
		copy(p, page)
		return nil
	}
	return g.Target.ReadMemory(p, address)
}
