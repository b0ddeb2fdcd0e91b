package snapshot

import (
	"fmt"

	"github.com/rankscope/rankscope/pkg/ompd"
)

// validate checks that every id leads somewhere.
// A parent must come before its child, so no chain of parents is a circle.
func (o *OpenMP) validate() error {
	for i := range o.Regions {
		if err := o.validateRegion(ompd.RegionID(i+1), &o.Regions[i]); err != nil {
			return err
		}
	}
	for i := range o.Tasks {
		if err := o.validateTask(ompd.TaskID(i+1), &o.Tasks[i]); err != nil {
			return err
		}
	}
	for i := range o.Threads {
		if err := o.validateThread(&o.Threads[i]); err != nil {
			return err
		}
	}
	return nil
}

func (o *OpenMP) validateRegion(id ompd.RegionID, region *ompd.Region) error {
	switch {
	case region.ID != id:
		return fmt.Errorf("region %d has the id %d", id, region.ID)
	case region.Parent >= id:
		return fmt.Errorf("region %d does not come after its parent", id)
	case region.Parent != 0 && !o.hasMember(region.Parent, region.ParentNumber):
		return fmt.Errorf("the thread that opened region %d does not exist", id)
	case len(region.Members) == 0:
		return fmt.Errorf("region %d has no team", id)
	}
	for _, number := range region.Missing {
		if !o.hasMember(id, number) {
			return fmt.Errorf("region %d misses thread %d, which is not in its team", id, number)
		}
	}
	return nil
}

func (o *OpenMP) validateTask(id ompd.TaskID, task *ompd.Task) error {
	switch {
	case task.ID != id:
		return fmt.Errorf("task %d has the id %d", id, task.ID)
	case task.Parent >= id:
		return fmt.Errorf("task %d does not come after its parent", id)
	case o.Region(task.Region) == nil:
		return fmt.Errorf("the region of task %d does not exist", id)
	case !o.hasTasks(task.Predecessors):
		return fmt.Errorf("a predecessor of task %d does not exist", id)
	}
	return nil
}

func (o *OpenMP) validateThread(thread *ompd.Thread) error {
	switch {
	case thread.Region != 0 && !o.hasMember(thread.Region, thread.Number):
		return fmt.Errorf("thread %d is not in the team of its region", thread.OSThread)
	case thread.Region == 0 && thread.State.Waits():
		return fmt.Errorf("thread %d waits outside any region", thread.OSThread)
	case !o.hasTasks(thread.Awaits):
		return fmt.Errorf("a task that thread %d awaits does not exist", thread.OSThread)
	}
	return nil
}

func (o *OpenMP) hasMember(id ompd.RegionID, number int) bool {
	region := o.Region(id)
	return region != nil && isIndex(number, region.Members)
}

func (o *OpenMP) hasTasks(ids []ompd.TaskID) bool {
	for _, id := range ids {
		if o.Task(id) == nil {
			return false
		}
	}
	return true
}
