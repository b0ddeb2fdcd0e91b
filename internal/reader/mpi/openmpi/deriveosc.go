package openmpi

import "github.com/rankscope/rankscope/pkg/target"

// files follows ompi/file/file.h.
func (d deriver) files() {
	if d.sizeOf("ompi_file_t") > 0 {
		d.subclass("ompi_file_t", "opal_infosubscriber_t").Member(d.fields.File.Communicator.Name)
	}
}

// windows follows ompi/win/win.h. A module has no class, so it is laid out only once its component has a window.
func (d deriver) windows() {
	if d.sizeOf("ompi_win_t") > 0 {
		s := d.fromEnd("ompi_win_t", 2*word)
		s.Member(d.fields.Window.Module.Name)
		s.Skip("w_acc_order", intSize)
	}
	known := d.soFar()
	done := map[oscComponent]bool{}
	for module, component := range known.windowModules() {
		comm, commOffset := known.windowCommunicator(module)
		if done[component] || comm == 0 {
			continue
		}
		switch component {
		case oscSM:
			rank := known.At(comm).Int32(known.fields.Communicator.Rank)
			done[component] = d.smModule(module, commOffset, rank)
		case oscRDMA:
			done[component] = d.rdmaModule(module, commOffset)
		case oscUnknown:
		}
	}
}

// smModule follows ompi/mca/osc/sm/osc_sm.h, and reports whether the module has been recognised.
func (d deriver) smModule(module target.Address, commOffset int64, rank int32) bool {
	// Between the communicator and the members that are read lies the path of the shared segment.
	const pathSize, searched = 4096, 32 * word
	// These are the offsets from start_group.
	const locksAt, globalStateAt, ownStateAt, statesAt = 3 * word, 4 * word, 5 * word, 6 * word
	afterPath := commOffset + pathSize
	raw := d.readRaw(module.Add(afterPath), searched)
	offset, ok := raw.find(word, statesAt+word, func(offset int64) bool {
		global := raw.pointer(offset + globalStateAt)
		own := raw.pointer(offset + ownStateAt)
		states := raw.pointer(offset + statesAt)
		return raw.pointer(offset+locksAt) != 0 && areSMStates(global, own, states, rank)
	})
	if !ok {
		return false
	}
	f := &d.fields.SMWindow
	s := d.Assumed("ompi_osc_sm_module_t").At(afterPath + offset)
	s.Member(f.Access.Name)
	s.Member(f.Exposure.Name)
	s.Skip("my_sense", intSize)
	s.Member(f.Locks.Name)
	s.Skip("global_state", word)
	d.Measured(f.State.Name, s.Offset())

	d.Assumed("ompi_osc_sm_node_state_t").Member(d.fields.SMState.Completed.Name)
	return true
}

// areSMStates recognises three pointers into the shared segment: to the window's global state, to the process's own
// entry in the array of states, and to that array, which starts shortly after the global state.
func areSMStates(global, own, states target.Address, rank int32) bool {
	const largestGlobalState, smallestState, largestState = 4096, 20, 64
	if global == 0 || states <= global || states-global >= largestGlobalState {
		return false
	}
	before := target.Address(rank)
	return own-states >= before*smallestState && own-states <= before*largestState
}

// rdmaModule follows ompi/mca/osc/rdma/osc_rdma.h, and reports whether the module has been recognised.
func (d deriver) rdmaModule(module target.Address, commOffset int64) bool {
	const searched = 32 * word
	f := &d.fields.RDMAWindow
	epoch, ok := d.findEmbedded(d.readRaw(module.Add(commOffset), searched), rdmaEpochClass)
	if !ok {
		return false
	}
	s := d.Assumed("ompi_osc_rdma_module_t").At(commOffset - 3*word)
	s.Member(f.State.Name)
	s.Skip("node_comm_info", word)
	s.Skip("rank_array", word)
	s.Skip("comm", word)

	d.MeasuredSpan(f.Epoch.Name, commOffset+epoch, d.sizeOf("ompi_osc_rdma_sync_t"))
	s.After(f.Epoch.Name)
	s.Member(f.Exposure.Name)
	pendingPosts := module.Add(s.Offset())
	s.Skip("pending_posts", d.sizeOf("opal_list_t"))
	s.Member(f.LockCount.Name)
	s.Skip("outstanding_locks", d.sizeOf("opal_hash_table_t"))
	s.Member(f.Locks.Name)
	d.rdmaParts()

	// The list of posts is the check that nothing has moved.
	if list, ok := d.findEmbedded(d.readRaw(pendingPosts, 2*word), listClass); !ok || list != 0 {
		delete(d.Entries, f.Locks.Name)
		delete(d.Entries, f.Exposure.Name)
		return false
	}
	return true
}

// rdmaParts follows osc_rdma_types.h and osc_rdma_sync.h.
func (d deriver) rdmaParts() {
	const maxPostPeers = 32
	f := d.fields
	state := d.Assumed("ompi_osc_rdma_state_t")
	state.Skip("global_lock", word)
	state.Skip("local_lock", word)
	state.Skip("accumulate_lock", word)
	state.Skip("post_index", word)
	state.SkipArray("post_peers", maxPostPeers, word)
	state.Skip("num_post_msgs", word)
	state.Member(f.RDMAState.Completed.Name)

	epoch := d.subclass("ompi_osc_rdma_sync_t", "opal_object_t")
	epoch.Member(f.Epoch.Module.Name)
	epoch.Member(f.Epoch.Kind.Name)
	epoch.Embedded(f.Epoch.Detail.Name, word)
}
