package stack

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// The widths of arguments.
//
// Deprecated: use dataflow.Int and dataflow.Pointer.
const (
	Int     = 4
	Pointer = 8
)

// Flows recovers the integer arguments of running calls from the machine code
// of one process. An argument is lost if nothing needs it any more.
//
// Deprecated: use dataflow.Analysis.
type Flows struct {
	Image *image.Image
	// OnCall, if not nil, sets the marks of [Flows.Marks].
	//
	// Deprecated: use Mark.
	OnCall func(amd64.Instruction, *amd64.Facts)
	// Mark, if not nil, sets the marks of [Flows.Marks].
	Mark func(*Call)

	functions map[target.Address]*amd64.Flow
	facts     map[target.Address]*amd64.Facts
}

// Call is a call that a function makes.
type Call struct {
	// Callee is the zero value if the destination is not known.
	Callee image.Symbol
	// Marks are those that hold before the call. What Mark leaves here holds after it.
	Marks  []uint64
	facts  *amd64.Facts
	memory target.Memory
}

// StaticArgument gives pointer argument n, counted from 0, if it is the same whenever the call is made.
func (c *Call) StaticArgument(n int) (uint64, bool) {
	return c.facts.Passed(amd64.Activation{Memory: c.memory}, n, Pointer)
}

// followed lists the functions that kindred processes have needed.
type followed []function

type function struct {
	fileKey    string
	start, end target.Address
}

// Prepare follows those functions now, so that it is not done while the process is stopped.
func (f *Flows) Prepare() {
	needed := image.Noted[followed](f.Image.Kin())
	for _, module := range f.Image.Modules() {
		for i := 0; needed != nil && i < len(*needed); i++ {
			if one := (*needed)[i]; one.fileKey == module.FileKey {
				f.follow(module.Start+one.start, module.Start+one.end)
			}
		}
	}
}

func (f *Flows) follow(start, end target.Address) {
	if f.functions == nil {
		f.functions, f.facts = map[target.Address]*amd64.Flow{}, map[target.Address]*amd64.Facts{}
	}
	onCall := f.OnCall
	if f.Mark != nil {
		onCall = func(inst amd64.Instruction, facts *amd64.Facts) {
			callee, _ := Destination(f.Image, inst)
			call := Call{Callee: callee, Marks: facts.Marks, facts: facts, memory: f.Image}
			f.Mark(&call)
			facts.Marks = call.Marks
		}
	}
	f.functions[start] = amd64.Follow(f.Image, start, end, onCall)
}

func (f *Flows) flow(frame *Frame) *amd64.Flow {
	if f.functions[frame.Function] == nil {
		f.follow(frame.Function, frame.FunctionEnd)
		const most = 4
		needed := cmp.Or(image.Noted[followed](f.Image.Kin()), &followed{})
		if m := frame.Module; m != nil && f.OnCall == nil && f.Mark == nil && len(*needed) < most {
			if one := (function{m.FileKey, frame.Function - m.Start, frame.FunctionEnd - m.Start}); !slices.Contains(*needed, one) {
				image.Note(f.Image.Kin(), new(append(slices.Clip(*needed), one)))
			}
		}
	}
	return f.functions[frame.Function]
}

// at returns what holds before a frame's present instruction.
func (f *Flows) at(frame *Frame) (*amd64.Facts, amd64.Activation, bool) {
	activation := amd64.Activation{Memory: f.Image, Registers: frame.Registers, SP: frame.SP, CFA: frame.CFA}
	if frame.Function == 0 || frame.Signal {
		return nil, activation, false
	}
	facts, known := f.facts[frame.Position()]
	if !known {
		flow := f.flow(frame)
		if frame.Interrupted {
			facts = flow.Before(frame.PC)
		} else if call, ok := flow.CallEndingAt(frame.PC); ok {
			facts = flow.Before(call.Address)
		}
		f.facts[frame.Position()] = facts
	}
	return facts, activation, facts != nil && facts.Describes(activation)
}

// Marks returns the marks that every path to a frame's place has set.
func (f *Flows) Marks(frame *Frame) []uint64 {
	if facts, _, ok := f.at(frame); ok {
		return facts.Marks
	}
	return nil
}

// Received gives argument n, counted from 0, of the function in frames[i].
func (f *Flows) Received(frames []Frame, i, n, width int) (uint64, bool) {
	if n >= amd64.RegisterArguments {
		return f.onStack(frames[i].CFA, n, width)
	}
	if facts, activation, ok := f.at(&frames[i]); ok {
		if number, ok := facts.Received(activation, n, width); ok {
			return number, true
		}
	}
	if i+1 == len(frames) {
		return 0, false
	}
	// After a tail call, the caller's arguments were for another function.
	callee, ok := Callee(f.Image, &frames[i+1])
	if ok && callee.Address == 0 {
		callee, ok = f.Image.Lookup(callee.Name)
	}
	if !ok || callee.Address != frames[i].Function {
		return 0, false
	}
	return f.Passed(frames, i+1, n, width)
}

// Passed gives argument n of the call that frames[i] has made.
func (f *Flows) Passed(frames []Frame, i, n, width int) (uint64, bool) {
	if n >= amd64.RegisterArguments {
		return f.onStack(frames[i].SP, n, width)
	}
	facts, activation, ok := f.at(&frames[i])
	if !ok || frames[i].Interrupted {
		return 0, false
	}
	// Only a few callers are asked, so that deep recursion stays cheap.
	const callers = 4
	activation.Received = func(n, width int) (uint64, bool) {
		return f.Received(frames[:min(len(frames), i+callers)], i, n, width)
	}
	return facts.Passed(activation, n, width)
}

func (f *Flows) onStack(base target.Address, n, width int) (uint64, bool) {
	var raw [8]byte
	err := f.Image.ReadMemory(raw[:width], base.Add(int64(8*(n-amd64.RegisterArguments))))
	return binary.LittleEndian.Uint64(raw[:]), err == nil
}

// Words is an old name.
//
// Deprecated: use PointerCandidates.
func (f *Frame) Words(img *image.Image) iter.Seq[target.Address] { return f.PointerCandidates(img) }
