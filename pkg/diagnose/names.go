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

func (p *process) name() string {
	if p.Rank.IsNumber() {
		return "rank " + p.Rank.String()
	}
	return fmt.Sprintf("pid %d", p.PID)
}

// shortName tells a thread from the others of its process: by its OpenMP number, unless teams are nested.
func (t *thread) shortName() string {
	switch {
	case !t.Number.IsNumber():
		return fmt.Sprintf("tid %d", t.ID)
	case t.process.nested():
		return fmt.Sprintf("thread %v (tid %d)", t.Number, t.ID)
	}
	return "thread " + t.Number.String()
}

func (p *process) nested() bool { return p.OpenMP != nil && len(p.OpenMP.Regions) > 2 }

func (t *thread) name() string {
	switch {
	case len(t.process.threads) == 1:
		return t.process.name()
	case !t.process.Rank.IsNumber():
		return t.shortName()
	}
	return t.shortName() + " of " + t.process.name()
}

// threadNames names threads of one process.
func threadNames(threads []*thread) string {
	var numbers, ids []int
	for _, t := range threads {
		if ids = append(ids, t.ID); t.Number.IsNumber() {
			numbers = append(numbers, int(t.Number))
		}
	}
	switch numbers = rankset.Sorted(numbers); {
	case len(threads) == 1:
		return threads[0].shortName()
	case len(numbers) == len(threads):
		return rankset.Named("thread", numbers)
	}
	return rankset.Named("tid", rankset.Sorted(ids))
}

// threadSubject names threads of one process with the verb that agrees.
func threadSubject(threads []*thread, singular, plural string) string {
	names := threadNames(threads)
	if p := threads[0].process; p.Rank.IsNumber() {
		names += " of " + p.name()
	}
	if len(threads) == 1 {
		return names + " " + singular
	}
	return names + " " + plural
}

// at gives " at main.c:41", or as much of it as is known.
func (t *thread) at() string {
	switch site := t.Site; {
	case site.File != "" && site.Line != 0:
		return fmt.Sprintf(" at %s:%d", path.Base(site.File), site.Line)
	case site.Function != "":
		return " in " + site.Function
	}
	return ""
}

// where gives "in MPI_Recv at main.c:41" or "outside MPI at main.c:41".
func (t *thread) where() string {
	switch {
	case t.In == endOfRegion:
		return "at the end of the region" + t.at()
	case t.In != "":
		return "in " + t.In + t.at()
	case t.process.MPI == nil:
		return cmp.Or(strings.TrimSpace(t.at()), "in its own code")
	}
	return "outside MPI" + t.at()
}

const endOfRegion = "omp end parallel"

// construct names the call or the directive that a thread is in, or gives "".
func (t *thread) construct() string {
	switch {
	case t.Call != nil:
		return cmp.Or(t.Call.Name, "MPI")
	case t.omp != nil && t.omp.State == ompd.Barrier:
		return map[ompd.BarrierKind]string{ompd.InnerBarrier: "omp barrier", ompd.FinalBarrier: endOfRegion, ompd.StartBarrier: "omp parallel"}[t.omp.Barrier]
	case t.omp != nil && t.omp.State == ompd.WaitingForLock:
		if lock := t.process.OpenMP.Lock(t.omp); lock != nil && lock.Kind != ompd.SimpleLock {
			return map[ompd.LockKind]string{ompd.NestLock: "omp_set_nest_lock", ompd.AtomicLock: "omp atomic"}[lock.Kind]
		}
		return "omp_set_lock"
	case t.omp != nil && t.omp.State.Waits():
		return "omp " + string(t.omp.State)
	case t.Wait != nil:
		return map[snapshot.WaitKind]string{snapshot.Mutex: "pthread_mutex_lock", snapshot.Joining: "pthread_join"}[t.Wait.Kind]
	}
	return ""
}

// where says what a whole process is doing, to follow its name.
func (p *process) where() string {
	focus := p.Focus()
	switch {
	case p.State == snapshot.Exited:
		return "has exited"
	case focus == nil:
		return "could not be read"
	case p.phase() == mpi.Finalized:
		return "has left MPI_Finalize"
	}
	return "is " + p.byID(focus.ID).where()
}

func (b *barrier) name() string {
	if b.waiting[0].In == endOfRegion {
		return "the end of the region"
	}
	return "the barrier"
}

func communicatorName(comm *snapshot.Communicator) string {
	switch {
	case comm.Window != nil:
		return "the window"
	case comm.Name == "":
		return "communicator " + comm.ID
	case strings.HasPrefix(comm.Name, "MPI_"):
		return comm.Name
	}
	return `"` + comm.Name + `"`
}

func peerName(rank mpi.Value) string {
	switch rank {
	case mpi.Any:
		return "any rank"
	case mpi.Unknown:
		return "an unknown rank"
	}
	return "rank " + rank.String()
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
	}
	return "tag " + tag.String()
}

// wanted completes "waits for ...".
func (op operation) wanted() string {
	if op.Kind == mpi.Send {
		return peerName(op.PeerWorld) + " to receive " + tagName(op.Tag)
	}
	return tagName(op.Tag) + " from " + peerName(op.PeerWorld)
}

func (m *meeting) name() string {
	name := "the " + cmp.Or(m.call, "nonblocking collective")
	// A file has a communicator of its own, which the user has never seen.
	if m.comm == nil || strings.HasPrefix(m.call, "MPI_File_") && m.call != "MPI_File_open" || m.call == "MPI_Win_free" {
		return name
	}
	return name + " on " + communicatorName(m.comm)
}

func ranksOf(threads []*thread) []int {
	ranks := make([]int, 0, len(threads))
	for _, t := range threads {
		if t.process.Rank.IsNumber() {
			ranks = append(ranks, int(t.process.Rank))
		}
	}
	return rankset.Sorted(ranks)
}

// subject names some threads, by their ranks unless they are of one process, with the verb that agrees.
func subject(threads []*thread, singular, plural string) string {
	ranks := ranksOf(threads)
	together := !slices.ContainsFunc(threads, func(t *thread) bool { return t.process != threads[0].process })
	switch {
	case together && len(threads[0].process.threads) > 1 && (len(ranks) == 0 || len(threads) > 1):
		return threadSubject(threads, singular, plural)
	case len(ranks) == 0 && len(threads) == 1:
		return threads[0].name() + " " + singular
	case len(ranks) == 0:
		return fmt.Sprintf("%d threads %s", len(threads), plural)
	case len(ranks) == 1:
		return rankset.Named("rank", ranks) + " " + singular
	}
	return rankset.Named("rank", ranks) + " " + plural
}
