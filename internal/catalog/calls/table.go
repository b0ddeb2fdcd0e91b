package calls

// table has one row for each plain call. Positions count the arguments of the C function from 0.
//
// A verdict of deadlock rests on Blocking. Leave it out unless it holds in every implementation that can be read.
var table = []Call{
	{Name: "MPI_Init", Class: Init},
	{Name: "MPI_Init_thread", Class: Init},
	{Name: "MPI_Finalize", Class: Finalize},

	// The queries that busy loops make.
	{Name: "MPI_Wtime", Class: Query},
	{Name: "MPI_Wtick", Class: Query},
	{Name: "MPI_Comm_rank", Class: Query},
	{Name: "MPI_Comm_size", Class: Query},

	// Polls.
	{Name: "MPI_Iprobe", Blocking: Polling, Source: at(0), Tag: at(1), Handle: comm(2)},
	{Name: "MPI_Improbe", Blocking: Polling, Source: at(0), Tag: at(1), Handle: comm(2)},
	{Name: "MPI_Parrived", Blocking: Polling, Requests: at(0), RequestByValue: true},
	{Name: "MPI_Request_get_status", Blocking: Polling, Requests: at(0), RequestByValue: true},
	{Name: "MPI_Request_get_status_all", Blocking: Polling, RequestCount: at(0), Requests: at(1)},
	{Name: "MPI_Request_get_status_any", Blocking: Polling, AnyOf: true, RequestCount: at(0), Requests: at(1)},
	{Name: "MPI_Request_get_status_some", Blocking: Polling, AnyOf: true, RequestCount: at(0), Requests: at(1)},
	{Name: "MPI_Test", Blocking: Polling, Requests: at(0)},
	{Name: "MPI_Test_cancelled", Blocking: Polling},
	{Name: "MPI_Testall", Blocking: Polling, RequestCount: at(0), Requests: at(1)},
	{Name: "MPI_Testany", Blocking: Polling, AnyOf: true, RequestCount: at(0), Requests: at(1)},
	{Name: "MPI_Testsome", Blocking: Polling, AnyOf: true, RequestCount: at(0), Requests: at(1)},
	{Name: "MPI_Win_test", Blocking: Polling, Handle: window(0)},

	// Point to point.
	{Name: "MPI_Send", Class: Transfer, Blocking: OnPeer, Sends: true, Buffer: at(0), Handle: comm(5)},
	{
		Name: "MPI_Ssend", Class: Transfer, Blocking: OnPeer, Sends: true, Mode: Synchronous,
		Buffer: at(0), Handle: comm(5),
	},
	{Name: "MPI_Rsend", Class: Transfer, Sends: true, Mode: Ready, Buffer: at(0), Handle: comm(5)},
	{Name: "MPI_Recv", Class: Transfer, Blocking: OnPeer, Receives: true, Buffer: at(0), Handle: comm(5)},
	{Name: "MPI_Mrecv", Class: Transfer, Receives: true, Buffer: at(0)},
	{Name: "MPI_Sendrecv", Class: Transfer, Blocking: OnPeer, Sends: true, Receives: true, Handle: comm(10)},
	{Name: "MPI_Sendrecv_replace", Class: Transfer, Blocking: OnPeer, Sends: true, Receives: true, Handle: comm(7)},
	{Name: "MPI_Probe", Class: Probe, Blocking: OnPeer, Source: at(0), Tag: at(1), Handle: comm(2)},
	{Name: "MPI_Mprobe", Class: Probe, Blocking: OnPeer, Source: at(0), Tag: at(1), Handle: comm(2)},
	{Name: "MPI_Buffer_detach", Class: BufferDetach},

	// Completion.
	{Name: "MPI_Wait", Class: Wait, Requests: at(0)},
	{Name: "MPI_Waitall", Class: Wait, RequestCount: at(0), Requests: at(1)},
	{Name: "MPI_Waitany", Class: Wait, AnyOf: true, RequestCount: at(0), Requests: at(1)},
	{Name: "MPI_Waitsome", Class: Wait, AnyOf: true, RequestCount: at(0), Requests: at(1)},

	// Collectives in which every member needs something of every other.
	{Name: "MPI_Barrier", Class: Collective, Blocking: OnAllMembers, Handle: comm(0)},
	{Name: "MPI_Allgather", Class: Collective, Blocking: OnAllMembers, Handle: comm(6)},
	{Name: "MPI_Allreduce", Class: Collective, Blocking: OnAllMembers, Handle: comm(5)},
	{Name: "MPI_Alltoall", Class: Collective, Blocking: OnAllMembers, Handle: comm(6)},
	{Name: "MPI_Reduce_scatter_block", Class: Collective, Blocking: OnAllMembers, Handle: comm(5)},

	// Collectives that a member may leave before another has entered.
	{Name: "MPI_Bcast", Class: Collective, Blocking: OnPeer, Root: at(3), Handle: comm(4)},
	{Name: "MPI_Reduce", Class: Collective, Blocking: OnPeer, Root: at(5), Handle: comm(6)},
	{Name: "MPI_Gather", Class: Collective, Blocking: OnPeer, Root: at(6), Handle: comm(7)},
	{Name: "MPI_Gatherv", Class: Collective, Blocking: OnPeer, Root: at(7), Handle: comm(8)},
	{Name: "MPI_Scatter", Class: Collective, Blocking: OnPeer, Root: at(6), Handle: comm(7)},
	{Name: "MPI_Scatterv", Class: Collective, Blocking: OnPeer, Root: at(7), Handle: comm(8)},
	{Name: "MPI_Allgatherv", Class: Collective, Blocking: OnPeer, Handle: comm(7)},
	{Name: "MPI_Alltoallv", Class: Collective, Blocking: OnPeer, Handle: comm(8)},
	{Name: "MPI_Alltoallw", Class: Collective, Handle: comm(8)},
	{Name: "MPI_Reduce_scatter", Class: Collective, Handle: comm(5)},
	{Name: "MPI_Scan", Class: Collective, Handle: comm(5)},
	{Name: "MPI_Exscan", Class: Collective, Handle: comm(5)},

	// Collectives on a topology.
	{Name: "MPI_Neighbor_allgather", Class: NeighborCollective, Handle: comm(6)},
	{Name: "MPI_Neighbor_allgatherv", Class: NeighborCollective, Handle: comm(7)},
	{Name: "MPI_Neighbor_alltoall", Class: NeighborCollective, Handle: comm(6)},
	{Name: "MPI_Neighbor_alltoallv", Class: NeighborCollective, Handle: comm(8)},
	{Name: "MPI_Neighbor_alltoallw", Class: NeighborCollective, Handle: comm(8)},

	// Constructors of communicators. The members agree on a context id.
	{Name: "MPI_Comm_create", Class: Collective, Blocking: OnAllMembers, Handle: comm(0)},
	{Name: "MPI_Comm_dup", Class: Collective, Blocking: OnAllMembers, Handle: comm(0)},
	{Name: "MPI_Comm_dup_with_info", Class: Collective, Blocking: OnAllMembers, Handle: comm(0)},
	{Name: "MPI_Comm_split", Class: Collective, Blocking: OnAllMembers, Handle: comm(0)},
	{Name: "MPI_Comm_split_type", Class: Collective, Blocking: OnAllMembers, Handle: comm(0)},
	{Name: "MPI_Cart_create", Class: Collective, Blocking: OnAllMembers, Handle: comm(0)},
	{Name: "MPI_Cart_sub", Class: Collective, Blocking: OnAllMembers, Handle: comm(0)},
	{Name: "MPI_Graph_create", Class: Collective, Blocking: OnAllMembers, Handle: comm(0)},
	{Name: "MPI_Dist_graph_create", Class: Collective, Blocking: OnAllMembers, Handle: comm(0)},
	{Name: "MPI_Dist_graph_create_adjacent", Class: Collective, Blocking: OnAllMembers, Handle: comm(0)},
	{Name: "MPI_Intercomm_merge", Class: Collective, Handle: comm(0)},
	{Name: "MPI_Comm_create_group", Joint: true},
	{Name: "MPI_Comm_create_from_group", Joint: true},
	{Name: "MPI_Intercomm_create", Joint: true, Bridge: at(2), RemoteLeader: at(3)},
	{Name: "MPI_Intercomm_create_from_groups", Joint: true},

	// Other worlds.
	{Name: "MPI_Comm_spawn", Joint: true, MeetsOutsider: true},
	{Name: "MPI_Comm_spawn_multiple", Joint: true, MeetsOutsider: true},
	{Name: "MPI_Comm_accept", Joint: true, MeetsOutsider: true},
	{Name: "MPI_Comm_connect", Joint: true, MeetsOutsider: true},
	{Name: "MPI_Comm_join", Joint: true, MeetsOutsider: true},
	{Name: "MPI_Comm_disconnect", Joint: true, Handle: Handle{Kind: Communicator, At: at(0), ByAddress: true}},

	// Sessions. A library may hold these until all ranks have come.
	{Name: "MPI_Session_init", Joint: true},
	{Name: "MPI_Session_finalize", Joint: true},

	// Files.
	{Name: "MPI_File_open", Class: Collective, Blocking: OnAllMembers, Handle: comm(0)},
	{
		Name: "MPI_File_close", Class: Collective, HiddenCommunicator: true,
		Handle: Handle{Kind: File, At: at(0), ByAddress: true},
	},

	// Windows.
	{Name: "MPI_Win_allocate", Class: Collective, Blocking: OnAllMembers, Handle: comm(3)},
	{Name: "MPI_Win_allocate_shared", Class: Collective, Blocking: OnAllMembers, Handle: comm(3)},
	{Name: "MPI_Win_create", Class: Collective, Blocking: OnAllMembers, Handle: comm(4)},
	{Name: "MPI_Win_create_dynamic", Class: Collective, Blocking: OnAllMembers, Handle: comm(1)},
	{Name: "MPI_Win_fence", Class: Collective, Blocking: OnAllMembers, Handle: window(1)},
	{
		Name: "MPI_Win_free", Class: Collective, Blocking: OnAllMembers, HiddenCommunicator: true,
		Handle: Handle{Kind: Window, At: at(0), ByAddress: true},
	},
	{Name: "MPI_Win_lock", Class: WindowSync, Epoch: Lock, LockType: at(0), Root: at(1), Handle: window(3)},
	{Name: "MPI_Win_lock_all", Class: WindowSync, Epoch: LockAll, Handle: window(1)},
	{Name: "MPI_Win_unlock", Class: WindowSync, Root: at(0), Handle: window(1)},
	{Name: "MPI_Win_unlock_all", Class: WindowSync, Handle: window(0)},
	{Name: "MPI_Win_flush", Class: WindowSync, Root: at(0), Handle: window(1)},
	{Name: "MPI_Win_flush_all", Class: WindowSync, Handle: window(0)},
	{Name: "MPI_Win_flush_local", Class: WindowSync, Root: at(0), Handle: window(1)},
	{Name: "MPI_Win_flush_local_all", Class: WindowSync, Handle: window(0)},
	{Name: "MPI_Win_start", Class: WindowSync, Epoch: StartAccess, Group: at(0), Handle: window(2)},
	{Name: "MPI_Win_complete", Class: WindowSync, Handle: window(0)},
	{Name: "MPI_Win_wait", Class: WindowSync, Epoch: EndExposure, Handle: window(0)},
}

func at(index uint8) Position { return Position{index: index, present: true} }

func comm(index uint8) Handle { return Handle{Kind: Communicator, At: at(index)} }

func window(index uint8) Handle { return Handle{Kind: Window, At: at(index)} }
