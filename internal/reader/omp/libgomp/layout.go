package libgomp

import (
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
)

func (r *runtime) resolveLayout() error {
	if r.Fields != nil {
		return nil
	}
	r.statics = r.findStatics()
	r.stacks.TeamEnd = r.statics.teamEnd
	r.Bound = resolve.Bind(r.Process.Layouts, resolve.Need{
		Runtime:           Name,
		Declarations:      declarations(),
		Modules:           []*image.Module{r.library.Module},
		Derived:           r.derive().Entries,
		MeasuredIsCertain: true,
		Check:             func(table layout.Table) error { return r.check(bindFields(table)) },
	}, bindFields)
	if r.Err != nil {
		return fmt.Errorf("%w: no layout fits this build of libgomp (%w). Its stacks can still be read",
			ompd.ErrUnsupported, r.Err)
	}
	return nil
}

// derive reads the offsets that differ between releases from the functions that
// return those members, and lays the rest out around them. It gives nothing if they cannot be read.
func (r *runtime) derive() resolve.Builder {
	b := resolve.NewBuilder(declarations())
	f := bindFields(layout.Table{})
	state, _ := r.threadMember("omp_get_num_threads")
	task, final := r.threadMember("omp_in_final")
	if state < 0 || task <= state || final < 0 {
		return b
	}
	b.MeasuredSpan(f.Thread.State.Name, state, task-state)
	b.Measured(f.Thread.Task.Name, task)
	b.Measured(f.Task.Final.Name, final)

	measureInState := func(name, function string) {
		member, _ := r.threadMember(function)
		b.Measured(name, member-state)
	}
	measureInState(f.State.Number.Name, "omp_get_thread_num")
	measureInState(f.State.Level.Name, "omp_get_level")
	measureInState(f.State.ActiveLevel.Name, "omp_get_active_level")

	assume(b, r.tasksHaveMaxLevels())
	return b
}

// tasksHaveMaxLevels holds since GCC 11, before which that variable is global.
func (r *runtime) tasksHaveMaxLevels() bool {
	if r.linkedIn {
		return r.addressOf(globalMaxLevels) == 0
	}
	member, _ := r.threadMember("omp_get_max_active_levels")
	return member >= 0
}

// threadMember gives the offset of the first member of gomp_thread that a function reads,
// and of the first member that it then reads through a pointer. Each is -1 if there is none.
func (r *runtime) threadMember(function string) (member, inner int64) {
	code := r.library.Code(function)
	member, inner = r.Analyser().ThreadLocalMember(code)
	if r.linkedIn && member >= 0 {
		member += r.Analyser().ThreadLocalOffset(code) - r.statics.threadOffset
	}
	return member, inner
}

// check holds a layout against the library's own code. Teams and tasks may not
// exist yet, so each is checked when it is read.
func (r *runtime) check(f *fields) error {
	task, _ := r.threadMember("omp_in_final")
	if !r.ABI().IsThreadLocalOffset(r.statics.threadOffset) || r.statics.globalControls == 0 || task < 0 {
		return errors.New("it does not keep its threads in static thread-local storage")
	}
	controls := f.Task.Controls
	// The functions that return control variables are linked in together, if the program calls one of them.
	lacksAccessors := r.linkedIn && r.addressOf("omp_get_max_threads") == 0
	user := "omp_get_max_threads"
	if lacksAccessors {
		user = "GOMP_parallel_end"
	}
	if !r.usesOffset(user, controls.Offset) {
		return notInCode(controls.Name, controls.Offset)
	}
	if lacksAccessors {
		return nil
	}
	// Only tiny functions can testify: in a larger one, a compiler merges the accesses to neighbours.
	for _, member := range []struct {
		accessor string
		name     string
		offset   int64
	}{
		{accessor: "omp_get_schedule", name: f.Controls.Chunk.Name, offset: f.Controls.Chunk.Offset},
		{accessor: "omp_get_thread_limit", name: f.Controls.ThreadLimit.Name, offset: f.Controls.ThreadLimit.Offset},
		{accessor: "omp_get_dynamic", name: f.Controls.Dynamic.Name, offset: f.Controls.Dynamic.Offset},
		{accessor: "omp_get_proc_bind", name: f.Controls.Bind.Name, offset: f.Controls.Bind.Offset},
	} {
		offsetInTask := controls.Offset + member.offset
		if !r.usesOffset(member.accessor, member.offset) && !r.usesOffset(member.accessor, offsetInTask) {
			return notInCode(member.name, member.offset)
		}
	}
	return nil
}

func (r *runtime) usesOffset(function string, offset int64) bool {
	return r.Analyser().UsesOffset(r.library.Code(function), offset)
}

func notInCode(member string, offset int64) error {
	return fmt.Errorf("its code does not have %s at offset %d", member, offset)
}
