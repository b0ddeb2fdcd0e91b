package libomp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// With the pattern "dist", one object serves all the barriers of a team, and the threads' own counters stand still.
// It has a set of marks for each of three rounds, which take turns. A member clears its mark as it arrives, after it
// has set that of the next round, and it goes on to the next round as it leaves.

const distributedRounds = 3

// round is the use of a distributed barrier that one thread is in, or will be in next.
type round struct {
	number uint64
	// slot is the barrier's member that points to the marks.
	slot  target.Address
	marks target.Address
	// absent lists the members whose marks are set.
	absent []int
}

// confirmDistributed sets whether a thread at a barrier is held, if its team has such a barrier.
//
// Evidence: another member's mark is set in the thread's own round, and the thread has cleared its own, or reads the
// marks. The leader of a group does that before it clears its own. One that has yet to leave the last round sees none.
func (s *sample) confirmDistributed(t *thread, segment *openmp.Segment) {
	current, ok := s.roundOf(t)
	if !ok {
		return
	}
	t.Progress += current.number
	lacksAnother := slices.ContainsFunc(current.absent, func(number int) bool { return number != t.Number })
	if lacksAnother && (current.hasCounted(t) || s.readsMarks(t, segment, current)) {
		t.Held = true
	}
}

func (r round) hasCounted(t *thread) bool { return !slices.Contains(r.absent, t.Number) }

func (s *sample) roundOf(t *thread) (round, bool) {
	f := s.Fields
	region := s.Region(t.Region)
	barrier := s.At(s.distributedBarrierOf(region))
	if barrier.Address() == 0 {
		return round{}, false
	}
	number := s.roundNumber(barrier, t.Number)
	sets := barrier.Inner(f.Distributed.Marks)
	marks := sets.Element(int(number % distributedRounds))
	current := round{number: number, slot: sets.Address().Add(int64(number) * pointerSize), marks: marks.Address()}
	for member := range region.Members {
		if marks.Moved(current.marks.Add(int64(member)*f.Mark.Whole.Size)).Uint32(f.Mark.Absent) != 0 {
			current.absent = append(current.absent, member)
		}
	}
	return current, number < distributedRounds && barrier.Err() == nil
}

func (s *sample) roundNumber(barrier layout.Cursor, member int) uint64 {
	f := s.Fields
	entry := barrier.Pointer(f.Distributed.Rounds).Add(int64(member) * f.Round.Whole.Size)
	return barrier.Moved(entry).Uint64(f.Round.Number)
}

func (s *sample) readsMarks(t *thread, segment *openmp.Segment, current round) bool {
	end := current.marks.Add(int64(len(s.Region(t.Region).Members)) * s.Fields.Mark.Whole.Size)
	return s.goesOnToUse(segment, func(at target.Address) bool {
		return at == current.slot || current.marks <= at && at < end
	})
}

// distributedBarrierOf gives 0 for a team without one. Its place moves with each release, so it is known by its shape.
func (s *sample) distributedBarrierOf(region *ompd.Region) target.Address {
	// It is among the team's last members, which follow some padding.
	const padding, reach = 1024, 4 * cacheLine
	found, searched := s.distributed[region.ID]
	if searched || len(region.Members) == 1 || !s.Fields.Distributed.Marks.Present {
		return found
	}
	tail := region.Address.Add(resolve.Align(s.Fields.Team.ActiveLevel.Offset, cacheLine) + padding)
	for offset := int64(0); offset < reach && found == 0; offset += pointerSize {
		pointer, _ := s.Word(tail.Add(offset))
		if s.isDistributedBarrier(target.Address(pointer), len(region.Members)) {
			found = target.Address(pointer)
		}
	}
	s.distributed[region.ID] = found
	return found
}

func (s *sample) isDistributedBarrier(address target.Address, size int) bool {
	f := s.Fields
	barrier := s.At(address)
	if address == 0 || address%cacheLine != 0 || barrier.Uint64(f.Distributed.Size) != uint64(size) {
		return false
	}
	for member := range size {
		if s.roundNumber(barrier, member) >= distributedRounds {
			return false
		}
	}
	for set := range distributedRounds {
		if barrier.Inner(f.Distributed.Marks).Element(set).Uint32(f.Mark.Absent) > 1 {
			return false
		}
	}
	return barrier.Err() == nil
}
