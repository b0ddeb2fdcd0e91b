package learn

import (
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/pkg/target"
)

// probeRank is one rank of the probe, stopped at a stage.
type probeRank struct {
	process reader.Process
	// lines are what it has printed.
	lines []string

	// library and expected are set by open.
	library  mpich.Unlearned
	expected transcript
	// objects is set once the pools are learned.
	objects map[mpich.Handle]target.Address
}

func openRanks(ranks []*probeRank) error {
	for _, rank := range ranks {
		if err := rank.open(); err != nil {
			return err
		}
	}
	return nil
}

func (p *probeRank) open() (err error) {
	p.library, err = mpich.OpenUnlearned(p.process)
	if err != nil {
		return err
	}
	p.expected, err = parseTranscript(p.lines)
	return err
}

// copyMemory gives zeros for memory that cannot be read. They fit none of the probe's distinctive values.
func (p *probeRank) copyMemory(address target.Address, size int64) []byte {
	content := make([]byte, size)
	_ = p.process.ReadMemory(content, address)
	return content
}

func (p *probeRank) copyObject(handle mpich.Handle) []byte {
	return p.copyMemory(p.objects[handle], p.library.ObjectSize(handle.Kind()))
}

// addressOf gives an object's address as the value of a sample.
func (p *probeRank) addressOf(handle mpich.Handle) int64 { return int64(p.objects[handle]) }

// requests lists the handles of all that are in use, the library's own too.
func (p *probeRank) requests() []mpich.Handle {
	handles := slices.Sorted(maps.Keys(p.objects))
	return slices.DeleteFunc(handles, func(handle mpich.Handle) bool { return handle.Kind() != mpich.RequestKind })
}

// offsetInLibrary is the same in every process that has loaded the library.
func (p *probeRank) offsetInLibrary(address target.Address) int64 {
	return int64(address - p.library.Module().Start)
}
