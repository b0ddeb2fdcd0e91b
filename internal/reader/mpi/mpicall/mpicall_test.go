package mpicall

import (
	"errors"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// bareTarget has some symbols, and no memory.
type bareTarget []string

func (bareTarget) ReadMemory([]byte, target.Address) error { return target.ErrUnreadable }

func (bareTarget) Arch() target.Arch { return target.AMD64 }

func (b bareTarget) LookupSymbol(name string) (target.Address, bool) {
	return 0x1000, slices.Contains(b, name)
}

func newImage(t *testing.T) *image.Image {
	t.Helper()
	img, err := image.New(bareTarget{"PMPI_Recv", "PMPI_Finalize"}, &image.Files{})
	if err != nil {
		t.Fatal(err)
	}
	return img
}

// signalFrame stands for the kernel's frame below a signal handler.
const signalFrame = "<signal>"

// traceOf takes the functions of a stack, innermost first.
func traceOf(symbols ...string) stack.Trace {
	trace := stack.Trace{Thread: target.Thread{Registers: &target.Registers{}}}
	for _, symbol := range symbols {
		trace.Frames = append(trace.Frames, stack.Frame{Symbol: symbol, Signal: symbol == signalFrame})
	}
	return trace
}

func tracesOf(traces ...stack.Trace) func() ([]stack.Trace, error) {
	return func() ([]stack.Trace, error) { return traces, nil }
}

func TestACallIsFoundByItsFrames(t *testing.T) {
	cases := map[string]struct {
		stack        []string
		outer, inner string
	}{
		"C":               {stack: []string{"poll", "PMPI_Recv", "main"}, outer: "MPI_Recv", inner: "MPI_Recv"},
		"Fortran":         {stack: []string{"poll", "mpi_recv_", "MAIN__"}, outer: "MPI_Recv", inner: "MPI_Recv"},
		"erased callback": {stack: []string{"PMPI_Recv", "PMPI_Comm_free"}, outer: "MPI_Comm_free", inner: "MPI_Recv"},
		"call within I/O": {
			stack: []string{"PMPI_Bcast", "PMPI_File_open"}, outer: "MPI_File_open", inner: "MPI_File_open",
		},
		"signal handler": {stack: []string{"handler", signalFrame, "PMPI_Recv"}, outer: "MPI_Recv"},
		"call in a handler": {
			stack: []string{"PMPI_Ssend", signalFrame, "PMPI_Recv"}, outer: "MPI_Recv", inner: "MPI_Ssend",
		},
		"query":            {stack: []string{"PMPI_Wtime", "main"}},
		"user's mpi_ name": {stack: []string{"mpi_exchange_", "MAIN__"}},
	}
	for name, test := range cases {
		call, inMPI := Find(newImage(t), traceOf(test.stack...))
		if inMPI != (test.outer != "") || call.Name != test.outer || call.Inner != test.inner {
			t.Errorf("%s: in MPI %v, outer %q, inner %q", name, inMPI, call.Name, call.Inner)
		}
	}
}

func TestATailCallIsChosenOnlyIfItIsUnambiguous(t *testing.T) {
	const recv, send, other = "MPI_Recv", "MPI_Send", ""
	cases := []struct {
		fromFrames string
		jumps      []string
		name       string
	}{
		{jumps: []string{recv}, name: recv},
		{jumps: []string{recv, recv}, name: recv},
		{jumps: []string{recv, send}},
		{jumps: []string{recv, other}},
		{jumps: []string{other}},
		{fromFrames: send, jumps: []string{recv, send}, name: send},
	}
	for i, test := range cases {
		call := Call{Name: test.fromFrames}
		call.chooseTailCall(test.jumps)
		if call.Name != test.name {
			t.Errorf("case %d gave %q", i, call.Name)
		}
	}
}

func TestOnlyACallThatCanBlockIsJudged(t *testing.T) {
	traces := tracesOf(traceOf("PMPI_Test"), traceOf("handler", signalFrame, "PMPI_Recv"), traceOf("PMPI_Recv"))
	set := Read(newImage(t), traces, func(call *mpi.Call, _ Call, _ stack.Trace) { call.State = mpi.CallWaiting })
	var states []mpi.CallState
	for _, call := range set.List {
		states = append(states, call.State)
	}
	if !slices.Equal(states, []mpi.CallState{mpi.CallPolling, mpi.CallInCallback, mpi.CallWaiting}) || !set.Certain {
		t.Errorf("states %v, certain %v", states, set.Certain)
	}
}

func TestAnUnknownWaitOrAShortStackLeavesDoubt(t *testing.T) {
	short := traceOf("compute")
	short.Err = errors.New("no unwind information")
	for _, trace := range []stack.Trace{traceOf("PMPI_Recv"), short} {
		if Read(newImage(t), tracesOf(trace), nil).Certain {
			t.Errorf("%s left no doubt", trace.Frames[0].Symbol)
		}
	}
}

func TestAHandlerInsideFinalizeCanStillCommunicate(t *testing.T) {
	if phase := PhaseOf(newImage(t), tracesOf(traceOf("PMPI_Finalize"))); phase != mpi.Finalizing {
		t.Errorf("MPI_Finalize gave %q", phase)
	}
	if phase := PhaseOf(newImage(t), tracesOf(traceOf("handler", signalFrame, "PMPI_Finalize"))); phase != "" {
		t.Errorf("its handler gave %q", phase)
	}
}
