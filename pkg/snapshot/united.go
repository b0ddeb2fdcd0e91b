package snapshot

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// United returns a job of several worlds as if it had one. Each world rank in it is a united rank, which no other
// process of the job has, and which [SplitRank] takes apart. Groups and peers reach across the worlds that were read.
// The result is for reading, and cannot be saved or merged. For a job of one world it is s itself.
func (s *Snapshot) United() *Snapshot {
	if s.isUnited() {
		return s
	}
	table := findWorlds(s.Latest(), s.Groups)
	if table == nil {
		return s
	}
	u := newUniter(table, s.Groups)
	united := *s
	united.Passes = slices.Clone(s.Passes)
	for i := range united.Passes {
		united.Passes[i].Processes = u.processes(s.Passes[i].Processes)
	}
	united.Groups = u.builder.groups.items
	united.Watch = uniteWatch(s.Watch, united.Latest())
	return &united
}

// SplitRank gives the number of a united rank's world, and the rank in that world. Any other value is of world 0.
func SplitRank(united mpi.Value) (world int, rank mpi.Value) {
	world, own := rankset.Split(int(united))
	return world, mpi.Value(own)
}

// RankIn gives a united rank as the processes of one world know it: Unknown if it is of another.
func RankIn(world int, united mpi.Value) mpi.Value {
	its, rank := SplitRank(united)
	if its != world && rank.IsNumber() {
		return mpi.Unknown
	}
	return rank
}

func (s *Snapshot) isUnited() bool {
	latest := s.Latest()
	return len(latest) > 0 && rankset.IsUnited(int(latest[len(latest)-1].Rank))
}

// uniter translates what the processes of each world hold.
type uniter struct {
	worlds *worldTable
	groups []mpi.Group
	// builder has the translated groups. The members of a communicator share one there, whatever their worlds.
	builder Builder
	indexes map[groupOfWorld]int
	// copies keeps the passes that shared an MPI state sharing its copy.
	copies map[stateOfWorld]*MPI
}

type groupOfWorld struct {
	world *foundWorld
	index int
}

type stateOfWorld struct {
	world *foundWorld
	state *MPI
}

func newUniter(worlds *worldTable, groups []mpi.Group) *uniter {
	return &uniter{worlds: worlds, groups: groups, indexes: map[groupOfWorld]int{}, copies: map[stateOfWorld]*MPI{}}
}

// rank gives Unknown for a rank that the world lacks. It takes nil for a world that was not read.
func (w *foundWorld) rank(own mpi.Value) mpi.Value {
	switch {
	case !own.IsNumber():
		return own
	case w == nil || own < 0 || own >= mpi.Value(w.Size):
		return mpi.Unknown
	default:
		return mpi.Value(rankset.Unite(w.number, int(own)))
	}
}

func (u *uniter) processes(original []Process) []Process {
	processes := slices.Clone(original)
	for i := range processes {
		p := &processes[i]
		world := u.worlds.of(p)
		p.Rank = world.rank(p.Rank)
		if world != nil && p.Kinship == nil {
			// The names in its groups, which may have been all that showed several worlds, are about to go.
			p.Kinship = &Kinship{World: world.ownName}
		}
		p.Threads = uniteThreads(world, p.Threads)
		p.MPI = u.library(world, p.MPI)
	}
	slices.SortStableFunc(processes, func(a, b Process) int { return compareProcesses(&a, &b) })
	return processes
}

func uniteThreads(world *foundWorld, original []Thread) []Thread {
	threads := slices.Clone(original)
	for i := range threads {
		thread := &threads[i]
		if thread.Call != nil {
			thread.Call = new(*thread.Call)
			thread.Call.Awaits = uniteAwaited(world, thread.Call.Awaits)
		}
		if thread.Poll != nil {
			thread.Poll = unitePoll(world, *thread.Poll)
		}
	}
	return threads
}

func unitePoll(world *foundWorld, poll mpi.Poll) *mpi.Poll {
	poll.Tests = slices.Clone(poll.Tests)
	for i := range poll.Tests {
		if test := &poll.Tests[i]; test.Awaits != nil {
			test.Awaits = new(uniteAwaited(world, *test.Awaits))
		}
	}
	return &poll
}

func uniteAwaited(world *foundWorld, awaited mpi.Awaited) mpi.Awaited {
	awaited.Peers = slices.Clone(awaited.Peers)
	for i, peer := range awaited.Peers {
		awaited.Peers[i] = world.rank(peer)
	}
	return awaited
}

func (u *uniter) library(world *foundWorld, original *MPI) *MPI {
	key := stateOfWorld{world: world, state: original}
	if original == nil || u.copies[key] != nil {
		return u.copies[key]
	}
	copied := original.clone()
	for i := range copied.Communicators {
		u.uniteCommunicator(world, &copied.Communicators[i])
	}
	u.copies[key] = copied
	return copied
}

