package inspect

import (
	"bytes"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/runtimes"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// readLibrary reads MPI, and each thread's call of it. The only error of the calls is that of the stacks, which is
// reported already.
func (s *sample) readLibrary() {
	library := s.readers.mpi
	s.onlyStacks = s.wantsOnlyStacks
	if library == nil {
		return
	}
	if info, isEnough := s.identifyLibrary(library); isEnough {
		s.result.MPI = &snapshot.MPI{
			Info:    info,
			Outcome: snapshot.Outcome{State: snapshot.NotReadable, Reason: notAsked},
		}
		s.calls = mpicall.Read(s.image, s.traces, nil).List
		return
	}
	s.onlyStacks = false
	s.result.MPI = s.readMPI(library)
	s.calls, _ = reader.Collect(library.Calls())
	if s.result.MPI.Info.Phase == mpi.Running {
		s.lastInfo = new(s.result.MPI.Info)
	}
}

const notAsked = "only the stacks were asked for"

// identifyLibrary gives false if the library must be read.
func (s *sample) identifyLibrary(library reader.MPI) (info mpi.Info, isEnough bool) {
	identifier, canIdentify := library.(reader.Identifier)
	switch {
	case !s.onlyStacks:
		return mpi.Info{}, false
	case s.lastInfo != nil:
		return *s.lastInfo, true
	case canIdentify && s.known.HasRank:
		return identifier.Identify()
	default:
		return mpi.Info{}, false
	}
}

// readMPI copies all that a library shows into a snapshot's terms.
func (s *sample) readMPI(library mpi.Library) *snapshot.MPI {
	communicators, err := reader.Collect(library.Communicators())
	state := &snapshot.MPI{Info: library.Info(), Outcome: s.noteOutcome(len(communicators), err)}
	groups := groupIndexes{builder: s.builder, known: map[*mpi.Group]int{}}
	for _, comm := range communicators {
		channels, channelsErr := reader.Collect(library.Channels(comm))
		collectives, err := reader.Collect(library.Collectives(comm))
		// The list of collectives has no outcome of its own.
		if err != nil && state.State == snapshot.Complete {
			state.Outcome = s.noteOutcome(len(communicators), err)
		}
		state.Communicators = append(state.Communicators, snapshot.Communicator{
			ID:          comm.ID,
			Name:        comm.Name,
			Rank:        comm.Rank,
			Local:       groups.indexOf(comm.Local),
			Remote:      groups.indexOf(comm.Remote),
			Posted:      comm.Posted,
			Offloaded:   comm.Offloaded,
			Sends:       s.readQueue(library.Sends(comm)),
			Receives:    s.readQueue(library.Receives(comm)),
			Unexpected:  s.readQueue(library.Unexpected(comm)),
			Channels:    channels,
			Counted:     channelsErr == nil,
			Collectives: collectives,
			Window:      library.Window(comm),
		})
	}
	return state
}

func (s *sample) readQueue(operations iter.Seq2[mpi.Operation, error]) snapshot.Queue {
	items, err := reader.Collect(operations)
	outcome := s.noteOutcome(len(items), err)
	return snapshot.Queue{Outcome: &outcome, Items: items}
}

// groupIndexes saves the builder from comparing a group again for each communicator that shares it.
type groupIndexes struct {
	builder *snapshot.Builder
	known   map[*mpi.Group]int
}

func (g groupIndexes) indexOf(group *mpi.Group) int {
	index, known := g.known[group]
	if !known {
		index = g.builder.Group(group)
		g.known[group] = index
	}
	return index
}

// unreadableMPI stands for a library that is there, but in which not even
// a call can be recognised. It gives nil if there is none.
func unreadableMPI(img *image.Image) *snapshot.MPI {
	for _, module := range img.Modules() {
		if outcome, found := hiddenMPIIn(module); found {
			return &snapshot.MPI{Info: mpi.Info{Rank: mpi.Unknown, Size: mpi.Unknown}, Outcome: outcome}
		}
	}
	return nil
}

func hiddenMPIIn(module *image.Module) (outcome snapshot.Outcome, found bool) {
	switch {
	case runtimes.IsNamedLikeMPI(module.Name()):
		if _, err := module.File(); err != nil {
			return snapshot.Outcome{State: snapshot.NotReadable, Reason: cannotBeUsed(module.Name(), err)}, true
		}
	case module.IsExecutable() && isStrippedAndHasText(module, runtimes.TextsOfMPI()):
		const reason = "its MPI library is linked into a stripped program. " +
			"Put the separate debug file beside that, or use --exe on a core"
		return snapshot.Outcome{State: snapshot.Unsupported, Reason: reason}, true
	}
	return snapshot.Outcome{}, false
}

func isStrippedAndHasText(module *image.Module, texts []string) bool {
	file, err := module.File()
	if err != nil || !file.Stripped() {
		return false
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		return bytes.Contains(file.ReadOnlyData(), []byte(text))
	})
}
