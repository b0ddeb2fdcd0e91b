package openmp

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// The calls around a region that clang's code runs itself.
const (
	beginSerialized = "__kmpc_serialized_parallel"
	endSerialized   = "__kmpc_end_serialized_parallel"
)

// markSerialized keeps, as marks, the source locations of the regions that a function is running itself.
func markSerialized(call *dataflow.Call) {
	switch call.Callee.Name {
	case beginSerialized:
		location, _ := call.StaticArgument(firstArgument)
		addMark(call, location|serializedMark)
	case endSerialized:
		for i, mark := range slices.Backward(call.Marks) {
			if !isLockMark(mark) {
				call.Marks = slices.Delete(call.Marks, i, i+1)
				return
			}
		}
	}
}

// forkSite is a frame that has opened a region, with what it tells of the region's code.
type forkSite struct {
	frame int
	code  ompd.Code
}

// LocateRegions finds, in a thread's stack, where it opened its regions and with which functions.
func (s *Stacks) LocateRegions(state *State, thread *ompd.Thread, frames []stack.Frame, segments []Segment) {
	// opened are the regions in which the thread is number 0, from the innermost.
	var opened []*ompd.Region
	region := state.Region(thread.Region)
	number := thread.Number
	for number == 0 && region.Level > 0 {
		opened = append(opened, region)
		number = region.ParentNumber
		region = state.Region(region.Parent)
	}
	if number != 0 {
		s.nameWorkerRegion(region, segments)
	}
	sites := s.forkSites(segments, state.Task(thread.Task).Explicit)
	if len(sites) < len(opened) && s.Source != nil {
		sites = append(sites, s.serializedSites(frames)...)
		slices.SortStableFunc(sites, func(a, b forkSite) int { return cmp.Compare(a.frame, b.frame) })
	}
	matchSites(opened, sites, frames)
}

// nameWorkerRegion takes a region's function, if that is not known, from the base of a worker's stack.
func (s *Stacks) nameWorkerRegion(region *ompd.Region, segments []Segment) {
	for i := range segments {
		segment := &segments[i]
		// With more frames, it could be running a task from the final barrier.
		callsBody := segment.Construct == WorkerBase && segment.Inner == segment.Outer
		if callsBody && region.Code.Address == 0 {
			region.Code.Address = s.calledBody(segment)
		}
	}
}

func (s *Stacks) forkSites(segments []Segment, inExplicitTask bool) []forkSite {
	var sites []forkSite
	for i := range segments {
		segment := &segments[i]
		caller := segment.Outer + 1
		if segment.Construct != Fork || caller == len(segment.Frames) {
			continue
		}
		function := s.Argument(segment)
		if function == 0 && !inExplicitTask {
			function = s.calledBody(segment)
		}
		sites = append(sites, forkSite{frame: caller, code: ompd.Code{Address: function}})
	}
	return sites
}

func (s *Stacks) serializedSites(frames []stack.Frame) []forkSite {
	var sites []forkSite
	for i := range frames {
		if !s.mayCall(&frames[i], beginSerialized) {
			continue
		}
		for _, mark := range slices.Backward(s.analysis.Marks(&frames[i])) {
			if !isLockMark(mark) {
				location := target.Address(mark &^ serializedMark)
				sites = append(sites, forkSite{frame: i, code: s.Source(location)})
			}
		}
	}
	return sites
}

// matchSites pairs regions with sites: in order if there are as many of each, else by their functions.
func matchSites(opened []*ompd.Region, sites []forkSite, frames []stack.Frame) {
	oneForEach := len(sites) == len(opened)
	for _, site := range sites {
		i := slices.IndexFunc(opened, func(region *ompd.Region) bool {
			return oneForEach || site.code.Address != 0 && region.Code.Address == site.code.Address
		})
		if i < 0 {
			continue
		}
		region := opened[i]
		region.Frame = frames[site.frame].SP
		if region.Code.Address == 0 {
			region.Code = site.code
		}
		opened = opened[i+1:]
	}
}

// calledBody gives the application's function that a segment has called, or 0.
func (s *Stacks) calledBody(segment *Segment) target.Address {
	callee, _ := callsite.Callee(s.image, &segment.Frames[segment.Inner])
	if segment.Current || s.ownsFunction(callee.Module, callee.Name) {
		return 0
	}
	return callee.Address
}
