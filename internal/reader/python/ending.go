package python

import (
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Ending says how a script has ended.
type Ending struct {
	// Status is the exit status that the interpreter is about to give. It means something only if HasStatus.
	Status    int
	HasStatus bool
	// ByExit says that SystemExit has ended the script. Since 3.13, and under `python -m`, that leaves no sign
	// but the status.
	ByExit bool
	// AwaitsThreads says that the interpreter still waits for the threads that are no daemons.
	AwaitsThreads bool
	// Exception is zero unless the one that has ended the script is still in memory.
	Exception Exception
}

// statusOfException is the exit status after an exception that nothing has caught.
const statusOfException = 1

// Ending takes the main thread, and gives false unless its script has ended.
func (r *Reader) Ending(main stack.Trace, script Script) (Ending, bool) {
	i := frameThatFinalizes(r.process.Image, main)
	if i < 0 {
		return r.endingAfterInterpreter(main)
	}
	frame := &main.Frames[i]
	ending := Ending{ByExit: r.exitsNext(frame), AwaitsThreads: script.isShuttingThreadsDown()}
	switch {
	case frame.Symbol == "Py_Exit":
		ending.Status, ending.HasStatus = r.firstArgument(main, i)
	case !ending.ByExit:
		ending.Status, ending.HasStatus = r.statusToReturn(frame)
	}
	if !ending.ByExit && ending.Status == statusOfException {
		if r.exception == nil {
			r.exception = new(r.interpreterIn(frame.Module).uncaughtException())
		}
		ending.Exception = *r.exception
	}
	return ending, true
}

// frameThatFinalizes gives the interpreter's own frame that has called Py_FinalizeEx, or -1. A program that embeds
// Python may call that too, and go on.
func frameThatFinalizes(img *image.Image, main stack.Trace) int {
	for i := len(main.Frames) - 1; i > 0; i-- {
		frame := &main.Frames[i]
		if strings.HasPrefix(frame.Symbol, evaluator) {
			break
		}
		if isInterpreter(frame.Module) && !isFinalizer(frame.Symbol) && hasCalledFinalizer(img, main.Frames, i) {
			return i
		}
	}
	return -1
}

func isFinalizer(symbol string) bool {
	name, _, _ := strings.Cut(symbol, ".")
	return name == "Py_FinalizeEx" || name == "Py_Finalize" || name == "_Py_Finalize"
}

// hasCalledFinalizer also goes by the call, because in a stripped file the callee's frame may have no name.
func hasCalledFinalizer(img *image.Image, frames []stack.Frame, i int) bool {
	callee, _ := callsite.Callee(img, &frames[i])
	if isFinalizer(frames[i-1].Symbol) || isFinalizer(callee.Name) {
		return true
	}
	// Since 3.13 the exported function only jumps to the one that the interpreter calls itself.
	const sizeOfJump = 32
	exported, _ := frames[i].Module.Lookup("Py_FinalizeEx")
	if exported.Size > sizeOfJump {
		return false
	}
	jumps := slices.Collect(callsite.Exits(img, exported.Code()))
	return len(jumps) == 1 && jumps[0].Destination == frames[i-1].Function
}

// endingAfterInterpreter is for the `python` command when it runs the exit handlers and destructors of libraries.
func (r *Reader) endingAfterInterpreter(main stack.Trace) (Ending, bool) {
	i := slices.IndexFunc(main.Frames, func(frame stack.Frame) bool { return frame.Symbol == "exit" })
	if i < 1 || evaluatorFrame(main) >= 0 || !r.IsPythonCommand() {
		return Ending{}, false
	}
	var ending Ending
	// The function that runs the handlers keeps the status, which exit itself needs no more.
	ending.Status, ending.HasStatus = r.firstArgument(main, i-1)
	ending.ByExit = slices.ContainsFunc(main.Frames, func(frame stack.Frame) bool { return frame.Symbol == "Py_Exit" })
	return ending, true
}

// IsPythonCommand tells the `python` command from a program that embeds the interpreter.
func (r *Reader) IsPythonCommand() bool {
	modules := r.process.Modules()
	return len(modules) > 0 && modules[0].NameHasPrefix("python") && slices.ContainsFunc(modules, isInterpreter)
}

func (r *Reader) firstArgument(trace stack.Trace, frame int) (int, bool) {
	analysis := dataflow.Analysis{Image: r.process.Image}
	argument, known := analysis.Received(trace.Frames, frame, 0, dataflow.Int)
	return int(int32(argument)), known
}

// exitsNext recognises Py_Exit, also where it is inlined.
func (r *Reader) exitsNext(frame *stack.Frame) bool {
	const nearBytes = 32
	for branch := range r.process.Analyser().Branches(arch.Code{Start: frame.PC, Size: nearBytes}) {
		if branch.Kind == arch.Call {
			callee, _ := callsite.Destination(r.process.Image, branch)
			return callee.Name == "exit" || frame.Symbol == "Py_Exit"
		}
	}
	return frame.Symbol == "Py_Exit"
}

// statusToReturn reads the variable exitcode of Py_RunMain. That is the next int of its frame which the function uses,
// and the one after: it sets it if finalizing has failed, and then returns it.
func (r *Reader) statusToReturn(frame *stack.Frame) (int, bool) {
	const mostInstructions = 256
	var variable target.Address
	for access := range r.process.Analyser().LookAhead(frame.PC, frame.Registers, mostInstructions) {
		if access.Size != intSize || access.At < frame.SP || access.At >= frame.CFA {
			continue
		}
		if variable != 0 && variable != access.At {
			break
		}
		if variable != 0 {
			status, known := access.Value(r.process.Image)
			return int(int32(status)), known
		}
		variable = access.At
	}
	return 0, false
}

func (s Script) isShuttingThreadsDown() bool {
	if len(s.Frames) == 0 {
		return false
	}
	outermost := s.Frames[len(s.Frames)-1]
	return outermost.Function == "_shutdown" && path.Base(outermost.File) == "threading.py"
}
