package trace

import (
	"fmt"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// fixture is a Pairer with a node that holds two ranks. It logs the spans and the problems in their order.
type fixture struct {
	pairer                 *Pairer
	root, node, a, b       *Container
	state, variable, arrow *Type
	log                    []string
}

func newFixture() *fixture {
	f := &fixture{root: NewRoot()}
	nodeType := &Type{Kind: DefineContainerType, Name: "node", Parent: f.root.Type}
	rankType := &Type{Kind: DefineContainerType, Name: "rank", Parent: nodeType}
	f.state = &Type{Kind: DefineStateType, Name: "call", Parent: rankType}
	f.variable = &Type{Kind: DefineVariableType, Name: "load", Parent: rankType}
	f.arrow = &Type{Kind: DefineLinkType, Name: "message", Parent: f.root.Type, From: rankType, To: rankType}
	f.pairer = NewPairer(f.logSpan, f.logProblem)
	f.node = f.create("node", nodeType, f.root)
	f.a = f.create("a", rankType, f.node)
	f.b = f.create("b", rankType, f.node)
	return f
}

func (f *fixture) logSpan(s *Span) {
	row := s.String()
	if s.Type == f.variable {
		row += fmt.Sprintf(" is %v", s.Number)
	}
	if s.Depth > 0 {
		row += fmt.Sprintf(", %d deep", s.Depth)
	}
	if s.Unpaired {
		row += " (unpaired)"
	}
	f.log = append(f.log, row)
}

func (f *fixture) logProblem(p Problem) {
	f.log = append(f.log, fmt.Sprintf("%s: %v", p.Severity, p))
}

func (f *fixture) create(name string, containerType *Type, parent *Container) *Container {
	container := &Container{Name: name, Type: containerType, Parent: parent}
	f.pairer.Add(&Event{Kind: CreateContainer, Type: containerType, Container: container})
	return container
}

func (f *fixture) destroy(time float64, container *Container) {
	f.pairer.Add(&Event{Kind: DestroyContainer, Time: time, Type: container.Type, Container: container})
}

func (f *fixture) changeState(kind Kind, time float64, rank *Container, value string) bool {
	return f.pairer.Add(&Event{Kind: kind, Time: time, Type: f.state, Container: rank, Value: value})
}

func (f *fixture) changeVariable(kind Kind, time, number float64) {
	f.pairer.Add(&Event{Kind: kind, Time: time, Type: f.variable, Container: f.a, Number: number})
}

func (f *fixture) addHalf(kind Kind, time float64, peer *Container, key string) {
	f.pairer.Add(&Event{Kind: kind, Time: time, Type: f.arrow, Container: f.root, Peer: peer, Key: key, Value: "m"})
}

func (f *fixture) expect(t *testing.T, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, f.log); diff != "" {
		t.Errorf("spans and problems (-want +got):\n%s", diff)
	}
}

func TestStatesEndInnermostFirst(t *testing.T) {
	f := newFixture()
	f.changeState(PushState, 1, f.a, "outer")
	f.changeState(PushState, 2, f.a, "inner")
	f.changeState(PushState, 2, f.b, "other")
	f.changeState(PopState, 3, f.a, "")
	f.changeState(PopState, 4, f.a, "")
	f.expect(t, "inner in a from 2 to 3, 1 deep", "outer in a from 1 to 4")
}

func TestSetStateEndsEveryLevel(t *testing.T) {
	f := newFixture()
	f.changeState(PushState, 1, f.a, "outer")
	f.changeState(PushState, 2, f.a, "inner")
	f.changeState(SetState, 3, f.a, "next")
	f.changeState(ResetState, 5, f.a, "")
	f.expect(t, "inner in a from 2 to 3, 1 deep", "outer in a from 1 to 3", "next in a from 3 to 5")
}

func TestAnEndWithoutAStartHasNoEffect(t *testing.T) {
	f := newFixture()
	if f.changeState(PopState, 7, f.a, "") {
		t.Error("Add reports an effect")
	}
	if end := f.pairer.End(); end != 0 {
		t.Errorf("the trace ends at %v, want 0", end)
	}
	f.expect(t, `unpaired: a state of "call" ends at 7 in "a", and has no start`)
}

