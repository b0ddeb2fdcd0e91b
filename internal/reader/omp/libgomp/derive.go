package libgomp

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

const word = 8

// statics are the places in the library that no symbol names once it is stripped.
type statics struct {
	// threadOffset leads from a thread pointer to its gomp_thread.
	threadOffset                             int64
	globalControls, criticalLock, atomicLock target.Address
	// lockSlowly is the function in which every contended mutex waits, and teamEnd that in which a region ends.
	lockSlowly, teamEnd target.Address
}

// code lists the instructions of an exported function, and of one helper that it calls.
func (r *runtime) code(function string) []amd64.Instruction {
	symbol, _ := r.module.Lookup(function)
	var list []amd64.Instruction
	for inst := range amd64.Sweep(r.Image, symbol.Address, symbol.Size) {
		if list = append(list, inst); inst.Op == x86asm.CALL {
			const helperSize = 64
			helper, _ := inst.Destination()
			for inner := range amd64.Sweep(r.Image, helper, helperSize) {
				list = append(list, inner)
			}
		}
	}
	return list
}

// threadMember gives the offset of the first thread-local value that a function
// reads, and of the first member that it then reads through a pointer.
func (r *runtime) threadMember(function string) (local, inner int64) {
	local, inner = -1, -1
	for _, inst := range r.code(function) {
		mem, ok := inst.Memory()
		switch {
		case !ok || mem.Base == x86asm.RIP || mem.Base == x86asm.RSP || mem.Base == 0:
		case mem.Segment == x86asm.FS && local < 0:
			local = mem.Disp
		case local >= 0:
			return local, mem.Disp
		}
	}
	return local, inner
}

func (r *runtime) findStatics() statics {
	var s statics
	for _, inst := range r.code("omp_get_thread_num") {
		if slot, ok := inst.Global(); ok && inst.Op == x86asm.MOV && s.threadOffset == 0 {
			offset, _ := r.Word(slot)
			s.threadOffset = int64(offset)
		}
	}
	for _, inst := range r.code("omp_get_max_threads") {
		if global, ok := inst.Global(); ok && inst.Op == x86asm.LEA && s.globalControls == 0 {
			s.globalControls = global
		}
	}
	first := func(function string) target.Address {
		if globals := openmp.Globals(r.Image, r.module, function); len(globals) > 0 {
			return globals[0].At
		}
		return 0
	}
	s.criticalLock, s.atomicLock = first("GOMP_critical_start"), first("GOMP_atomic_start")
	s.lockSlowly, s.teamEnd = r.helperOf("GOMP_critical_start"), r.helperOf("GOMP_parallel_end")
	return s
}

// helperOf returns the first function of the library's own to which an exported one jumps or, failing that, which it calls.
func (r *runtime) helperOf(function string) target.Address {
	symbol, _ := r.module.Lookup(function)
	var called target.Address
	for inst := range amd64.Sweep(r.Image, symbol.Address, symbol.Size) {
		if destination, direct := inst.Destination(); !direct || destination-symbol.Address < target.Address(symbol.Size) {
			continue
		} else if inst.Op != x86asm.CALL {
			return destination
		} else if called == 0 {
			called = destination
		}
	}
	return called
}

// derive reads the offsets that differ between releases from the functions that
// return those members, and lays the rest out around them.
func (r *runtime) derive() map[string]layout.Entry {
	d, n := resolve.NewBuilder(declarations()), bindFields(layout.Table{})
	state, _ := r.threadMember("omp_get_num_threads")
	task, final := r.threadMember("omp_in_final")
	if state < 0 || task <= state || final < 0 {
		return nil
	}
	for name, function := range map[string]string{
		n.State.Number.Name: "omp_get_thread_num", n.State.Level.Name: "omp_get_level", n.State.ActiveLevel.Name: "omp_get_active_level",
	} {
		member, _ := r.threadMember(function)
		d.Place(name, member-state)
	}
	d.Place(n.State.Team.Name, 0)
	d.Span(n.Thread.State.Name, state, task-state)
	d.Place(n.Thread.Pool.Name, d.Sequence(task, n.Thread.Task.Name, n.Thread.Release.Name)+4)

	// Barriers and work shares are aligned to cache lines, which hides the growth of what precedes them.
	const line, queueSize, workShares = 64, 4 * word, 1024
	d.Place(n.Pool.Dock.Name, line+4)
	d.Place(n.Team.Size.Name, 0)
	d.Place(n.Team.Release.Name, d.Span(n.Team.Outer.Name, word, task-state))
	d.Sequence(2*line, n.Team.Total.Name, n.Team.Generation.Name)
	d.Sequence(3*line, n.Team.Awaited.Name, n.Team.AwaitedFinal.Name)
	counts := d.Span(n.Team.Queue.Name, 4*line+workShares+word, queueSize)
	d.Place(n.Team.TaskCount.Name, counts)
	d.Constant(n.ImplicitTasks.Name, counts+3*word)
	r.deriveTask(d, n, final)

	d.Place(n.Wait.ForDependencies.Name, 1)
	d.Place(n.Wait.Semaphore.Name, 2*word)
	// After the queue come the reductions and three flags.
	d.Place(n.Group.Semaphore.Name, d.Span(n.Group.Queue.Name, d.Place(n.Group.Outer.Name, 0), queueSize)+word+4)
	d.Sequence(0, n.Dependers.Count.Name, n.Dependers.Room.Name)
	d.Place(n.Queue.First.Name, d.Place(n.Queue.Tree.Name, 0)+word)
	d.Sequence(d.Place(n.Tree.First.Name, word)+word, n.Tree.Left.Name, n.Tree.Right.Name)
	d.Span(n.Node.Whole.Name, 0, d.Sequence(0, n.Node.Next.Name, n.Node.Previous.Name))
	return d.Entries
}

// deriveTask counts from both ends: releases have added members only in the middle.
func (r *runtime) deriveTask(d resolve.Builder, n *fields, final int64) {
	const controlsSize, nodesSize = 5 * word, 3 * 2 * word
	t, c := n.Task, n.Controls
	d.Place(t.Wait.Name, d.Sequence(d.Span(t.Children.Name, d.Place(t.Parent.Name, 0), 4*word), t.Group.Name, t.Dependers.Name)+word)
	kind := final - 5
	function := kind - 2*word
	d.Place(t.Function.Name, function)
	d.Place(t.Kind.Name, kind)
	d.Span(t.Whole.Name, 0, d.Place(t.ParentDepends.Name, d.Place(t.Final.Name, final)+1))
	d.Span(t.Controls.Name, function-controlsSize, controlsSize)
	d.Span(t.Nodes.Name, function-controlsSize-nodesSize, nodesSize)

	levels := d.Sequence(0, c.Threads.Name, c.Schedule.Name, c.Chunk.Name, c.Device.Name, c.ThreadLimit.Name, c.Dynamic.Name)
	if local, _ := r.threadMember("omp_get_max_active_levels"); local >= 0 {
		d.Place(c.MaxActiveLevels.Name, levels)
	}
	d.Place(c.Bind.Name, levels+1)
}
