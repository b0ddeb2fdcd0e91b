package libompd

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// IDKind says what names a native thread.
type IDKind uint64

// The values are those of the standard's ompd-types.h.
const (
	Pthread IDKind = 0
	// LWP is the kernel's id.
	LWP IDKind = 1
)

// CheckID fails for a kind of id that is not known, or a size that it cannot have.
func CheckID(kind IDKind, size uint64) error {
	// An LWP is a pid_t, but LLVM's plugin for gdb widens it.
	sizesByKind := map[IDKind][]uint64{Pthread: {8}, LWP: {4, 8}}
	sizes, known := sizesByKind[kind]
	if !known {
		return ErrUnsupported
	}
	if !slices.Contains(sizes, size) {
		return ErrBadInput
	}
	return nil
}

// Thread is the handle of an OpenMP thread.
type Thread struct {
	space *AddressSpace
	lwp   int
	// pthread tells the thread from a later one that has been given its LWP.
	pthread target.Address
}

func (t Thread) id(kind IDKind) uint64 {
	if kind == Pthread {
		return uint64(t.pthread)
	}
	return uint64(t.lwp)
}

func (a *AddressSpace) threadOf(trace *stack.Trace) Thread {
	return Thread{space: a, lwp: trace.Thread.ID, pthread: trace.Pthread}
}

// Thread gives [ErrUnavailable] for a native thread that is not OpenMP's.
func (a *AddressSpace) Thread(kind IDKind, id uint64) (Thread, error) {
	now, err := a.present()
	if err != nil {
		return Thread{}, err
	}
	return a.threadIn(now, kind, id)
}

func (a *AddressSpace) threadIn(now *look, kind IDKind, id uint64) (Thread, error) {
	for i := range now.traces {
		handle := a.threadOf(&now.traces[i])
		if id != 0 && handle.id(kind) == id && now.thread(handle.lwp) != nil {
			return handle, nil
		}
	}
	return Thread{}, now.absent(ErrUnavailable)
}

// thread gives nil if the runtime does not know it.
func (l *look) thread(lwp int) *ompd.Thread {
	byID := func(thread *ompd.Thread, id int) int { return cmp.Compare(thread.OSThread, id) }
	i, found := slices.BinarySearchFunc(l.Threads, lwp, byID)
	if !found {
		return nil
	}
	return l.Threads[i]
}

func (t Thread) find() (*look, *ompd.Thread, error) {
	now, err := t.space.present()
	if err != nil {
		return nil, nil, err
	}
	same, _ := t.space.threadIn(now, LWP, uint64(t.lwp))
	if same != t {
		return nil, nil, now.absent(ErrStaleHandle)
	}
	return now, now.thread(t.lwp), nil
}

// ID gives the native thread.
func (t Thread) ID(kind IDKind) (uint64, error) {
	_, _, err := t.find()
	return t.id(kind), err
}

// AddressSpace is the one in which the thread runs.
func (t Thread) AddressSpace() (*AddressSpace, error) {
	_, _, err := t.find()
	return t.space, err
}

// Compare orders two threads of one address space.
func (t Thread) Compare(other Thread) (int, error) {
	order := cmp.Or(cmp.Compare(t.lwp, other.lwp), cmp.Compare(t.pthread, other.pthread))
	return order, checkComparable(t.space, other.space)
}

func checkComparable(a, b *AddressSpace) error {
	switch {
	case a.released || b.released:
		return ErrStaleHandle
	case a != b:
		return ErrBadInput
	default:
		return nil
	}
}

// Region gives the innermost one. An idle worker has none.
func (t Thread) Region() (Region, error) {
	now, thread, err := t.find()
	if err != nil {
		return Region{}, err
	}
	return t.space.regionOf(now, thread.Region)
}

// Task gives the current one. An idle worker has none.
func (t Thread) Task() (Task, error) {
	now, thread, err := t.find()
	if err != nil {
		return Task{}, err
	}
	return t.space.taskOf(now, thread.Task)
}

// toolData gives the thread's ompt_data_t.
func (t Thread) toolData() (uint64, error) {
	_, thread, err := t.find()
	if err != nil {
		return 0, err
	}
	if thread.Tool == nil {
		return 0, ErrUnavailable
	}
	return thread.Tool.Data, nil
}