func TestTimeGoesBackOnlyBetweenTracks(t *testing.T) {
	f := newFixture()
	f.changeState(PushState, 5, f.a, "x")
	f.changeState(PushState, 1, f.b, "y")
	f.changeState(PopState, 2, f.b, "")
	f.changeState(PopState, 3, f.a, "")
	f.expect(t,
		"y in b from 1 to 2",
		`invalid: time goes back from 5 to 3 in "a", and is taken as 5`,
		"x in a from 5 to 5",
	)
}

func TestAVariableGivesASpanForEachValueThatItHeld(t *testing.T) {
	f := newFixture()
	f.changeVariable(SetVariable, 1, 99)
	f.changeVariable(SetVariable, 1, 10)
	f.changeVariable(AddVariable, 2, 5)
	f.changeVariable(SubVariable, 3, 7)
	f.changeVariable(SetVariable, 4, 0)
	f.expect(t, "load in a from 1 to 2 is 10", "load in a from 2 to 3 is 15", "load in a from 3 to 4 is 8")
}

func TestAChangeWithoutAFiniteResultIsLeftOut(t *testing.T) {
	f := newFixture()
	f.changeVariable(AddVariable, 1, 1)
	f.changeVariable(SetVariable, 2, math.MaxFloat64)
	f.changeVariable(AddVariable, 3, math.MaxFloat64)
	f.expect(t,
		`invalid: the variable "load" of "a" is changed before it has a value`,
		`invalid: the variable "load" of "a" overflows`,
	)
}

func TestHalvesOfOneKeyPairFirstInFirstOut(t *testing.T) {
	f := newFixture()
	f.addHalf(StartLink, 1, f.a, "k")
	f.addHalf(StartLink, 2, f.a, "k")
	f.addHalf(EndLink, 3, f.b, "other")
	f.addHalf(EndLink, 4, f.b, "k")
	f.addHalf(EndLink, 5, f.b, "k")
	f.addHalf(StartLink, 6, f.a, "other")
	f.expect(t, "m in 0 from 1 to 4", "m in 0 from 2 to 5", "m in 0 from 6 to 3")
}

func TestDestroyingAContainerEndsAllInsideIt(t *testing.T) {
	f := newFixture()
	f.changeState(SetState, 4, f.b, "set")
	f.destroy(3, f.node)
	f.changeState(PushState, 5, f.a, "late")
	f.expect(t,
		`invalid: time goes back from 4 to 3 in "node", and is taken as 4`,
		"rank in a from 0 to 4",
		"set in b from 4 to 4",
		"rank in b from 0 to 4",
		"node in node from 0 to 4",
		`invalid: the container "a" has been destroyed`,
	)
}

func TestCloseReportsWhatAHungJobLeavesOpen(t *testing.T) {
	f := newFixture()
	f.changeState(PushState, 1, f.a, "MPI_Recv")
	f.addHalf(StartLink, 3, f.b, "late")
	f.addHalf(EndLink, 2, f.a, "early")
	if err := f.pairer.Close(); err != nil {
		t.Fatal(err)
	}
	f.expect(t,
		"unpaired: m with key early is awaited or received by a at 2, and was never sent",
		"m with key early is awaited or received by a at 2, and was never sent (unpaired)",
		"unpaired: m with key late leaves b at 3, and never arrives",
		"m with key late leaves b at 3, and never arrives (unpaired)",
		`unpaired: MPI_Recv starts at 1 in "a", and has no end`,
		"MPI_Recv in a from 1 to 3 (unpaired)",
		"rank in a from 0 to 3",
		"rank in b from 0 to 3",
		"node in node from 0 to 3",
		"0 in 0 from 0 to 3",
	)
}

func TestDestroyedContainersAreForgotten(t *testing.T) {
	f := newFixture()
	for range 100 {
		f.destroy(0, f.create("brief", f.a.Type, f.node))
	}
	const living = 2
	if held := len(f.pairer.containers[f.node].children); held > 2*living {
		t.Errorf("the node holds %d children, of which %d live", held, living)
	}
}
