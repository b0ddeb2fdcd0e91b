package openmpi

import (
	"iter"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// The components whose windows can be read.
const (
	sharedComponent = "ompi_osc_sm_"
	remoteComponent = "ompi_osc_rdma_"
)

// Values of ompi_osc_rdma_sync_type_t.
const (
	epochLock  = 1
	epochStart = 3
)

type window struct {
	mpi.Window
	module    target.Address
	component string
}

// lockKind translates MPI_LOCK_EXCLUSIVE and MPI_LOCK_SHARED.
func lockKind(value int32) mpi.LockKind {
	return map[int32]mpi.LockKind{1: mpi.Exclusive, 2: mpi.Shared}[value]
}

// windowModules ranges over the module of each window, with the prefix of its component's functions.
func (r *library) windowModules() iter.Seq2[target.Address, string] {
	return func(yield func(target.Address, string) bool) {
		for win := range r.pointerArray(r.global("ompi_mpi_windows")) {
			module := r.at(win.Address()).Pointer(r.fields.Window.Module)
			if !r.isA(win, "ompi_win_t_class") || module == 0 {
				continue
			}
			// A module starts with its functions, of which the fifth puts.
			put, _ := r.SymbolAt(r.at(module).Element(4).Address())
			component := ""
			for _, prefix := range []string{sharedComponent, remoteComponent} {
				if strings.HasPrefix(put.Name, prefix) {
					component = prefix
				}
			}
			if !yield(module, component) {
				return
			}
		}
	}
}

func (r *library) hasNewKindOfWindow() (found bool) {
	for _, component := range r.windowModules() {
		known := component == sharedComponent && r.fields.SharedWindow.Locks.Present || component == remoteComponent && r.fields.RemoteWindow.Locks.Present
		if component != "" && !known && !r.probed[component] {
			r.probed[component], found = true, true
		}
	}
	return found
}

// windowCommunicator gives the first communicator that a module points at, and
// where. In every component that is the window's own duplicate.
func (r *library) windowCommunicator(module target.Address) (comm target.Address, offset int64) {
	const searched = 128
	for i := range searched {
		if candidate := r.at(module).Element(i); r.isA(candidate, "ompi_communicator_t_class") {
			return candidate.Address(), int64(i) * word
		}
	}
	return 0, 0
}

func (r *library) Window(comm mpi.Communicator) *mpi.Window {
	r.readCalls()
	if w := r.readWindows()[comm.Address]; w != nil {
		return &w.Window
	}
	return nil
}

func (r *library) readWindows() map[target.Address]*window {
	if r.windows != nil || r.fields == nil || !r.active() {
		return r.windows
	}
	r.windows = map[target.Address]*window{}
	for module, component := range r.windowModules() {
		address, _ := r.windowCommunicator(module)
		comm, ok := r.communicators().byAddress[address]
		if !ok {
			continue
		}
		w, cursor := &window{module: module, component: component}, r.at(module)
		switch component {
		case sharedComponent:
			r.readSharedWindow(w, cursor, comm.Local.Size())
		case remoteComponent:
			r.readRemoteWindow(w, cursor, comm.Local.Size())
		}
		if r.windows[address] = w; cursor.Err() != nil {
			w.Window = mpi.Window{}
		}
	}
	return r.windows
}

func (r *library) optionalGroup(group layout.Cursor) *mpi.Group {
	if group.Address() == 0 {
		return nil
	}
	self, _ := r.ownName()
	return r.readGroup(group, self)
}

func (r *library) readSharedWindow(w *window, module layout.Cursor, size int) {
	f := r.fields.SharedWindow
	w.Known, w.Access, w.Exposure = true, r.optionalGroup(module.Follow(f.Access)), r.optionalGroup(module.Follow(f.Exposure))
	w.Completed = int(module.Follow(f.State).Int32(r.fields.SharedState.Completed))
	// The component's own numbers start with "none" and "not checked". It notes a lock before it has got it.
	for rank := range size {
		entry := layout.Field[int32]{Entry: layout.Entry{Offset: 4 * int64(rank)}, Present: true}
		if kind := lockKind(module.Follow(f.Locks).Int32(entry) - 1); kind != "" {
			w.Locks = append(w.Locks, mpi.WindowLock{Target: mpi.Value(rank), Kind: kind})
		}
	}
}

func (r *library) readRemoteWindow(w *window, module layout.Cursor, size int) {
	f := r.fields
	w.Known, w.Exposure = true, r.optionalGroup(module.Follow(f.RemoteWindow.Exposure))
	w.Completed = int(module.Follow(f.RemoteWindow.State).Int64(f.RemoteState.Completed))
	switch epoch := module.Inner(f.RemoteWindow.Epoch); epoch.Int32(f.Epoch.Kind) {
	case epochStart:
		w.Access = r.optionalGroup(epoch.Inner(f.Epoch.Detail).Element(0))
	case epochLock:
		w.Locks = append(w.Locks, mpi.WindowLock{Target: mpi.Any, Kind: mpi.Shared})
	}
	if module.Int64(f.RemoteWindow.LockCount) <= int64(len(w.Locks)) {
		return
	}
	// A large window keeps its locks in a hash table instead.
	locks := module.Follow(f.RemoteWindow.Locks)
	if w.Known = locks.Address() != 0; !w.Known {
		return
	}
	for rank := range size {
		if epoch := locks.Element(rank); epoch.Address() != 0 {
			w.Locks = append(w.Locks, r.remoteLock(r.expect(epoch, "ompi_osc_rdma_sync_t_class")))
		}
	}
}

func (r *library) remoteLock(epoch layout.Cursor) mpi.WindowLock {
	// A target of 32 bits, then a kind and assertions of 16 each.
	const noCheck = 1
	detail := uint64(epoch.Inner(r.fields.Epoch.Detail).Element(0).Address())
	lock := mpi.WindowLock{Target: mpi.Value(int32(detail)), Kind: lockKind(int32(int16(detail >> 32)))}
	if detail>>48&noCheck != 0 {
		lock.Kind = ""
	}
	return lock
}

// describeLock completes the arguments of a call that takes a lock, and makes sure that the lock is not counted as held.
func (r *library) describeLock(w *window, arguments *mpi.Arguments, call mpicall.Call, frames []stack.Frame) {
	if w == nil {
		return
	}
	wanted := mpi.WindowLock{Target: mpi.Any, Kind: mpi.Shared}
	if call.Inner == "MPI_Win_lock" {
		kind, _ := call.Integer(&r.flows, frames, 0)
		wanted = mpi.WindowLock{Target: arguments.Root, Kind: lockKind(kind)}
	}
	switch {
	case !w.Known:
	case w.component == sharedComponent && wanted.Target == mpi.Any && len(w.Locks) > 0:
		// It takes them in order.
		w.Locks = w.Locks[:len(w.Locks)-1]
	case w.component == sharedComponent:
		i := slices.IndexFunc(w.Locks, func(lock mpi.WindowLock) bool {
			return lock.Target == wanted.Target || len(w.Locks) == 1 && wanted.Target == mpi.Unknown
		})
		if w.Known = i >= 0; w.Known {
			wanted = w.Locks[i]
			w.Locks = slices.Delete(w.Locks, i, i+1)
		}
	case wanted.Target == mpi.Any:
		w.Locks = nil
	case wanted.Target == mpi.Unknown || wanted.Kind == "":
		wanted = r.pendingRemoteLock(w, call.Frames, wanted)
	}
	arguments.Root, arguments.Lock = wanted.Target, wanted.Kind
}

// pendingRemoteLock finds the record that the call has made, and not yet filed.
func (r *library) pendingRemoteLock(w *window, frames []stack.Frame, otherwise mpi.WindowLock) mpi.WindowLock {
	for i := range frames {
		for address := range frames[i].Words(r.Image) {
			epoch := r.at(address)
			if r.isA(epoch, "ompi_osc_rdma_sync_t_class") && epoch.Pointer(r.fields.Epoch.Module) == w.module && epoch.Int32(r.fields.Epoch.Kind) == epochLock {
				if lock := r.remoteLock(epoch); !slices.Contains(w.Locks, lock) {
					return lock
				}
			}
		}
	}
	return otherwise
}
