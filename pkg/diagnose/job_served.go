package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// servedWindows holds what many threads would otherwise work out anew. Each part is made when a wait first needs it.
type servedWindows struct {
	byKey         map[snapshot.Key]*servedWindow
	anyRankIsAway *bool
}

// servedWindow joins the members' states of a window that works by messages. Its ranks are those of the window.
type servedWindow struct {
	group *mpi.Group
	// ranks translates world ranks.
	ranks map[mpi.Value]mpi.Value
	// states has nil for a member whose state is not known.
	states     []*mpi.Window
	hasUnknown bool
	// away are the members that take no messages in now.
	away []mpi.Value

	// locks is by target, or by Any for those on all.
	locks map[mpi.Value][]heldLock
	// queuedAt has, by origin, the targets that make it wait.
	queuedAt map[mpi.Value][]mpi.Value
	// unsettled are the members that may have been granted a lock which their state does not list.
	unsettled []mpi.Value
	// askers has, by target, the origins whose operations it may have granted a lock for, unknown to them.
	askers map[mpi.Value][]mpi.Value

	// debtors has, by target, the origins that name it as one whose post they have.
	debtors map[mpi.Value][]mpi.Value
	// exposures counts, by origin, the targets that are exposed to it.
	exposures map[mpi.Value]int
}

type heldLock struct {
	holder mpi.Value
	kind   mpi.LockKind
}

func (b *builder) servedWindowOf(comm *snapshot.Communicator) *servedWindow {
	if b.served.byKey == nil {
		b.served.byKey = map[snapshot.Key]*servedWindow{}
	}
	key := comm.Key()
	if b.served.byKey[key] == nil {
		b.served.byKey[key] = b.joinWindow(comm)
	}
	return b.served.byKey[key]
}

func (j *job) joinWindow(comm *snapshot.Communicator) *servedWindow {
	w := &servedWindow{
		group:     j.peersOf(comm),
		ranks:     map[mpi.Value]mpi.Value{},
		locks:     map[mpi.Value][]heldLock{},
		queuedAt:  map[mpi.Value][]mpi.Value{},
		askers:    map[mpi.Value][]mpi.Value{},
		debtors:   map[mpi.Value][]mpi.Value{},
		exposures: map[mpi.Value]int{},
	}
	for rank, world := range w.group.Members() {
		if world.IsNumber() {
			w.ranks[world] = mpi.Value(rank)
		}
	}
	for rank, world := range w.group.Members() {
		p := j.rank(world)
		if j.makesNoProgress(p) {
			w.away = append(w.away, mpi.Value(rank))
		}
		w.addMember(mpi.Value(rank), p, j.windowOf(comm, rank))
	}
	return w
}

// addMember takes nil for a state that is not known, and then the process may be nil too.
func (w *servedWindow) addMember(rank mpi.Value, p *process, state *mpi.Window) {
	if p == nil || state == nil || state.Service == nil {
		w.states = append(w.states, nil)
		w.hasUnknown = true
		w.unsettled = append(w.unsettled, rank)
		return
	}
	w.states = append(w.states, state)
	if state.Service.MayHoldAny || p.hasThread((*thread).mayChangeEpoch) {
		w.unsettled = append(w.unsettled, rank)
	}
	for _, lock := range state.Locks {
		w.locks[lock.Target] = append(w.locks[lock.Target], heldLock{holder: rank, kind: lock.Kind})
	}
	for _, origin := range state.Service.Queued {
		w.queuedAt[origin] = append(w.queuedAt[origin], rank)
	}
	for _, target := range state.Service.Outstanding {
		w.askers[target] = append(w.askers[target], rank)
	}
	for _, target := range state.Service.Owed {
		w.debtors[target] = append(w.debtors[target], rank)
	}
	for _, origin := range w.ranksOf(state.Exposure) {
		w.exposures[origin]++
	}
}

func (t *thread) mayChangeEpoch() bool {
	return t.Call != nil && (t.Call.Inner == "" || t.innerCall().Class == calls.WindowSync)
}

// stateOf gives nil for a rank that the window lacks, or whose state is not known.
func (w *servedWindow) stateOf(rank mpi.Value) *mpi.Window {
	if rank < 0 || rank >= mpi.Value(len(w.states)) {
		return nil
	}
	return w.states[rank]
}

func (w *servedWindow) rankOf(world mpi.Value) mpi.Value {
	if rank, isMember := w.ranks[world]; isMember {
		return rank
	}
	return mpi.Unknown
}

func (w *servedWindow) ranksOf(group *mpi.Group) []mpi.Value {
	var ranks []mpi.Value
	for _, world := range group.Members() {
		ranks = append(ranks, w.rankOf(world))
	}
	return ranks
}

func (w *servedWindow) holdersOf(target mpi.Value) []mpi.Value {
	var holders []mpi.Value
	for _, held := range slices.Concat(w.locks[target], w.locks[mpi.Any]) {
		holders = append(holders, held.holder)
	}
	return holders
}

// hasAllPosts reports whether an origin has counted a post from each target that is exposed to it. A post that it has
// not answered can only be from one of those.
func (w *servedWindow) hasAllPosts(origin mpi.Value) bool {
	theirs := w.stateOf(origin)
	return theirs != nil && !w.hasUnknown && theirs.Service.Posts >= w.exposures[origin]
}
