package omp

import (
	"errors"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// busy is a runtime that has opened some regions.
type busy struct {
	unsupported
	regions int
}

func (b busy) Read() *openmp.State {
	state := &openmp.State{Info: ompd.Info{Implementation: b.name, Started: b.regions > 0}}
	for range b.regions {
		state.AddRegion(ompd.Region{})
	}
	return state
}

func withRegions(name string, regions int) reader.OpenMP {
	return busy{unsupported: unsupported{name: name}, regions: regions}
}

func TestARuntimeThatHasNotStartedIsPassedOver(t *testing.T) {
	state := ReadBusiest([]reader.OpenMP{withRegions("unused", 0), withRegions("used", 2)})
	if state.Info.Implementation != "used" || state.Err != nil {
		t.Errorf("read %s, with the error %v", state.Info.Implementation, state.Err)
	}
}

func TestASecondRuntimeAtWorkMakesTheAnswerIncomplete(t *testing.T) {
	state := ReadBusiest([]reader.OpenMP{withRegions("lesser", 1), withRegions("greater", 2)})
	if state.Info.Implementation != "greater" {
		t.Errorf("read %s", state.Info.Implementation)
	}
	if !errors.Is(state.Err, ompd.ErrUnsupported) || !strings.Contains(state.Err.Error(), "lesser") {
		t.Errorf("the error %v does not name the other runtime", state.Err)
	}
}
