package diagnose

import (
	"strconv"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// world is one MPI_COMM_WORLD. Most jobs have just one.
type world struct {
	ranks mpi.Group
	// unread stands for its communicator in a library whose own cannot be read.
	unread snapshot.Communicator
}

// addWorlds takes in those of a snapshot that is united, or has one world.
func (j *job) addWorlds() {
	sizes := []int{j.snapshot.Size()}
	if several := j.snapshot.Worlds(); several != nil {
		sizes = nil
		for _, w := range several {
			sizes = append(sizes, w.Size)
		}
	}
	j.index = rankset.NewIndex(sizes...)
	j.byRank = make([]*process, j.index.Len())
	j.worlds = make([]world, len(sizes))
	for number, size := range sizes {
		w := &j.worlds[number]
		w.unread = snapshot.Communicator{Name: "MPI_COMM_WORLD", Local: snapshot.NoGroup, Remote: snapshot.NoGroup}
		w.ranks.Runs = []mpi.Run{{Count: size, Stride: 1}}
		if len(sizes) > 1 {
			w.unread.ID = "world " + strconv.Itoa(number)
			w.ranks.Runs[0].World = mpi.Value(rankset.Unite(number, 0))
		}
	}
}

// ranks yields every rank of every world, with nil for one that is missing.
func (j *job) ranks(yield func(mpi.Value, *process) bool) {
	for position, p := range j.byRank {
		if !yield(mpi.Value(j.index.Rank(position)), p) {
			return
		}
	}
}

func (j *job) worldOf(p *process) *world {
	return &j.worlds[worldOf(p.Rank)]
}

// connectedRanks are those of a world, and of the others that its communicators reach. They are sorted.
func (j *job) connectedRanks(w *world) []int {
	var ranks []int
	groups := map[int]bool{}
	for _, rank := range w.ranks.Members() {
		ranks = append(ranks, int(rank))
		if p := j.rank(rank); p != nil && len(j.worlds) > 1 {
			for _, comm := range p.Communicators() {
				groups[comm.Peers()] = true
			}
		}
	}
	for group := range groups {
		ranks = append(ranks, numberedMembers(&j.snapshot.Groups[group])...)
	}
	return rankset.Sorted(ranks)
}

func numberedMembers(group *mpi.Group) []int {
	var ranks []int
	for _, rank := range group.Members() {
		if rank.IsNumber() {
			ranks = append(ranks, int(rank))
		}
	}
	return ranks
}

// groupsOf gives both groups of an intercommunicator, and the one of any other.
func (j *job) groupsOf(comm *snapshot.Communicator) []*mpi.Group {
	if comm.Remote == snapshot.NoGroup {
		return []*mpi.Group{j.peersOf(comm)}
	}
	return []*mpi.Group{&j.snapshot.Groups[comm.Local], &j.snapshot.Groups[comm.Remote]}
}

// membersOf gives the sorted ranks of both groups that are known.
func (j *job) membersOf(comm *snapshot.Communicator) []int {
	var ranks []int
	for _, group := range j.groupsOf(comm) {
		ranks = append(ranks, numberedMembers(group)...)
	}
	return rankset.Sorted(ranks)
}

// hasUnreadMember reports whether a communicator reaches a world that was not read or cannot be told.
func (j *job) hasUnreadMember(comm *snapshot.Communicator) bool {
	for _, group := range j.groupsOf(comm) {
		for _, run := range group.Runs {
			if !run.World.IsNumber() {
				return true
			}
		}
	}
	return false
}
