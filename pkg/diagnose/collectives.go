package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// meeting is one collective operation on one communicator, with the threads that wait in it.
type meeting struct {
	meetingKey
	comm    *snapshot.Communicator
	waiting []*thread
	// absent are the members that are known to be needed and have not entered.
	absent   []int
	waitsFor []mpi.Value
}

type meetingKey struct {
	comm snapshot.Key
	// A blocking collective is known by its call, and a nonblocking one by its instance.
	call     string
	instance int64
}

// synchronizes reports whether no member can leave a call before all have entered it.
func synchronizes(call string) bool {
	switch strings.TrimPrefix(call, "MPI_") {
	case "Barrier", "Allreduce", "Allgather", "Alltoall", "Reduce_scatter_block",
		"Comm_dup", "Comm_dup_with_info", "Comm_split", "Comm_split_type", "Comm_create", "Cart_create", "Cart_sub", "Graph_create",
		"Dist_graph_create", "Dist_graph_create_adjacent", "File_open", "Win_free", "Win_fence",
		"Win_create", "Win_allocate", "Win_allocate_shared", "Win_create_dynamic":
		return true
	}
	return false
}

// meetingOf tells from a thread's transfers which collective it is in.
func meetingOf(t *thread) (meetingKey, *snapshot.Communicator, bool) {
	if t.inferred {
		return meetingKey{comm: t.communicator().Key(), call: t.Call.Inner}, t.communicator(), true
	}
	if t.Call == nil || t.Call.State != mpi.CallWaiting {
		return meetingKey{}, nil, false
	}
	if strings.HasPrefix(t.Call.Inner, "MPI_Wait") {
		if len(t.started) == 0 {
			return meetingKey{}, nil, false
		}
		return meetingKey{comm: t.started[0].comm.Key(), instance: t.started[0].Instance}, t.started[0].comm, true
	}
	if i := slices.IndexFunc(t.awaits, func(op operation) bool { return op.Internal }); i >= 0 {
		// A library may split one call over several communicators of its own.
		comm := cmp.Or(t.communicator(), t.awaits[i].comm)
		return meetingKey{comm: comm.Key(), call: t.Call.Inner}, comm, true
	}
	return meetingKey{}, nil, false
}

func (a *analysis) connectMeetings() {
	byKey := map[meetingKey]*meeting{}
	// unsettled has the calls in which some thread may be on its way out.
	unsettled := map[string]bool{}
	var initializing []*thread
	for t := range a.threads {
		if t.initializing {
			initializing = append(initializing, t)
		}
		key, comm, ok := meetingOf(t)
		if t.Call != nil && (!ok || !a.atRest(t)) {
			unsettled[t.Call.Name], unsettled[t.Call.Inner] = true, true
		}
		if !ok {
			continue
		}
		if byKey[key] == nil {
			byKey[key] = &meeting{meetingKey: key, comm: comm}
			a.meetings = append(a.meetings, byKey[key])
		}
		t.meeting = byKey[key]
		t.meeting.waiting = append(t.meeting.waiting, t)
	}
	a.connectInitialization(initializing)
	complete := !slices.Contains(a.byRank, nil)
	for _, m := range a.meetings {
		// A member that is not in the call may have left it already. But then all
		// have entered, and those still inside cannot all be at rest.
		a.findAbsent(m, complete && synchronizes(m.call) && !unsettled[m.call] && m.comm.Remote == snapshot.NoGroup)
	}
}

// atRest reports whether nothing is on its way to a thread's operations.
func (a *analysis) atRest(t *thread) bool {
	if t.node.free {
		return false
	}
	for _, op := range t.awaits {
		if op.Status != mpi.Pending {
			return false
		}
		if op.Kind != mpi.Send {
			if slices.ContainsFunc(a.join.InFlight(op.comm), func(f snapshot.InFlight) bool { return op.Peer == mpi.Any || f.Peer == op.Peer }) {
				return false
			}
		} else if partner := a.join.Partner(op.comm, op.Operation); partner == nil || partner.Kind != mpi.Message {
			return false
		}
	}
	return true
}

// present reports whether a rank has entered the meeting.
func (m *meeting) present(p *process) bool {
	if m.call != "" {
		return slices.ContainsFunc(p.threads, func(t thread) bool { return t.meeting == m })
	}
	p.index()
	for _, collective := range p.collectives {
		if collective.Instance == m.instance && collective.comm.Key() == m.meetingKey.comm {
			return true
		}
	}
	return false
}

// mayBeIn reports whether a rank is in the meeting's call, and not known to be on another communicator.
func (p *process) mayBeIn(m *meeting) bool {
	return slices.ContainsFunc(p.threads, func(t thread) bool {
		return t.Call != nil && (t.Call.Name == m.call || t.Call.Inner == m.call) &&
			(t.Call.Arguments == nil || m.waiting[0].Call.Arguments == nil || t.Call.Arguments.Communicator == m.comm.ID)
	})
}

// findAbsent lists who keeps a meeting waiting. If everyone is needed, it also
// makes the members wait for them, which wildcard transfers do not show.
func (a *analysis) findAbsent(m *meeting, everyone bool) {
	consider := func(rank mpi.Value) {
		if p := a.rank(rank); rank.IsNumber() && (p == nil || !m.present(p)) {
			m.absent = append(m.absent, int(rank))
		}
	}
	wildcard := false
	for _, t := range m.waiting {
		for _, op := range t.awaits {
			if op.Internal && (m.call != "" || op.comm.Key() == m.meetingKey.comm) {
				consider(op.PeerWorld)
				wildcard = wildcard || op.Peer == mpi.Any
			}
		}
	}
	if everyone || wildcard && len(m.absent) == 0 {
		for _, rank := range a.snapshot.Groups[m.comm.Peers()].Members() {
			consider(rank)
		}
	}
	m.absent = rankset.Sorted(m.absent)
	var needs []*node
	for _, rank := range m.absent {
		m.waitsFor = append(m.waitsFor, mpi.Value(rank))
		if p := a.rank(mpi.Value(rank)); everyone && p != nil && !p.mayBeIn(m) {
			needs = append(needs, p.sender)
		}
	}
	arrival := a.allOf(needs...)
	for _, t := range m.waiting {
		switch {
		case len(needs) > 0:
			t.node.needs = append(t.node.needs, arrival)
			t.unproven = t.unproven || t.inferred
		case t.inferred:
			t.release(endOpaque)
		}
	}
}
