package openmpi

import (
	"iter"
	"strings"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// oscComponent is a component for one-sided communication, known by the prefix of its functions.
// Each window has a module, which holds that component's state.
type oscComponent string

const (
	oscUnknown oscComponent = ""
	oscSM      oscComponent = "ompi_osc_sm_"
	oscRDMA    oscComponent = "ompi_osc_rdma_"
)

type window struct {
	mpi.Window
	module    target.Address
	component oscComponent
}

// Window implements [mpi.Library].
func (r *library) Window(comm mpi.Communicator) *mpi.Window {
	// A call that is still waiting for a lock takes it off the window's list.
	r.readCalls()
	if w := r.readWindows()[comm.Address]; w != nil {
		return &w.Window
	}
	return nil
}

func (r *library) readWindows() map[target.Address]*window {
	if r.windows != nil || !r.readable() {
		return r.windows
	}
	r.windows = map[target.Address]*window{}
	for module, component := range r.windowModules() {
		address, _ := r.windowCommunicator(module)
		comm, ok := r.communicators().byAddress[address]
		if ok {
			epochs := r.readEpochs(r.At(module), component, comm.Local.Size())
			r.windows[address] = &window{Window: epochs, module: module, component: component}
		}
	}
	return r.windows
}

// readEpochs gives a window that is not Known if the module cannot be read.
func (o *objects) readEpochs(module layout.Cursor, component oscComponent, size int) mpi.Window {
	var epochs mpi.Window
	switch component {
	case oscSM:
		epochs = o.readSMWindow(module, size)
	case oscRDMA:
		epochs = o.readRDMAWindow(module, size)
	case oscUnknown:
	}
	if module.Err() != nil {
		return mpi.Window{}
	}
	return epochs
}

// windowModules ranges over the module of each window.
func (o *objects) windowModules() iter.Seq2[target.Address, oscComponent] {
	return func(yield func(target.Address, oscComponent) bool) {
		for win := range o.pointerArray(o.global("ompi_mpi_windows")) {
			module := o.At(win.Address()).Pointer(o.fields.Window.Module)
			if !o.isA(win, windowClass) || module == 0 {
				continue
			}
			if !yield(module, o.componentOf(module)) {
				return
			}
		}
	}
}

// componentOf goes by the name of one of the functions that a module starts with.
func (o *objects) componentOf(module target.Address) oscComponent {
	const putIndex = 4
	put, _ := o.SymbolAt(o.At(module).Element(putIndex).Address())
	for _, component := range []oscComponent{oscSM, oscRDMA} {
		if strings.HasPrefix(put.Name, string(component)) {
			return component
		}
	}
	return oscUnknown
}

// noteNewOSCs reports whether a component whose layout is lacking has a window to derive it from. It reports each
// component only once.
func (r *library) noteNewOSCs() bool {
	found := false
	for _, component := range r.windowModules() {
		if r.lacksLayoutOf(component) && !r.triedOSCs[component] {
			r.triedOSCs[component] = true
			found = true
		}
	}
	return found
}

func (o *objects) lacksLayoutOf(component oscComponent) bool {
	switch component {
	case oscSM:
		return !o.fields.SMWindow.Locks.Present
	case oscRDMA:
		return !o.fields.RDMAWindow.Locks.Present
	default:
		return false
	}
}

// windowCommunicator gives the first communicator that a module points at, and the pointer's offset.
// In every component that is the window's own duplicate.
func (o *objects) windowCommunicator(module target.Address) (comm target.Address, offset int64) {
	const searchedWords = 128
	for i := range searchedWords {
		if candidate := o.At(module).Element(i); o.isA(candidate, communicatorClass) {
			return candidate.Address(), int64(i) * word
		}
	}
	return 0, 0
}

// optionalGroup gives nil for a null pointer.
func (o *objects) optionalGroup(group layout.Cursor) *mpi.Group {
	if group.Address() == 0 {
		return nil
	}
	self, _ := o.ownName()
	return o.readGroup(group, self)
}

// lockKind translates MPI_LOCK_EXCLUSIVE and MPI_LOCK_SHARED. It gives "" for any other value.
func lockKind(constant int32) mpi.LockKind {
	const lockExclusive, lockShared = 1, 2
	switch constant {
	case lockExclusive:
		return mpi.Exclusive
	case lockShared:
		return mpi.Shared
	default:
		return ""
	}
}
