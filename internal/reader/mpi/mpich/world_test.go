package mpich

import (
	"errors"
	"testing"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
)

func TestEverySpellingOfASettingThatDividesTheNodeMakesOFIsQueuesPartial(t *testing.T) {
	for setting, want := range map[string]error{
		"MPICH_NOLOCAL=1":              mpi.ErrPartial,
		"MPIR_PARAM_NO_LOCAL=1":        mpi.ErrPartial,
		"MVP_NUM_CLIQUES=2":            mpi.ErrPartial,
		"MPIR_CVAR_ODD_EVEN_CLIQUES=1": mpi.ErrPartial,
		"MPICH_ASYNC_PROGRESS=1":       nil,
	} {
		p := newFake(t, ch4Build)
		p.settings = []string{setting}
		if _, err := p.worldReceives(); !errors.Is(err, want) {
			t.Errorf("with %s, the error is %v", setting, err)
		}
	}
}

func TestAProcessThatCommunicatesWithoutAWorldIsNotCompleteOrFinalized(t *testing.T) {
	for call, want := range map[string]struct {
		phase mpi.Phase
		err   error
	}{
		"PMPI_Recv": {phase: mpi.Running, err: mpi.ErrUnsupported},
		"main":      {phase: mpi.Finalized},
	} {
		p := newFake(t, ch4Build)
		p.put(p.world, p.Object.References.Entry, 0)
		r := p.open()
		r.Traces = func() ([]stack.Trace, error) { return []stack.Trace{{Frames: []stack.Frame{{Symbol: call}}}}, nil }
		_, err := reader.Collect(r.Communicators())
		if !errors.Is(err, want.err) || r.phase() != want.phase {
			t.Errorf("in %s, the phase is %s and the error %v", call, r.phase(), err)
		}
	}
}

func TestAScheduleThatCannotBeReadIsListedAndCanStillAct(t *testing.T) {
	eachDevice(t, func(t *testing.T, p *fake) {
		req := p.postReceive(2, 11)
		p.put(req, p.Request.Kind.Entry, p.CollectiveKind.Value)
		list, err := reader.Collect(p.open().Collectives(mpi.Communicator{Address: p.world}))
		if err != nil || len(list) != 1 || list[0].Awaits.Remote != 1 || len(list[0].Awaits.Peers) != fakeJobSize {
			t.Errorf("got %+v, %v", list, err)
		}
	})
}
