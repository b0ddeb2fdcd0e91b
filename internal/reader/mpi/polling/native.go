package polling

import (
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/loops"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/internal/reader/python"
	"github.com/rankscope/rankscope/pkg/target"
)

// The process stands still while its code is read, so these bound the bytes for one look at one thread. A thread that
// computes is in another function at each look, and gets less.
const (
	budgetIfIdle  = 48 << 10
	budgetIfBusy  = 4 << 10
	largestCallee = 4 << 10
)

// nativeCode holds the functions of a process that have been read.
type nativeCode struct {
	img       *image.Image
	functions map[target.Address]*function
	// budget is what is left for this look, and isIdle says that it began as the larger one.
	budget int64
	isIdle bool
	// fellShort says that a callee was passed over for lack of the smaller one.
	fellShort bool
}

// function is a routine of machine code.
type function struct {
	*routine
	code arch.Code
	// exits are its calls, and the jumps that leave it.
	exits map[target.Address]*exit
	// writes has the registers that each instruction may change.
	writes map[target.Address]arch.RegisterSet
	// predecessors is the graph reversed. It is filled in when it is first needed.
	predecessors loops.Graph
}

// exit is a call or a tail call. Its step's weighing fills in where it leads.
type exit struct {
	arch.Branch
	// through has the register that holds its destination, if one does.
	through arch.RegisterSet
	// test is the MPI call that it makes, if that is a test, and symbol the linker's name for that.
	test, symbol string
	// callee is nil unless it enters a function of the program that has been read.
	callee *function
}

// nativePlaces yields the frames of the program, from the innermost up to the first that is of a runtime.
func (f *Finder) nativePlaces(thread Thread, isIdle bool) iter.Seq[place] {
	const mostFrames = 8
	frames := programFrames(thread)
	return func(yield func(place) bool) {
		if len(frames) == 0 || !bool(image.SharedOrFound(f.img, findTests)) {
			return
		}
		f.code.startLook(isIdle)
		for i := range min(len(frames), mostFrames) {
			p, found := f.placeOf(&frames[i])
			if !found && isInStub(&frames[i]) {
				continue
			}
			if !found || !yield(p) {
				return
			}
		}
	}
}

func programFrames(thread Thread) []stack.Frame {
	frames := thread.Frames
	switch call := thread.Call; {
	case call == nil:
	case isTest(call.Name):
		frames = frames[call.Entry+1:]
	default:
		frames = frames[len(call.Frames):]
	}
	for len(frames) > 0 && isRuntimeFrame(frames[0]) {
		frames = frames[1:]
	}
	end := slices.IndexFunc(frames, func(frame stack.Frame) bool {
		return isRuntimeFrame(frame) || python.IsMachinery(frame.Module)
	})
	if end < 0 {
		return frames
	}
	return frames[:end]
}

func isRuntimeFrame(frame stack.Frame) bool {
	return frame.InSystemLibrary() || mpicall.IsSupport(frame.Module) || openmp.InRuntime(&frame)
}

// isInStub takes a frame whose place its function's start does not lead to. All of the PLT is one function.
func isInStub(frame *stack.Frame) bool {
	return frame.Interrupted && frame.Symbol == ""
}

// canTest is the same for all processes that have loaded the same files.
type canTest bool

// findTests spares most programs the look at their code.
func findTests(img *image.Image) canTest {
	symbols := symbolsOfTests()
	return canTest(slices.ContainsFunc(img.Modules(), func(module *image.Module) bool {
		if stack.IsSystemLibrary(module) || mpicall.IsSupport(module) || python.IsMachinery(module) {
			return false
		}
		file, err := module.File()
		return err == nil && (file.Needs(symbols...) || hasMPILinkedIn(module))
	}))
}

func hasMPILinkedIn(module *image.Module) bool {
	if !module.IsExecutable() {
		return false
	}
	_, found := module.Lookup("PMPI_Init")
	return found
}

func (c *nativeCode) startLook(isIdle bool) {
	// What was weighed with the small budget must not stand in for a full look.
	if c.functions == nil || (isIdle && c.fellShort) {
		c.functions = map[target.Address]*function{}
		c.fellShort = false
	}
	c.isIdle = isIdle
	c.budget = budgetIfBusy
	if isIdle {
		c.budget = budgetIfIdle
	}
}

