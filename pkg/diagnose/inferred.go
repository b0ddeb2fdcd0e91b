package diagnose

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// The waits in this file have no request that shows them. They follow from MPI's
// rules and the call's arguments, and no counter proves that the call has not returned.

// Such a wait counts if at least stillLooks looks in a row are the same, and none of the allLooks before the last differs.
const (
	stillLooks = 4
	allLooks   = 6
)

// connectOpaque handles a call whose requests do not tell what it waits for.
func (a *analysis) connectOpaque(t *thread) {
	call, unchanged := t.Call, t.unchangedLooks()
	if !a.frozen && unchanged < min(len(t.process.earlier), allLooks) {
		t.release(endMoving)
		return
	}
	still := !a.frozen && !a.apart && unchanged+1 >= stillLooks && !a.progressed()
	comm := t.communicator()
	var need *node
	switch {
	case strings.HasPrefix(call.Inner, "MPI_Init"):
		if t.initializing = (a.frozen || unchanged > 0 && t.mostlyIdle()) && t.process.phase() == mpi.Initializing; t.initializing {
			return
		}
	case comm == nil && len(t.process.Communicators()) == 0 && still && awaitsOthers(call.Inner):
		need = a.blindWait(t)
	case comm == nil:
	case synchronizes(call.Inner):
		if t.inferred = still && t.mostlyIdle(); t.inferred {
			return
		}
	case comm.Window != nil && (still || a.frozen):
		need = a.windowWait(t, comm)
	}
	if need == nil {
		t.release(endOpaque)
		return
	}
	t.unproven, t.node.needs = true, []*node{need}
}

// awaitsOthers reports whether a call that stays blocked must be waiting for another rank.
func awaitsOthers(call string) bool {
	return synchronizes(call) || slices.Contains([]string{
		"Recv", "Probe", "Mprobe", "Send", "Ssend", "Sendrecv", "Sendrecv_replace", "Bcast", "Reduce", "Gather", "Gatherv", "Scatter", "Scatterv", "Allgatherv", "Alltoallv",
	}, strings.TrimPrefix(call, "MPI_"))
}

// blindWait is for a library of which only the calls are known. Ranks that are all
// in calls may be a healthy loop, so it returns nil unless some rank is elsewhere.
func (a *analysis) blindWait(t *thread) *node {
	if a.elsewhere == nil {
		a.elsewhere = &elsewhere{}
		for rank, p := range a.byRank {
			if p != nil && (a.hasEnded(mpi.Value(rank)) || p.phase() == mpi.Finalizing) {
				a.elsewhere.gone = append(a.elsewhere.gone, p.sender)
			} else if p == nil || !p.inMPI() {
				a.elsewhere.away = append(a.elsewhere.away, a.sender(mpi.Value(rank)))
			}
		}
		a.elsewhere.anyAway = a.soft(a.combine(true, a.elsewhere.away))
	}
	switch gone := a.elsewhere.gone; {
	case len(a.elsewhere.away) > 0:
		return a.elsewhere.anyAway
	case len(gone) > 0 && len(gone) == len(a.byRank)-1 && len(t.process.threads) == 1:
		for _, n := range gone {
			t.WaitsFor = append(t.WaitsFor, n.process.Rank)
		}
		t.Doing = "another rank"
		return a.combine(true, gone)
	}
	return nil
}

// elsewhere has the ranks that are not blocked in a call.
type elsewhere struct {
	gone, away []*node
	anyAway    *node
}

// communicator returns the one that a thread's call was made on, or nil.
func (t *thread) communicator() *snapshot.Communicator {
	list := t.process.Communicators()
	if i := slices.IndexFunc(list, func(c snapshot.Communicator) bool {
		return t.Call.Arguments != nil && c.ID == t.Call.Arguments.Communicator
	}); i >= 0 {
		return &list[i]
	}
	return nil
}

func (p *process) phase() mpi.Phase {
	if p.MPI == nil {
		return mpi.NotInitialized
	}
	return p.MPI.Info.Phase
}

// connectInitialization makes the ranks in MPI_Init wait for those that have not entered it.
func (a *analysis) connectInitialization(waiting []*thread) {
	m := &meeting{meetingKey: meetingKey{call: "MPI_Init"}, waiting: waiting}
	var needs []*node
	for rank, p := range a.byRank {
		if p == nil || p.phase() == mpi.NotInitialized {
			m.absent, m.waitsFor, needs = append(m.absent, rank), append(m.waitsFor, mpi.Value(rank)), append(needs, a.sender(mpi.Value(rank)))
		}
	}
	arrival := a.allOf(needs...)
	for _, t := range waiting {
		if len(needs) == 0 {
			t.release(endOpaque)
		} else {
			t.meeting, t.node.needs = m, []*node{arrival}
		}
	}
}

// windowWait returns nil if it cannot tell what a call on a window waits for.
func (a *analysis) windowWait(t *thread, comm *snapshot.Communicator) *node {
	window, members := comm.Window, &a.snapshot.Groups[comm.Local]
	// theirs gives the zero Window for a rank of which nothing is known.
	theirs := func(local int) *mpi.Window {
		if other := a.join.Counterpart(comm, mpi.Value(local)); other != nil && other.Window != nil {
			return other.Window
		}
		return &mpi.Window{}
	}
	// await waits for the members that pass a test: for all of them, or for any.
	await := func(anyOne bool, doing string, test func(local int, world mpi.Value) bool) *node {
		var needs []*node
		for local, world := range members.Members() {
			if local != comm.Rank && test(local, world) {
				needs, t.WaitsFor = append(needs, a.sender(world)), append(t.WaitsFor, world)
			}
		}
		if len(needs) == 0 {
			return nil
		}
		slices.Sort(t.WaitsFor)
		t.Doing = peersName(t.WaitsFor, anyOne) + " " + doing
		return a.combine(anyOne, needs)
	}
	switch call, arguments := t.Call.Inner, t.Call.Arguments; {
	case !window.Known:
		// A component that works by messages defers its waits to the end of an epoch, and its progress is seen.
		waits := slices.Contains([]string{"MPI_Win_lock", "MPI_Win_lock_all", "MPI_Win_start", "MPI_Win_wait"}, call) || len(comm.Receives.Items) > 0
		if waits && !a.frozen && t.mostlyIdle() {
			return await(true, "to open or close an epoch on the window", func(int, mpi.Value) bool { return true })
		}
	case strings.HasPrefix(call, "MPI_Win_lock") && arguments.Lock != "":
		return await(false, "to unlock the window", func(local int, _ mpi.Value) bool {
			return theirs(local).Known && slices.ContainsFunc(theirs(local).Locks, func(held mpi.WindowLock) bool {
				return (held.Target == arguments.Root || held.Target == mpi.Any || arguments.Root == mpi.Any) && held.Kind != "" &&
					(held.Kind == mpi.Exclusive || arguments.Lock == mpi.Exclusive)
			})
		})
	case call == "MPI_Win_start" && (t.Call.Idles || !a.frozen):
		return await(false, "to call MPI_Win_post", func(local int, world mpi.Value) bool {
			return window.Access.Contains(world) && theirs(local).Known && !theirs(local).Exposure.Contains(t.process.Rank)
		})
	case call == "MPI_Win_wait" && window.Completed < window.Exposure.Size():
		// Only the number of origins that have completed is kept.
		return await(window.Completed > 0, "to call MPI_Win_complete", func(_ int, world mpi.Value) bool { return window.Exposure.Contains(world) })
	}
	return nil
}
