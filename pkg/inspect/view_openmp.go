package inspect

import (
	"iter"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// runtimeView implements [ompd.Runtime] on what has been read, so it outlives its [View].
type runtimeView struct {
	state *snapshot.OpenMP
	// err ends every list.
	err error
}

func itemsThenError[T any](items []T, err error) iter.Seq2[T, error] {
	return reader.Yield(func() ([]T, error) { return items, err })
}

func valueOf[T any](item *T) (value T, found bool) {
	if item == nil {
		return value, false
	}
	return *item, true
}

func (v runtimeView) Info() ompd.Info {
	return v.state.Info
}

func (v runtimeView) Threads() iter.Seq2[ompd.Thread, error] {
	return itemsThenError(v.state.Threads, v.err)
}

func (v runtimeView) Regions() iter.Seq2[ompd.Region, error] {
	return itemsThenError(v.state.Regions, v.err)
}

func (v runtimeView) Tasks() iter.Seq2[ompd.Task, error] {
	return itemsThenError(v.state.Tasks, v.err)
}

func (v runtimeView) Locks() iter.Seq2[ompd.Lock, error] {
	return itemsThenError(v.state.Locks, v.err)
}

func (v runtimeView) Settings() iter.Seq2[ompd.Setting, error] {
	return itemsThenError(v.state.Settings, v.err)
}

func (v runtimeView) Environment() iter.Seq2[ompd.Setting, error] {
	return itemsThenError(v.state.Environment, v.err)
}

func (v runtimeView) Defaults() iter.Seq2[ompd.Setting, error] {
	return itemsThenError(v.state.Defaults, v.err)
}

func (v runtimeView) Thread(osThread int) (ompd.Thread, bool) {
	return valueOf(v.state.Thread(osThread))
}

func (v runtimeView) Region(id ompd.RegionID) (ompd.Region, bool) {
	return valueOf(v.state.Region(id))
}

func (v runtimeView) Task(id ompd.TaskID) (ompd.Task, bool) {
	return valueOf(v.state.Task(id))
}