func (f *Finder) placeOf(frame *stack.Frame) (place, bool) {
	fn := f.code.read(arch.Code{Start: frame.Function, Size: int64(frame.FunctionEnd - frame.Function)})
	if fn == nil {
		return place{}, false
	}
	at, found := fn.stepOf(frame)
	testsOf := func(round loops.Set) []mpicall.Test { return f.emulate(fn, round, frame) }
	return place{routine: fn.routine, at: at, testsOf: testsOf}, found
}

// stepOf gives the instruction that a frame is executing.
func (fn *function) stepOf(frame *stack.Frame) (target.Address, bool) {
	if frame.Interrupted {
		return frame.PC, fn.steps[frame.PC] != nil
	}
	for at, call := range fn.exits {
		if call.Kind == arch.Call && slices.Contains(fn.graph[at], frame.PC) {
			return at, true
		}
	}
	return 0, false
}

// read gives nil for a function that is beyond the budget.
func (c *nativeCode) read(code arch.Code) *function {
	if known := c.functions[code.Start]; known != nil {
		return known
	}
	if code.Size <= 0 || code.Size > c.budget {
		return nil
	}
	c.budget -= code.Size
	fn := &function{
		routine: newRoutine(code.Start),
		code:    code,
		exits:   map[target.Address]*exit{},
		writes:  map[target.Address]arch.RegisterSet{},
	}
	fn.weigh = func(at target.Address) behaviour { return c.weighExit(fn, fn.exits[at]) }
	c.functions[code.Start] = fn

	pending := []target.Address{code.Start}
	for len(pending) > 0 {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if fn.steps[at] == nil {
			fn.addStep(c.img, at)
			pending = append(pending, fn.graph[at]...)
		}
	}
	return fn
}

func (fn *function) addStep(img *image.Image, at target.Address) {
	inst, _ := img.Analyser().Instruction(at)
	branch := inst.Branch
	isJump := branch.Kind == arch.Jump || branch.Kind == arch.ConditionalJump
	leaves := isJump && !fn.code.Contains(branch.Destination)
	s := &step{returns: inst.Returns || leaves, counts: inst.Counts, weighed: true}
	// A conditional jump out leads to the function's cold part, which a loop that waits does not run.
	if branch.Kind == arch.Call || (leaves && branch.Kind == arch.Jump) {
		fn.exits[at] = &exit{Branch: branch, through: inst.Through}
		s.weighed = false
	}
	if inst.Calculates {
		s.behaviour = doing(calculates)
	}
	if inst.Labours {
		s.behaviour = doing(iterates)
	}
	fn.steps[at] = s
	fn.writes[at] = inst.Writes
	fn.graph[at] = slices.DeleteFunc(inst.Successors, func(next target.Address) bool { return !fn.code.Contains(next) })
}

func (c *nativeCode) weighExit(fn *function, e *exit) behaviour {
	if e.through != 0 {
		e.Slot = fn.slotBehind(c.img, e)
	}
	symbol, _ := callsite.Destination(c.img, e.Branch)
	if name, isMPI := mpicall.NameOf(c.img, symbol.Name); isMPI {
		if isTest(name) {
			e.test = name
			e.symbol = symbol.Name
		}
		return behaviourOfMPI(name)
	}
	start := e.Destination
	if isImport := symbol.Name != "" && symbol.Address == 0; isImport {
		definition, _ := c.img.Lookup(symbol.Name)
		start = definition.Address
	}
	module := c.img.ModuleAt(start)
	known := behaviourOfSystem(symbol.Name)
	switch {
	case known != behaviour{}:
		return known
	case module == nil:
		return behaviour{may: opaque}
	case module.NameHasPrefix("libm.", "libm-"):
		return doing(calculates)
	case stack.IsSystemLibrary(module) || openmp.IsRuntime(module):
		return behaviour{}
	default:
		return c.weighCallee(e, start)
	}
}

func (c *nativeCode) weighCallee(e *exit, start target.Address) behaviour {
	code, found := stack.FunctionAt(c.img, start)
	if !found || code.Start != start || code.Size > largestCallee {
		return behaviour{may: opaque}
	}
	e.callee = c.read(code)
	if e.callee == nil {
		c.fellShort = c.fellShort || !c.isIdle
		return behaviour{may: opaque}
	}
	return e.callee.behaviour()
}
