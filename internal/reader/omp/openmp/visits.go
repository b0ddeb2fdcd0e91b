package openmp

import (
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// IsRuntime reports whether a module is an OpenMP runtime.
func IsRuntime(module *image.Module) bool {
	return module != nil && !module.IsExecutable() && module.Exports("omp_get_thread_num") && module.Exports("omp_get_level")
}

// Construct is what an entry point of a runtime is for.
type Construct uint8

// The constructs that can wait. Any other entry point is Other.
const (
	Other Construct = iota
	// Fork opens a region, and waits at its end.
	Fork
	// Launch is the base of a worker's stack.
	Launch
	Barrier
	Taskwait
	DependWait
	Taskgroup
	SetLock
	SetNestLock
	Critical
	Atomic
	Ordered
)

// Entry is an entry point.
type Entry struct {
	Construct Construct
	// Argument is the place of the lock, or of the region's function, among its arguments; -1 if it has none.
	Argument int
}

// entryPoint knows the calls that compilers make. libomp has libgomp's too.
func entryPoint(symbol string) Entry {
	has := func(prefixes ...string) bool {
		for _, prefix := range prefixes {
			if strings.HasPrefix(symbol, prefix) {
				return true
			}
		}
		return false
	}
	symbol = strings.TrimPrefix(symbol, "__kmp_api_")
	switch {
	case !has("__kmpc_", "GOMP_", "omp_", "gomp_set_"), has("GOMP_parallel_start"):
	case has("__kmpc_fork_call"):
		return Entry{Fork, 2}
	case has("GOMP_parallel_end"):
		return Entry{Fork, -1}
	case has("GOMP_parallel"):
		return Entry{Fork, 0}
	case has("__kmpc_barrier", "__kmpc_cancel_barrier", "__kmpc_copyprivate", "__kmpc_reduce", "__kmpc_end_reduce",
		"GOMP_barrier", "GOMP_single_copy_", "GOMP_workshare_task_reduction_unregister"),
		has("GOMP_loop_end", "GOMP_sections_end") && !strings.HasSuffix(symbol, "nowait"):
		return Entry{Barrier, -1}
	case has("__kmpc_omp_wait_deps", "__kmpc_omp_taskwait_deps", "GOMP_taskwait_depend"):
		return Entry{DependWait, -1}
	case has("__kmpc_omp_taskwait", "GOMP_taskwait"):
		return Entry{Taskwait, -1}
	case has("__kmpc_end_taskgroup", "GOMP_taskgroup_end"):
		return Entry{Taskgroup, -1}
	case has("__kmpc_set_lock"):
		return Entry{SetLock, 2}
	case has("omp_set_lock", "gomp_set_lock"):
		return Entry{SetLock, 0}
	case has("__kmpc_set_nest_lock"):
		return Entry{SetNestLock, 2}
	case has("omp_set_nest_lock", "gomp_set_nest_lock"):
		return Entry{SetNestLock, 0}
	case has("__kmpc_critical"):
		return Entry{Critical, 2}
	case has("GOMP_critical_name_start"):
		return Entry{Critical, 0}
	case has("GOMP_critical_start"):
		return Entry{Critical, -1}
	case has("__kmpc_atomic_", "GOMP_atomic_start"):
		return Entry{Atomic, -1}
	case has("__kmpc_ordered", "__kmpc_doacross_wait", "GOMP_ordered_start", "GOMP_doacross_wait", "GOMP_doacross_ull_wait"):
		return Entry{Ordered, -1}
	}
	return Entry{Other, -1}
}

// Visit is a stretch of a stack inside the runtime, from one entry inwards.
type Visit struct {
	Entry
	// Frames are the whole stack, of which the visit has [Inner, Outer].
	Frames       []stack.Frame
	Inner, Outer int
	// Current says that the thread runs nothing of the application's on top of it.
	Current bool
	// named is the frame whose function is the entry point, or -1.
	named int
	// called is the entry point that the caller's instruction names.
	called Entry
	// tailCall is the jump by which a function that has lost its frame entered.
	tailCall target.Address
}

// TakesNoLock reports whether the application has called an entry point whose lock is the runtime's own.
func (v *Visit) TakesNoLock() bool { return v.called == Entry{v.Construct, -1} }

// Stacks reads the stacks of one process for one runtime.
type Stacks struct {
	stack.Flows
	// TeamEnd, if not 0, is the function without a name in which a region's thread 0 ends it.
	TeamEnd target.Address
	// Source, if not nil, reads a location that the compiler has passed to the runtime.
	Source func(target.Address) ompd.Code
	module *image.Module
	// releasing says of the application's functions whether they may release a lock.
	releasing map[target.Address]bool
}

// NewStacks starts with no knowledge of any function.
func NewStacks(img *image.Image, module *image.Module) *Stacks {
	s := &Stacks{Flows: stack.Flows{Image: img}, module: module, releasing: map[target.Address]bool{}}
	s.OnCall = func(call amd64.Instruction, facts *amd64.Facts) {
		callee, _ := stack.Destination(img, call)
		s.markLocks(callee.Name, facts)
		s.unmarkReleased(callee, facts)
		s.markSerialized(callee.Name, facts)
	}
	return s
}

// Visits lists a thread's visits to the runtime from the innermost.
func (s *Stacks) Visits(trace stack.Trace) []Visit {
	var visits []Visit
	frames, current := trace.Frames, true
	for i := 0; i < len(frames); i++ {
		if frames[i].Module != s.module {
			current = current && frames[i].InSystemLibrary() && !frames[i].Signal
			continue
		}
		visit := Visit{Frames: frames, Inner: i, Current: current, named: -1}
		if current && i > 0 && s.calledApplication(&frames[i], &frames[i-1]) {
			visit.Current, visit.tailCall = false, s.onlyTailCall(&frames[i])
		}
		for i+1 < len(frames) && frames[i+1].Module == s.module && !s.calledApplication(&frames[i+1], &frames[i]) {
			i++
		}
		visit.Outer, current = i, false
		s.identify(&visit, trace.Err == nil)
		visits = append(visits, visit)
	}
	return visits
}

// calledApplication recognises a frame of the runtime that called the
// application, which then entered the runtime or the C library by a tail call and left no frame between.
func (s *Stacks) calledApplication(caller, callee *stack.Frame) bool {
	register, indirect := amd64.CallThroughRegister(s.Image, caller.PC)
	if call, direct := amd64.CallBefore(s.Image, caller.PC); direct {
		destination, relative := call.Destination()
		if !relative || s.Image.ModuleAt(destination) == s.module {
			return false
		}
	}
	if pointer, known := caller.Registers.Get(register); indirect && known {
		return s.Image.ModuleAt(target.Address(pointer)) != s.module
	}
	// libomp calls its own functions through pointers too, but never an entry point.
	return callee.Module != s.module || entryPoint(callee.Symbol).Construct != Other || !s.module.Exports("__kmpc_fork_call")
}

// onlyTailCall returns the one jump by which the function that a frame called can have left, or 0.
func (s *Stacks) onlyTailCall(caller *stack.Frame) target.Address {
	function, _ := stack.Callee(s.Image, caller)
	var only target.Address
	for at := range stack.TailCalls(s.Image, function) {
		if only != 0 {
			return 0
		}
		only = at
	}
	return only
}

func (s *Stacks) identify(visit *Visit, wholeStack bool) {
	visit.Entry, visit.called = Entry{Other, -1}, Entry{Other, -1}
	for i := visit.Inner; i <= visit.Outer && visit.named < 0; i++ {
		if entry := entryPoint(visit.Frames[i].Symbol); entry.Construct != Other {
			visit.Entry, visit.named = entry, i
		} else if s.TeamEnd != 0 && visit.Frames[i].Function == s.TeamEnd {
			visit.Construct, visit.named = Fork, i
		}
	}
	base := wholeStack
	for i := visit.Outer + 1; i < len(visit.Frames) && base; i++ {
		base = visit.Frames[i].InSystemLibrary()
	}
	if base {
		if visit.named < 0 {
			visit.Construct = Launch
		}
		return
	}
	if visit.Outer+1 == len(visit.Frames) {
		return
	}
	callee, _ := stack.Callee(s.Image, &visit.Frames[visit.Outer+1])
	if callee.Module == nil && callee.Name != "" && entryPoint(callee.Name).Construct == Other {
		callee, _ = s.Image.Lookup(callee.Name)
	}
	if visit.called = entryPoint(callee.Name); visit.named < 0 {
		visit.Entry = visit.called
	}
	if callee.Module != nil && callee.Module != s.module && visit.Current {
		s.followTailCall(visit, callee)
	}
}

// followTailCall looks for the one jump that can have led to a visit.
func (s *Stacks) followTailCall(visit *Visit, function image.Symbol) {
	var jumps []target.Address
	var found Entry
	for at, callee := range stack.TailCalls(s.Image, function) {
		entry := entryPoint(callee.Name)
		if entry.Construct == visit.Construct || visit.Construct == Other && entry.Construct != Other {
			jumps, found = append(jumps, at), entry
		}
	}
	if len(jumps) == 1 {
		if visit.tailCall = jumps[0]; visit.Construct == Other {
			visit.Entry = Entry{found.Construct, -1}
		}
	}
}

// Object gives the lock or the function that was passed to a visit's entry point, or 0.
func (s *Stacks) Object(visit *Visit) target.Address {
	if visit.called.Construct == visit.Construct && visit.called.Argument >= 0 {
		if object, ok := s.Passed(visit.Frames, visit.Outer+1, visit.called.Argument, stack.Pointer); ok {
			return target.Address(object)
		}
	}
	for i := visit.Outer; i >= visit.Inner; i-- {
		if entry := entryPoint(visit.Frames[i].Symbol); entry.Construct == visit.Construct && entry.Argument >= 0 {
			if object, ok := s.Received(visit.Frames, i, entry.Argument, stack.Pointer); ok {
				return target.Address(object)
			}
		}
	}
	return 0
}

// Current returns the visit that a thread is in now, or nil, and notes its place if a tail call hides it.
func (s *State) Current(thread *ompd.Thread, visits []Visit) *Visit {
	if len(visits) > 0 && visits[0].tailCall != 0 {
		if s.TailCalls == nil {
			s.TailCalls = map[int]target.Address{}
		}
		s.TailCalls[thread.OSThread] = visits[0].tailCall
	}
	if len(visits) == 0 || !visits[0].Current {
		return nil
	}
	return &visits[0]
}
