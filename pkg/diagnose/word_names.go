package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// This file has the parts that sentences are made of.

func (p *process) name() string {
	if p.isChild() {
		return p.nameOfChild()
	}
	if p.Rank.IsNumber() {
		return rankName(p.Rank)
	}
	return fmt.Sprintf("pid %d", p.PID)
}

// name is that of the process, for its only thread.
func (t *thread) name() string {
	switch {
	case len(t.process.threads) == 1:
		return t.process.name()
	case !t.process.Rank.IsNumber() && !t.process.isChild():
		return t.shortName()
	default:
		return t.shortName() + " of " + t.process.name()
	}
}

// shortName tells a thread from the others of its process: by its OpenMP number, unless teams are nested.
func (t *thread) shortName() string {
	switch {
	case !t.Number.IsNumber():
		return fmt.Sprintf("tid %d", t.ID)
	case t.process.hasNestedTeams():
		return fmt.Sprintf("thread %v (tid %d)", t.Number, t.ID)
	default:
		return "thread " + t.Number.String()
	}
}

func (p *process) hasNestedTeams() bool {
	const initialAndOneParallel = 2
	return p.OpenMP != nil && len(p.OpenMP.Regions) > initialAndOneParallel
}

// threadNames names threads of one process: by their OpenMP numbers if those tell them apart, else by their ids.
func threadNames(threads []*thread) string {
	if len(threads) == 1 {
		return threads[0].shortName()
	}
	var numbers, ids []int
	for _, t := range threads {
		ids = append(ids, t.ID)
		if t.Number.IsNumber() {
			numbers = append(numbers, int(t.Number))
		}
	}
	numbers = rankset.Sorted(numbers)
	if len(numbers) == len(threads) {
		return rankset.Named("thread", numbers)
	}
	return rankset.Named("tid", rankset.Sorted(ids))
}

// threadSubject names threads of one process, with the verb that agrees.
func threadSubject(threads []*thread, singular, plural string) string {
	names := threadNames(threads)
	if p := threads[0].process; p.Rank.IsNumber() || p.isChild() {
		names += " of " + p.name()
	}
	if len(threads) == 1 {
		return names + " " + singular
	}
	return names + " " + plural
}

// subject names some threads, with the verb that agrees. It names their ranks unless they are of one process.
func subject(threads []*thread, singular, plural string) string {
	ranks := ranksOf(threads)
	p := threads[0].process
	oneProcess := !slices.ContainsFunc(threads, func(t *thread) bool { return t.process != p })
	rankSaysEnough := len(ranks) == 1 && len(threads) == 1
	switch {
	case oneProcess && len(p.threads) > 1 && !rankSaysEnough:
		return threadSubject(threads, singular, plural)
	case len(threads) == 1 && (len(ranks) == 0 || p.isChild()):
		return threads[0].name() + " " + singular
	case len(ranks) == 0:
		return fmt.Sprintf("%d threads %s", len(threads), plural)
	case len(ranks) == 1:
		return rankset.Named("rank", ranks) + " " + singular
	default:
		return rankset.Named("rank", ranks) + " " + plural
	}
}

// likewise mentions the other ranks of a finding that describes the first of some threads.
func likewise(threads []*thread) string {
	first := threads[0].process.owner().Rank
	others := slices.DeleteFunc(ranksOf(threads), func(rank int) bool { return mpi.Value(rank) == first })
	if len(others) == 0 {
		return ""
	}
	return " (likewise " + rankset.Named("rank", others) + ")"
}

func fileAndLine(file string, line int) string {
	return fmt.Sprintf("%s:%d", path.Base(file), line)
}

// at gives " at main.c:41" or " in MatAssemblyBegin at solve.py:14", or as much of it as is known.
func (t *thread) at() string {
	switch {
	case t.LibraryCall == nil, t.waitsInLibraryCall():
		return t.atSite()
	case t.In != "":
		return " via " + t.LibraryCall.String() + t.atSite()
	default:
		return " in " + t.LibraryCall.String() + t.atSite()
	}
}

// waitsInLibraryCall reports that the thread's wait has the name of the call. Before 3.11 Python's lack their class.
func (t *thread) waitsInLibraryCall() bool {
	call := t.LibraryCall.String()
	return t.In == call || strings.HasSuffix(t.In, "."+call)
}

