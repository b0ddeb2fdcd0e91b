package learn

import (
	"slices"

	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// communicatorSamples has each communicator for which value gives one.
func (l *learner) communicatorSamples(value func(expectedCommunicator) (int64, bool)) samples {
	var list samples
	for _, rank := range l.ranks {
		for _, comm := range rank.expected.communicators {
			if expected, ok := value(comm); ok {
				list = append(list, sample{object: rank.copyObject(comm.handle), value: expected})
			}
		}
	}
	return list
}

func (l *learner) learnCommunicators() {
	names := l.names.Communicator
	takeInt := func(name string, value func(expectedCommunicator) (int64, bool)) {
		l.take(name, intSize, l.communicatorSamples(value).offsets(intSize))
	}
	takeInt(names.Rank.Name, func(comm expectedCommunicator) (int64, bool) {
		return comm.rank, true
	})
	takeInt(names.LocalSize.Name, func(comm expectedCommunicator) (int64, bool) {
		return int64(comm.local.Size()), true
	})
	takeInt(names.RemoteSize.Name, func(comm expectedCommunicator) (int64, bool) {
		return int64(comm.remote.Size()), comm.remote != nil
	})
	takeInt(names.Kind.Name, func(comm expectedCommunicator) (int64, bool) {
		if comm.remote != nil {
			return 1, true
		}
		return 0, true
	})
	// The first two are predefined. The probe has named the third itself.
	first := l.ranks[0]
	named := first.expected.communicators[2]
	l.takeName(names.Name.Name, first.copyObject(named.handle), named.name)
	l.learnContexts()
}

// learnContexts finds the two ids side by side. Their distance is their size.
func (l *learner) learnContexts() {
	// The world's ids are 0, those of MPI_COMM_SELF one step, and all others are larger multiples of that.
	const step, anyLarger = 16, -1
	ids := l.communicatorSamples(func(comm expectedCommunicator) (int64, bool) {
		switch comm.handle {
		case mpich.WorldHandle:
			return 0, true
		case mpich.SelfHandle:
			return step, true
		default:
			return anyLarger, true
		}
	})
	places := ids.offsetsWhere(shortSize, func(found, value, _ int64) bool {
		if value == anyLarger {
			return found > step && found%step == 0
		}
		return found == value
	})
	names := l.names.Communicator
	if len(places) < 2 {
		l.notFound(names.SendContext.Name)
		return
	}
	size := min(places[1]-places[0], intSize)
	l.take(names.SendContext.Name, size, places)
	l.take(names.ReceiveContext.Name, size, places[1:])
}

// memberForm is one way in which a communicator keeps its members.
type memberForm struct {
	// always is the member that every communicator uses, and interOnly the one that an intercommunicator adds.
	always    string
	interOnly string
	size      int64
}

// learnMembers tries each form at each place, until one gives every communicator's members.
func (l *learner) learnMembers() {
	names := l.names.Communicator
	forms := []memberForm{
		{always: names.Map.Name, interOnly: names.LocalMap.Name, size: mpich.RankMapSize},
		{always: names.Table.Name, interOnly: names.LocalTable.Name, size: word},
		// A release that keeps groups beside its maps makes them only when they are asked for,
		// as the probe does. So groups come last.
		{always: names.Group.Name, interOnly: names.RemoteGroup.Name, size: word},
	}
	for _, form := range forms {
		if !l.searchMembers(form.always, form.size, mpich.Intra) {
			continue
		}
		if !l.searchMembers(form.interOnly, form.size, mpich.InterLocal, mpich.InterRemote) {
			l.notFound(form.interOnly)
		}
		return
	}
	l.notFound("the members of a communicator")
}

// searchMembers records the first place for a member at which all groups of some sides are read right.
func (l *learner) searchMembers(name string, size int64, sides ...mpich.Side) bool {
	objectSize := l.Entries[l.names.Communicator.Whole.Name].Size
	for offset := int64(word); offset+size <= objectSize; offset += word {
		l.MeasuredSpan(name, offset, size)
		if !slices.ContainsFunc(sides, l.misreadsGroups) {
			return true
		}
	}
	delete(l.Entries, name)
	return false
}

func (l *learner) misreadsGroups(side mpich.Side) bool {
	known := l.known()
	for _, rank := range l.ranks {
		for _, comm := range rank.expected.communicators {
			expected := comm.group(side)
			if expected == nil {
				continue
			}
			read, err := rank.library.Group(known, rank.objects[comm.handle], side)
			if err != nil || !sameGroup(read, expected) {
				return true
			}
		}
	}
	return false
}

// group gives nil for a side that the communicator does not have.
func (c expectedCommunicator) group(side mpich.Side) *mpi.Group {
	isInter := c.remote != nil
	switch {
	case side == mpich.InterRemote:
		return c.remote
	case isInter == (side == mpich.InterLocal):
		return c.local
	default:
		return nil
	}
}

func sameGroup(a, b *mpi.Group) bool {
	if a == nil || b == nil {
		return a == b
	}
	return slices.Equal(a.Runs, b.Runs)
}
