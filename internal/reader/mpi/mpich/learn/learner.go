package learn

import (
	"bytes"
	"errors"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// learner collects a layout from the jobs of the probe.
type learner struct {
	resolve.Builder
	// names has the fields without their values.
	names *mpich.Fields
	// library and identity are those of the table.
	library  string
	identity string
	// ranks are those of the first job, at its last stage.
	ranks []*probeRank
	// variables has those of the first rank, by stage.
	variables map[string]stageVariables
	// threadLevelPlaces have held the thread level in every job so far.
	threadLevelPlaces offsets
	jobsSeen          int
	// mayUseUCX says that the build has that network module.
	mayUseUCX bool
	gaps      []gap
	arch      target.Arch
	// essentials are the members that were not found, and without which nothing can be read.
	essentials []string
}

func newLearner() *learner {
	return &learner{Builder: mpich.AssumedLayout(), names: mpich.Bind(nil), variables: map[string]stageVariables{}}
}

// known binds what has been learned so far.
func (l *learner) known() *mpich.Fields { return mpich.Bind(l.Entries) }

// study reads a stage of the first job, which uses the library's default transports.
func (l *learner) study(stage string, ranks []*probeRank) error {
	if err := openRanks(ranks); err != nil {
		return err
	}
	first := ranks[0]
	l.variables[stage] = copyVariables(first)
	if stage != lastStage {
		return nil
	}
	file, err := first.library.Module().File()
	if err != nil {
		return err
	}
	l.ranks = ranks
	l.library = first.library.Module().Name()
	l.identity = file.Identity()
	l.arch = first.library.Module().Arch()
	l.MeasuredConstant(l.names.Build.Name, first.library.Fingerprint())
	l.mayUseUCX = first.library.HasUCX()
	l.MeasuredConstant(l.names.Series.Name, first.library.Series())
	l.MeasuredConstant(l.names.Anchor.Name, first.offsetInLibrary(first.library.Anchor()))
	// Each step needs those before it.
	steps := []func(){
		l.learnPools,
		l.learnCommunicators,
		l.learnMembers,
		l.learnDatatypes,
		l.learnRequests,
		l.learnDevice,
		l.learnActivity,
	}
	for _, step := range steps {
		step()
		if len(l.essentials) > 0 {
			return errNoLayout(errors.New(cannotBeFound(l.essentials)))
		}
	}
	l.dropUnusable()
	l.learnThreadLevel(first)
	return nil
}

// leftUCXUnused reports whether the build has UCX, and the first job went another way: through shared memory or OFI.
func (l *learner) leftUCXUnused() bool {
	known := l.known()
	return l.mayUseUCX && (known.CH4.Type.Present || known.DeviceIsUnknown.Present || !known.UCXTagBits.Present)
}

func (l *learner) table() layout.Table {
	table := layout.Table{
		Runtime:  mpich.Name,
		Library:  l.library,
		Identity: l.identity,
		Arch:     l.arch,
		Entries:  l.Entries,
	}
	return table.WithSource(layout.Learned)
}

// take records the first of the places that a member may have, and returns it.
func (l *learner) take(name string, size int64, places offsets) int64 {
	if len(places) == 0 {
		l.notFound(name)
		return 0
	}
	l.MeasuredSpan(name, places[0], size)
	return places[0]
}

// takeName records where an object has its name.
func (l *learner) takeName(member string, object []byte, name string) {
	// The array is at least this long. The size serves only to keep members from overlapping.
	const size = 64
	offset := bytes.Index(object, []byte(name+"\x00"))
	if offset <= 0 {
		l.notFound(member)
		return
	}
	l.MeasuredSpan(member, int64(offset), size)
}
