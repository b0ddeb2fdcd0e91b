package openmpi

import "github.com/rankscope/rankscope/pkg/target"

// windows lays out files, windows, and the module of each component that has a window.
func (d deriver) windows() {
	n := d.n
	if size := d.sizeOf("ompi_file_t"); size > 0 {
		d.Place(n.File.Communicator.Name, d.sizeOf("opal_infosubscriber_t"))
	}
	// Only the order of accumulates follows the module.
	if size := d.sizeOf("ompi_win_t"); size > 0 {
		d.Place(n.Window.Module.Name, size-2*word)
	}
	partial, done := d.partial(), map[string]bool{}
	for module, component := range partial.windowModules() {
		comm, offset := partial.windowCommunicator(module)
		switch {
		case done[component] || comm == 0:
		case component == sharedComponent:
			done[component] = d.sharedModule(partial, module, comm, offset)
		case component == remoteComponent:
			done[component] = d.remoteModule(module, offset)
		}
	}
}

// sharedModule looks past the segment's path for the process's own entry in the
// array of states, which is followed by that array.
func (d deriver) sharedModule(partial *library, module, comm target.Address, from int64) bool {
	const path, searched, smallestState, largestState = 4096, 32 * word, 20, 64
	n, rank := d.n.SharedWindow, target.Address(partial.at(comm).Int32(partial.fields.Communicator.Rank))
	tail := d.read(module.Add(from+path), searched)
	offset, ok := tail.find(word, 7*word, func(offset int64) bool {
		locks, global, own, all := tail.pointer(offset+3*word), tail.pointer(offset+4*word), tail.pointer(offset+5*word), tail.pointer(offset+6*word)
		return locks != 0 && global != 0 && all > global && all-global < path && own-all >= rank*smallestState && own-all <= rank*largestState
	})
	if ok {
		d.Place(n.State.Name, d.Place(n.Locks.Name, d.Sequence(from+path+offset, n.Access.Name, n.Exposure.Name)+word)+word)
		d.Place(d.n.SharedState.Completed.Name, 0)
	}
	return ok
}

func (d deriver) remoteModule(module target.Address, comm int64) bool {
	const searched, postPeers = 32 * word, 32
	n, header := d.n, d.Entries[d.n.Object.Class.Name].Offset
	epoch, ok := d.findClass(d.read(module.Add(comm), searched), "ompi_osc_rdma_sync_t")
	if !ok {
		return false
	}
	// Two arrays lie between the state and the communicator.
	d.Place(n.RemoteWindow.State.Name, comm-3*word)
	posts := d.Place(n.RemoteWindow.Exposure.Name, d.Span(n.RemoteWindow.Epoch.Name, comm+epoch-header, d.sizeOf("ompi_osc_rdma_sync_t")))
	d.Place(n.RemoteWindow.Locks.Name, d.Place(n.RemoteWindow.LockCount.Name, posts+d.sizeOf("opal_list_t"))+d.sizeOf("opal_hash_table_t"))
	// Three locks, an index, the slots for posts and their count come first.
	d.Place(n.RemoteState.Completed.Name, (3+1+postPeers+1)*word)
	d.Span(n.Epoch.Detail.Name, d.Sequence(d.sizeOf("opal_object_t"), n.Epoch.Module.Name, n.Epoch.Kind.Name)+4, word)

	// The list of posts is the check that nothing has moved.
	if list, ok := d.findClass(d.read(module.Add(posts), 2*word), "opal_list_t"); !ok || list != header {
		delete(d.Entries, n.RemoteWindow.Locks.Name)
		delete(d.Entries, n.RemoteWindow.Exposure.Name)
		return false
	}
	return true
}
