package inspect

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// describeOpenMP copies a reader's state, and names the code in it. It leaves the outcome to its caller.
func (p *Process) describeOpenMP(state *openmp.State) *snapshot.OpenMP {
	described := &snapshot.OpenMP{
		Info:        state.Info,
		Threads:     copiesOf(state.Threads),
		Regions:     copiesOf(state.Regions),
		Tasks:       copiesOf(state.Tasks),
		Locks:       copiesOf(state.Locks),
		Settings:    state.Settings,
		Environment: state.Environment,
		Defaults:    state.Defaults,
	}
	for i := range described.Regions {
		p.nameCode(&described.Regions[i].Code)
	}
	for i := range described.Tasks {
		p.nameCode(&described.Tasks[i].Code)
	}
	return described
}

func copiesOf[T any](pointers []*T) []T {
	copies := make([]T, len(pointers))
	for i, pointer := range pointers {
		copies[i] = *pointer
	}
	return copies
}

// nameCode prefers the line that the compiler gave the runtime, which is that of the directive.
func (p *Process) nameCode(code *ompd.Code) {
	if code.Address == 0 {
		return
	}
	declaration := p.inspector.namer.declaration(p.image.ModuleAt(code.Address), code.Address)
	code.Function = cmp.Or(declaration.Function, code.Function)
	if code.File == "" {
		code.File = declaration.File
		code.Line = declaration.Line
	}
}

// addOpenMP also links each worker to the frame that opened its region. The threads must have been added.
func (s *sample) addOpenMP() {
	if s.openMP == nil {
		return
	}
	state := s.describeOpenMP(s.openMP)
	state.Outcome = s.openMPOutcome
	s.result.OpenMP = state

	openers := map[ompd.RegionID]*snapshot.Opener{}
	for i := range s.result.Threads {
		thread := &s.result.Threads[i]
		region := regionJoinedBy(state, thread.ID)
		if region == nil {
			continue
		}
		if _, known := openers[region.ID]; !known {
			openers[region.ID] = s.openerOf(region)
		}
		thread.Opener = openers[region.ID]
	}
}

// regionJoinedBy gives the innermost of a thread's regions that another thread has opened, or nil.
func regionJoinedBy(state *snapshot.OpenMP, osThread int) *ompd.Region {
	thread := state.Thread(osThread)
	if thread == nil {
		return nil
	}
	region := state.Region(thread.Region)
	number := thread.Number
	// Thread 0 of a team is the one that has opened its region.
	for region != nil && number == 0 {
		number = region.ParentNumber
		region = state.Region(region.Parent)
	}
	return region
}

// openerOf gives nil if the frame that opened the region is not known.
func (s *sample) openerOf(region *ompd.Region) *snapshot.Opener {
	trace := s.traceOf(region.Members[0].OSThread)
	if trace == nil || region.Frame == 0 {
		return nil
	}
	for i, frame := range slices.Backward(trace.Frames) {
		if frame.SP == region.Frame {
			return &snapshot.Opener{Thread: trace.Thread.ID, Frames: s.inspector.namer.sourceFrames(trace.Frames[i:])}
		}
	}
	return nil
}
