package libompd

import (
	"cmp"

	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// Region is the handle of a parallel region, or of an initial one.
type Region struct {
	space *AddressSpace
	// primary is the LWP of thread 0, which has at most one region open at each level.
	primary int
	level   int
	// team and function tell the region from most that the thread opens later. Each is 0 if it is not known.
	team     target.Address
	function target.Address
}

// regionOf gives the handle for an id, which may be 0.
func (a *AddressSpace) regionOf(now *look, id ompd.RegionID) (Region, error) {
	region := now.Region(id)
	if region == nil {
		return Region{}, now.absent(ErrUnavailable)
	}
	handle := a.handleOfRegion(region)
	if handle.primary == 0 {
		return Region{}, now.absent(ErrUnavailable)
	}
	return handle, nil
}

func (a *AddressSpace) handleOfRegion(region *ompd.Region) Region {
	return Region{
		space:    a,
		primary:  region.Members[0].OSThread,
		level:    region.Level,
		team:     region.Address,
		function: region.Code.Address,
	}
}

func (r Region) order(other Region) int {
	return cmp.Or(
		cmp.Compare(r.primary, other.primary),
		cmp.Compare(r.level, other.level),
		compareIfKnown(r.team, other.team),
		compareIfKnown(r.function, other.function),
	)
}

// compareIfKnown takes 0, which means unknown, as equal to any address. A region's function comes from the stacks, so
// it can be known at one stop and unknown at the next.
func compareIfKnown(a, b target.Address) int {
	if a == 0 || b == 0 {
		return 0
	}
	return cmp.Compare(a, b)
}

// Compare orders two regions of one address space.
func (r Region) Compare(other Region) (int, error) {
	return r.order(other), checkComparable(r.space, other.space)
}

func (r Region) find() (*look, *ompd.Region, error) {
	now, err := r.space.present()
	if err != nil {
		return nil, nil, err
	}
	for _, region := range now.Regions {
		if r.order(r.space.handleOfRegion(region)) == 0 {
			return now, region, nil
		}
	}
	return nil, nil, now.absent(ErrStaleHandle)
}

// Enclosing gives [ErrUnavailable] for an initial region.
func (r Region) Enclosing() (Region, error) {
	now, region, err := r.find()
	if err != nil {
		return Region{}, err
	}
	if region.Level == 0 {
		return Region{}, ErrUnavailable
	}
	return r.space.regionOf(now, region.Parent)
}

func (r Region) member(number int) (*look, ompd.Member, error) {
	now, region, err := r.find()
	if err != nil {
		return nil, ompd.Member{}, err
	}
	if number < 0 || number >= len(region.Members) {
		return nil, ompd.Member{}, ErrBadInput
	}
	return now, region.Members[number], nil
}

// Thread gives a member of the team, or [ErrUnavailable] if that has not started yet.
func (r Region) Thread(number int) (Thread, error) {
	now, member, err := r.member(number)
	if err != nil {
		return Thread{}, err
	}
	return r.space.threadIn(now, LWP, uint64(member.OSThread))
}

// Task gives a member's implicit task.
func (r Region) Task(number int) (Task, error) {
	now, member, err := r.member(number)
	if err != nil {
		return Task{}, err
	}
	return r.space.taskOf(now, member.Task)
}

// toolData gives the region's ompt_data_t.
func (r Region) toolData() (uint64, error) {
	_, region, err := r.find()
	if err != nil {
		return 0, err
	}
	if region.Tool == nil {
		return 0, ErrUnavailable
	}
	return region.Tool.Data, nil
}
