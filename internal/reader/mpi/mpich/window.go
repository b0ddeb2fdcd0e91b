package mpich

import (
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// An MPIR_Win is in no table of offsets. From its pointer to its own communicator on, it has had one form from 3.4 to
// 5.0, and a window's epochs count as known only if all their values fit each other. window_ch3.go and window_ch4.go
// read the part of each device.

// The offsets in an MPIR_Win, counted from comm_ptr.
const (
	windowFlavorOffset = 152
	windowModelOffset  = 156
	windowDeviceOffset = 168
)

// noCheckMode is MPI_MODE_NOCHECK. A lock with it is only a promise, and excludes nobody.
const noCheckMode = 1024

// window is an MPIR_Win that has been made.
type window struct {
	mpi.Window
	address target.Address
	handle  Handle
	comm    *communicator
	abi     binaryInterface
	// targets are the records that the device keeps of single targets.
	targets []windowTarget
}

type windowTarget struct {
	address target.Address
	rank    mpi.Value
	// inEpoch says that MPI_Win_unlock may name the target, and granted that MPI_Win_lock would not wait for it.
	inEpoch bool
	granted bool
}

// windowTable has the windows of the process.
type windowTable struct {
	list           []*window
	byCommunicator map[target.Address]*window
}

// Window implements [mpi.Library].
func (r *library) Window(comm mpi.Communicator) *mpi.Window {
	// The calls add what only their frames hold.
	r.readCalls()
	if w := r.windows().byCommunicator[comm.Address]; w != nil && w.Known {
		return &w.Window
	}
	return nil
}

func (r *library) windows() *windowTable {
	if r.sample.windows == nil {
		r.sample.windows = r.readWindows()
	}
	return r.sample.windows
}

func (r *library) readWindows() *windowTable {
	table := &windowTable{byCommunicator: map[target.Address]*window{}}
	if !r.readable() {
		return table
	}
	for object := range r.objectsInUse(windowKind, r.At(0)) {
		if w := r.readWindow(object); w != nil {
			table.list = append(table.list, w)
			table.byCommunicator[w.comm.Address] = w
		}
	}
	return table
}

// readWindow gives nil for one that is being made. That may still point at the communicator of an earlier one.
func (r *library) readWindow(object layout.Cursor) *window {
	comm, member := r.windowCommunicator(object)
	if comm == nil {
		return nil
	}
	w := &window{address: object.Address(), handle: r.handleOf(object), comm: comm, abi: r.release.abi}
	w.Service = &mpi.WindowService{}
	device := member.Moved(member.Address().Add(windowDeviceOffset))
	switch {
	case r.usesCH3() && object.Int32(r.layout.Fields.Object.References) > 0:
		r.readCH3Window(w, device)
	case !r.usesCH3() && hasWindowID(device):
		r.readCH4Window(w, device)
	default:
		return nil
	}
	w.Known = device.Err() == nil
	return w
}

// windowCommunicator finds the member comm_ptr, whose place depends on the size of the mutex before it.
func (r *library) windowCommunicator(object layout.Cursor) (comm *communicator, member layout.Cursor) {
	for offset := int64(word); offset+windowDeviceOffset < r.roots.sizes[windowKind]; offset += word {
		member = object.Moved(object.Address().Add(offset))
		comm = r.communicators().byAddress[member.Element(0).Address()]
		if comm != nil && comm.owner == comm && r.release.abi.hasFlavorAndModel(member) {
			return comm, member
		}
	}
	return nil, object
}

// hasFlavorAndModel tests two members that say how a window was made.
func (a binaryInterface) hasFlavorAndModel(member layout.Cursor) bool {
	const flavors, models = 4, 2
	flavor := int32At(member, windowFlavorOffset) - a.choose(1, 311)
	model := int32At(member, windowModelOffset) - a.choose(1, 321)
	return flavor >= 0 && flavor < flavors && model >= 0 && model < models
}

// lockKind translates MPI_LOCK_EXCLUSIVE and MPI_LOCK_SHARED. It gives "" for any other value.
func (a binaryInterface) lockKind(constant int32) mpi.LockKind {
	switch constant {
	case a.choose(234, 301):
		return mpi.Exclusive
	case a.choose(235, 302):
		return mpi.Shared
	default:
		return ""
	}
}

func (w *window) hasMember(rank int32) bool { return rank >= 0 && int(rank) < w.comm.Local.Size() }