// atSite leaves out the library call, for a sentence that has named it.
func (t *thread) atSite() string {
	if t.LineErased {
		return t.atKnownSite() + " (line not known)"
	}
	return t.atKnownSite()
}

func (t *thread) atKnownSite() string {
	switch {
	case t.Site.File != "" && t.Site.Line != 0:
		return " at " + fileAndLine(t.Site.File, t.Site.Line)
	case t.Site.Function != "" && t.LibraryCall != nil:
		return " from " + t.Site.Function
	case t.Site.Function != "":
		return " in " + t.Site.Function
	default:
		return ""
	}
}

// where gives "in MPI_Recv at main.c:41" or "outside MPI at main.c:41".
func (t *thread) where() string {
	switch {
	case t.isAtEndOfRegion():
		return "at " + t.openMPWait().Noun + t.at()
	case t.In != "":
		return "in " + t.In + t.at()
	case t.process.MPI == nil:
		return cmp.Or(strings.TrimSpace(t.at()), "in its own code")
	default:
		return "outside MPI" + t.at()
	}
}

func (t *thread) isAtEndOfRegion() bool {
	return t.Call == nil && t.omp != nil && t.omp.State == ompd.Barrier && t.omp.Barrier == ompd.FinalBarrier
}

// predicate says what a whole process is doing, to follow its name.
func (p *process) predicate() string {
	focus := p.Focus()
	switch {
	case p.State == snapshot.Exited:
		return "has exited"
	case focus == nil:
		return "could not be read"
	case p.phase() == mpi.Finalized:
		return "has left MPI_Finalize"
	default:
		return "is " + p.threadByID(focus.ID).where()
	}
}

func (b *barrier) name() string {
	first := b.waiting[0]
	if first.Call != nil {
		// The region is inside a callback, and the place that is reported is the MPI call's.
		return "the barrier"
	}
	return first.openMPWait().Noun
}

func (l *lockWait) String() string {
	if l.noun == "" {
		return "a lock"
	}
	if l.hidesAddress {
		return strings.TrimSpace(l.noun + " " + l.name)
	}
	return l.noun + " " + cmp.Or(l.name, "at "+l.address.String())
}

func (l *lockWait) withOwner() string {
	if l.owner == nil {
		return l.String()
	}
	return l.String() + ", held by " + l.owner.shortName() + l.inferenceMark()
}

func (l *lockWait) inferenceMark() string {
	if l.ownerInferred {
		return " (inferred)"
	}
	return ""
}

func communicatorName(comm *snapshot.Communicator) string {
	switch {
	case comm.Window != nil:
		return "the window"
	case comm.Name == "":
		return "communicator " + comm.ID
	case strings.HasPrefix(comm.Name, "MPI_"):
		return comm.Name
	default:
		return `"` + comm.Name + `"`
	}
}

func (c *collective) name() string {
	name := "the " + cmp.Or(c.spelling, "nonblocking collective")
	if c.comm == nil || c.call.HiddenCommunicator {
		return name
	}
	return name + " on " + communicatorName(c.comm)
}

func rankName(rank mpi.Value) string {
	if !rank.IsNumber() {
		return "rank " + rank.String()
	}
	return "rank " + rankset.Number(int(rank))
}

func peerName(rank mpi.Value) string {
	switch rank {
	case mpi.Any:
		return "any rank"
	case mpi.Unknown:
		return "an unknown rank"
	default:
		return rankName(rank)
	}
}

// peersName names sorted ranks, of which all or any one is meant.
func peersName(ranks []mpi.Value, anyOne bool) string {
	if len(ranks) == 1 || !ranks[0].IsNumber() {
		return peerName(ranks[0])
	}
	numbers := make([]int, len(ranks))
	for i, rank := range ranks {
		numbers[i] = int(rank)
	}
	if anyOne {
		return "one of " + rankset.Named("rank", numbers)
	}
	return rankset.Named("rank", numbers)
}

func tagName(tag mpi.Value) string {
	switch tag {
	case mpi.Any:
		return "any tag"
	case mpi.Unknown:
		return "a message"
	default:
		return "tag " + tag.String()
	}
}

// wanted completes "waits for ...".
func (op operation) wanted() string {
	if op.Kind == mpi.Send {
		return peerName(op.PeerWorld) + " to receive " + tagName(op.Tag)
	}
	return tagName(op.Tag) + " from " + peerName(op.PeerWorld)
}
