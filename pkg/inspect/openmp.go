package inspect

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

func findOpenMP(process reader.Process) []reader.OpenMP {
	var readers []reader.OpenMP
	for _, module := range process.Modules() {
		if openmp.IsRuntime(module) {
			readers = append(readers, openRuntime(process, module))
		} else if module.IsExecutable() && slices.ContainsFunc([]string{"GOMP_parallel", "__kmpc_fork_call"}, func(name string) bool {
			_, defined := module.Lookup(name)
			return defined
		}) || module.IsExecutable() && mentions(module, "\nlibgomp: ", "KMP_BLOCKTIME\x00KMP_") {
			readers = append(readers, unknownRuntime{module.Name(), "its OpenMP runtime is linked statically"})
		}
	}
	return readers
}

func openRuntime(process reader.Process, module *image.Module) reader.OpenMP {
	if _, err := module.File(); err != nil {
		return unknownRuntime{module.Name(), fmt.Sprintf("%s cannot be used: %v", module.Name(), err)}
	}
	for _, open := range openMPReaders() {
		if reader, ok := open(process, module); ok {
			return reader
		}
	}
	return unknownRuntime{module.Name(), "its OpenMP runtime, " + module.Name() + ", is neither LLVM's libomp nor GCC's libgomp"}
}

// unknownRuntime stands for a runtime that no reader takes.
type unknownRuntime struct{ name, reason string }

func (unknownRuntime) Refresh()                             {}
func (unknownRuntime) Layouts() ([]resolve.Resolved, error) { return nil, nil }

func (u unknownRuntime) Read() *openmp.State {
	return &openmp.State{Info: ompd.Info{Implementation: u.name}, Err: fmt.Errorf("%w: %s. Its stacks can still be read", ompd.ErrUnsupported, u.reason)}
}

// readOpenMP reads the runtime that has the most threads at work. Python packages often bring one each.
func (p *Process) readOpenMP() *openmp.State {
	var states []*openmp.State
	for _, reader := range p.openMP {
		states = append(states, reader.Read())
	}
	if len(states) == 0 {
		return nil
	}
	slices.SortStableFunc(states, func(a, b *openmp.State) int {
		return cmp.Or(cmp.Compare(len(b.Regions), len(a.Regions)), cmp.Compare(len(b.Threads), len(a.Threads)))
	})
	if len(states) > 1 && states[1].Info.Started {
		states[0].Fail(fmt.Errorf("%w: the process also uses a second runtime, %s, whose threads are not shown", ompd.ErrUnsupported, states[1].Info.Implementation))
	}
	return states[0]
}

// nameOpenMP copies a reader's state, and names the code in it.
func (p *Process) nameOpenMP(state *openmp.State, named *snapshot.OpenMP) {
	named.Threads, named.Regions, named.Tasks, named.Locks = values(state.Threads), values(state.Regions), values(state.Tasks), values(state.Locks)
	named.Settings, named.Environment, named.Defaults = state.Settings, state.Environment, state.Defaults
	for i := range named.Regions {
		p.nameCode(&named.Regions[i].Code)
	}
	for i := range named.Tasks {
		p.nameCode(&named.Tasks[i].Code)
	}
}

func values[T any](pointers []*T) []T {
	list := make([]T, len(pointers))
	for i, pointer := range pointers {
		list[i] = *pointer
	}
	return list
}

// nameCode prefers the line that the compiler gave the runtime, which is that of the directive.
func (p *Process) nameCode(code *ompd.Code) {
	if code.Address == 0 {
		return
	}
	heading := p.inspector.names.heading(p.image.ModuleAt(code.Address), code.Address)
	if code.Function = cmp.Or(heading.Function, code.Function); code.File == "" {
		code.File, code.Line = heading.File, heading.Line
	}
}

func (l *look) tailCall(trace stack.Trace) target.Address {
	if l.teams == nil {
		return 0
	}
	return l.teams.TailCalls[trace.Thread.ID]
}

// finishOpenMP also links each worker to the frame that opened its region.
func (l *look) finishOpenMP() {
	state := l.result.OpenMP
	if state == nil {
		return
	}
	l.nameOpenMP(l.teams, state)
	openers := map[ompd.RegionID]*snapshot.Opener{}
	for i := range l.result.Threads {
		thread := state.Thread(l.result.Threads[i].ID)
		if thread == nil {
			continue
		}
		region, number := state.Region(thread.Region), thread.Number
		for region != nil && number == 0 {
			region, number = state.Region(region.Parent), region.ParentNumber
		}
		if region == nil {
			continue
		}
		if _, known := openers[region.ID]; !known {
			openers[region.ID] = l.opener(region)
		}
		l.result.Threads[i].Opener = openers[region.ID]
	}
}

func (l *look) opener(region *ompd.Region) *snapshot.Opener {
	i := slices.IndexFunc(l.stacks, func(trace stack.Trace) bool { return trace.Thread.ID == region.Members[0].OSThread })
	if i < 0 || region.Frame == 0 {
		return nil
	}
	opener := &snapshot.Opener{Thread: l.stacks[i].Thread.ID}
	for _, frame := range slices.Backward(l.stacks[i].Frames) {
		if opener.Frames += len(l.inspector.names.locate(frame.Module, frame.Position(), isApplication(&frame))); frame.SP == region.Frame {
			return opener
		}
	}
	return nil
}

// runtimeView implements [ompd.Runtime] on what was read.
type runtimeView struct {
	state *snapshot.OpenMP
	err   error
}

func each[T any](items []T, err error) iter.Seq2[T, error] {
	return reader.Yield(func() ([]T, error) { return items, err })
}

func found[T any](item *T) (value T, ok bool) {
	if item == nil {
		return value, false
	}
	return *item, true
}

func (v runtimeView) Info() ompd.Info                          { return v.state.Info }
func (v runtimeView) Threads() iter.Seq2[ompd.Thread, error]   { return each(v.state.Threads, v.err) }
func (v runtimeView) Regions() iter.Seq2[ompd.Region, error]   { return each(v.state.Regions, v.err) }
func (v runtimeView) Tasks() iter.Seq2[ompd.Task, error]       { return each(v.state.Tasks, v.err) }
func (v runtimeView) Locks() iter.Seq2[ompd.Lock, error]       { return each(v.state.Locks, v.err) }
func (v runtimeView) Settings() iter.Seq2[ompd.Setting, error] { return each(v.state.Settings, v.err) }
func (v runtimeView) Environment() iter.Seq2[ompd.Setting, error] {
	return each(v.state.Environment, v.err)
}
func (v runtimeView) Defaults() iter.Seq2[ompd.Setting, error]    { return each(v.state.Defaults, v.err) }
func (v runtimeView) Thread(osThread int) (ompd.Thread, bool)     { return found(v.state.Thread(osThread)) }
func (v runtimeView) Region(id ompd.RegionID) (ompd.Region, bool) { return found(v.state.Region(id)) }
func (v runtimeView) Task(id ompd.TaskID) (ompd.Task, bool)       { return found(v.state.Task(id)) }
