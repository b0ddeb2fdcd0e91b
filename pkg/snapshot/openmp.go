package snapshot

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/ompd"
)

// OpenMP is the state of a process's OpenMP runtime. The lists are those of [ompd.Runtime].
type OpenMP struct {
	Info ompd.Info
	Outcome
	Threads     []ompd.Thread
	Regions     []ompd.Region
	Tasks       []ompd.Task
	Locks       []ompd.Lock
	Settings    []ompd.Setting
	Environment []ompd.Setting
	Defaults    []ompd.Setting
}

// Thread finds a thread by its operating system id. It may give nil, and o may be nil.
func (o *OpenMP) Thread(id int) *ompd.Thread {
	if o == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(o.Threads, id, func(thread ompd.Thread, id int) int {
		return cmp.Compare(thread.OSThread, id)
	})
	if !found {
		return nil
	}
	return &o.Threads[i]
}

// Region gives nil for id 0.
func (o *OpenMP) Region(id ompd.RegionID) *ompd.Region {
	if id < 1 || int(id) > len(o.Regions) {
		return nil
	}
	return &o.Regions[id-1]
}

// Task gives nil for id 0.
func (o *OpenMP) Task(id ompd.TaskID) *ompd.Task {
	if id < 1 || int(id) > len(o.Tasks) {
		return nil
	}
	return &o.Tasks[id-1]
}

// Lock returns the lock that a thread waits for, or nil.
func (o *OpenMP) Lock(thread *ompd.Thread) *ompd.Lock {
	for i := range o.Locks {
		if o.Locks[i].Address == thread.Lock {
			return &o.Locks[i]
		}
	}
	return nil
}