// uniteCommunicator replaces each list that it changes.
func (u *uniter) uniteCommunicator(world *foundWorld, comm *Communicator) {
	for _, queue := range []*Queue{&comm.Sends, &comm.Receives, &comm.Unexpected} {
		queue.Items = slices.Clone(queue.Items)
		for i := range queue.Items {
			op := &queue.Items[i]
			op.PeerWorld = u.peer(world, comm, op.Envelope)
			if op.Actual != nil {
				op.Actual = new(*op.Actual)
				op.Actual.PeerWorld = u.peer(world, comm, *op.Actual)
			}
		}
	}
	comm.Collectives = slices.Clone(comm.Collectives)
	for i := range comm.Collectives {
		comm.Collectives[i].Awaits = uniteAwaited(world, comm.Collectives[i].Awaits)
	}
	if comm.Window != nil {
		comm.Window = new(*comm.Window)
		comm.Window.Access = u.group(world, comm.Window.Access)
		comm.Window.Exposure = u.group(world, comm.Window.Exposure)
	}
	comm.Local = u.groupIndex(world, comm.Local)
	comm.Remote = u.groupIndex(world, comm.Remote)
}

// peer takes a communicator whose groups have not been translated.
func (u *uniter) peer(world *foundWorld, comm *Communicator, envelope mpi.Envelope) mpi.Value {
	if envelope.PeerWorld != mpi.Unknown {
		return world.rank(envelope.PeerWorld)
	}
	return u.foreignMember(&u.groups[comm.Peers()], envelope.Peer)
}

// foreignMember gives Unknown unless one world that was read has the member's name.
func (u *uniter) foreignMember(group *mpi.Group, local mpi.Value) mpi.Value {
	name, rank := group.ForeignMember(local)
	return u.worlds.byName[name].rank(mpi.Value(rank))
}

func (u *uniter) groupIndex(world *foundWorld, index int) int {
	if index == NoGroup {
		return NoGroup
	}
	key := groupOfWorld{world: world, index: index}
	if _, known := u.indexes[key]; !known {
		u.indexes[key] = u.builder.Group(u.group(world, &u.groups[index]))
	}
	return u.indexes[key]
}

// group keeps the names of the members that were not read, because they tell one communicator from another.
func (u *uniter) group(world *foundWorld, original *mpi.Group) *mpi.Group {
	if original == nil {
		return nil
	}
	united := &mpi.Group{}
	for local, own := range original.Members() {
		name, rank := original.ForeignMember(mpi.Value(local))
		foreign := u.foreignMember(original, mpi.Value(local))
		switch {
		case name == "":
			united.Append(world.rank(own))
		case foreign.IsNumber():
			united.Append(foreign)
		default:
			united.AppendForeign(name, rank)
		}
	}
	return united
}

// uniteWatch takes the united processes of the last pass.
func uniteWatch(watch *Watch, processes []Process) *Watch {
	if watch == nil {
		return nil
	}
	ranks := map[Watched]mpi.Value{}
	for i := range processes {
		p := &processes[i]
		_, own := SplitRank(p.Rank)
		ranks[Watched{Rank: own, Host: p.Host, PID: p.PID}] = p.Rank
	}
	united := *watch
	united.Processes = slices.Clone(watch.Processes)
	for i := range united.Processes {
		p := &united.Processes[i]
		p.Rank = cmp.Or(ranks[Watched{Rank: p.Rank, Host: p.Host, PID: p.PID}], mpi.Unknown)
	}
	slices.SortStableFunc(united.Processes, func(a, b Watched) int { return cmp.Compare(a.Rank, b.Rank) })
	return &united
}

// rankIndex numbers the ranks that [Snapshot.Size] counts.
func (s *Snapshot) rankIndex() rankset.Index {
	if !s.isUnited() {
		return rankset.NewIndex(s.Size())
	}
	var sizes []int
	for _, world := range s.Worlds() {
		sizes = append(sizes, world.Size)
	}
	return rankset.NewIndex(sizes...)
}

// messageEnds names the two ends of messages in one pass, by numbers that differ for all its processes.
type messageEnds struct {
	// uniter is nil for a job of one world.
	uniter *uniter
}

func newMessageEnds(processes []Process, groups []mpi.Group) messageEnds {
	table := findWorlds(processes, groups)
	if table == nil {
		return messageEnds{}
	}
	return messageEnds{uniter: newUniter(table, groups)}
}

func (e messageEnds) own(p *Process) mpi.Value {
	if e.uniter == nil {
		return p.Rank
	}
	return e.uniter.worlds.of(p).rank(p.Rank)
}

func (e messageEnds) peer(p *Process, comm *Communicator, op *mpi.Operation) mpi.Value {
	if e.uniter == nil {
		return op.PeerWorld
	}
	return e.uniter.peer(e.uniter.worlds.of(p), comm, op.Envelope)
}
