package libompd

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// Task is the handle of a task.
type Task struct {
	region Region
	// number names an implicit task by its thread's number in the region. The address of its record would not do:
	// libgomp makes an initial task's record late, and libomp gives a serialized task's record to the next inner one.
	number int
	// record and function name an explicit task, and are 0 for an implicit one.
	record   target.Address
	function target.Address
}

// taskOf gives the handle for an id, which may be 0.
func (a *AddressSpace) taskOf(now *look, id ompd.TaskID) (Task, error) {
	task := now.Task(id)
	if task == nil {
		return Task{}, now.absent(ErrUnavailable)
	}
	region, err := a.regionOf(now, task.Region)
	if task.Explicit {
		return Task{region: region, record: task.Address, function: task.Code.Address}, err
	}
	isOwner := func(member ompd.Member) bool { return member.Task == id }
	number := slices.IndexFunc(now.Region(task.Region).Members, isOwner)
	if number < 0 {
		return Task{}, now.absent(ErrUnavailable)
	}
	return Task{region: region, number: number}, err
}

// Compare orders two tasks of one address space.
func (t Task) Compare(other Task) (int, error) {
	order := cmp.Or(
		t.region.order(other.region),
		cmp.Compare(t.record, other.record),
		cmp.Compare(t.number, other.number),
		compareIfKnown(t.function, other.function),
	)
	return order, checkComparable(t.region.space, other.region.space)
}

func (t Task) find() (*look, *ompd.Task, error) {
	now, region, err := t.region.find()
	if err != nil {
		return nil, nil, err
	}
	task := t.in(now, region)
	if task == nil {
		return nil, nil, now.absent(ErrStaleHandle)
	}
	return now, task, nil
}

// in gives nil if the task is gone.
func (t Task) in(now *look, region *ompd.Region) *ompd.Task {
	if t.record == 0 && t.number < len(region.Members) {
		return now.Task(region.Members[t.number].Task)
	}
	for _, task := range now.Tasks {
		if task.Explicit && task.Address == t.record && compareIfKnown(task.Code.Address, t.function) == 0 {
			return task
		}
	}
	return nil
}

// Region gives the one that encloses the task.
func (t Task) Region() (Region, error) {
	now, task, err := t.find()
	if err != nil {
		return Region{}, err
	}
	return t.region.space.regionOf(now, task.Region)
}

// Generating gives the task that has made this one. An initial task has none, and libgomp forgets one that has ended.
func (t Task) Generating() (Task, error) {
	now, task, err := t.find()
	if err != nil {
		return Task{}, err
	}
	return t.region.space.taskOf(now, task.Parent)
}

// Scheduling gives the task that was current when this one was started.
func (t Task) Scheduling() (Task, error) {
	now, tool, err := t.findForTools()
	if err != nil {
		return Task{}, err
	}
	return t.region.space.taskOf(now, tool.SchedulingParent)
}

// Function gives the entry point of the task's code.
func (t Task) Function() (target.Address, error) {
	_, task, err := t.find()
	if err != nil {
		return 0, err
	}
	if task.Code.Address == 0 {
		return 0, ErrUnavailable
	}
	return task.Code.Address, nil
}

// findForTools gives what libomp keeps of the task under OMP_DEBUG.
func (t Task) findForTools() (*look, *ompd.ToolTask, error) {
	now, task, err := t.find()
	if err != nil {
		return nil, nil, err
	}
	if task.Tool == nil {
		return nil, nil, ErrUnavailable
	}
	return now, task.Tool, nil
}

// Frame is an ompd_frame_info_t.
type Frame struct {
	Address target.Address
	Flags   int32
}

// Frames gives where the runtime has called the task, and where the task has called the runtime.
func (t Task) Frames() (exit, enter Frame, err error) {
	now, tool, err := t.findForTools()
	if err != nil {
		return Frame{}, Frame{}, err
	}
	flags := now.FrameFlags[tool]
	return Frame{Address: tool.ExitFrame, Flags: flags.Exit}, Frame{Address: tool.EnterFrame, Flags: flags.Enter}, nil
}

// toolData gives the task's ompt_data_t.
func (t Task) toolData() (uint64, error) {
	_, tool, err := t.findForTools()
	if err != nil {
		return 0, err
	}
	return tool.Data, nil
}
