package waits_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// family is a type whose constants are kinds of wait.
type family struct {
	pkg, typeName string
	row           func(value string) waits.Kind
	// rules are those under which a thread is blocked, and whose data the family records.
	rules []waits.Rule
}

func families() []family {
	ofThread := []waits.Rule{
		waits.ByMutexOwner, waits.ByThreadExit, waits.ByHolder, waits.ByAnyThread, waits.ByGILHolder,
	}
	ofCall := []waits.Rule{waits.ByRequests, waits.ByCallSemantics}
	ofOpenMP := []waits.Rule{waits.ByLockOwner, waits.ByWholeTeam, waits.ByAnyTeamMember, waits.ByTasks}
	return []family{
		{pkg: "snapshot", typeName: "WaitKind", row: threadRow, rules: ofThread},
		{pkg: "mpi", typeName: "CallState", row: callRow, rules: ofCall},
		{pkg: "ompd", typeName: "State", row: stateRow, rules: ofOpenMP},
		{pkg: "ompd", typeName: "BarrierKind", row: barrierRow, rules: ofOpenMP},
		{pkg: "ompd", typeName: "LockKind", row: lockRow, rules: ofOpenMP},
	}
}

func threadRow(value string) waits.Kind {
	return waits.OfThread(&snapshot.Wait{Kind: snapshot.WaitKind(value)})
}

func callRow(value string) waits.Kind {
	return waits.OfCall(&mpi.Call{State: mpi.CallState(value)})
}

func stateRow(value string) waits.Kind {
	return waits.OfOpenMP(&snapshot.OpenMP{}, &ompd.Thread{State: ompd.State(value), Barrier: ompd.InnerBarrier})
}

func barrierRow(value string) waits.Kind {
	return waits.OfOpenMP(&snapshot.OpenMP{}, &ompd.Thread{State: ompd.Barrier, Barrier: ompd.BarrierKind(value)})
}

func lockRow(value string) waits.Kind {
	runtime := &snapshot.OpenMP{Locks: []ompd.Lock{{Address: 0x100, Kind: ompd.LockKind(value)}}}
	return waits.OfOpenMP(runtime, &ompd.Thread{State: ompd.WaitingForLock, Lock: 0x100})
}

// declared reads the values of a type's constants from the source of a package under pkg.
func declared(t *testing.T, pkg, typeName string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("..", "..", "..", "pkg", pkg, "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	var values []string
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok {
				values = append(values, literalsOfType(t, spec, typeName)...)
			}
		}
	}
	if len(values) == 0 {
		t.Fatalf("package %s declares no constant of type %s", pkg, typeName)
	}
	return values
}

func literalsOfType(t *testing.T, spec *ast.ValueSpec, typeName string) []string {
	t.Helper()
	if name, ok := spec.Type.(*ast.Ident); !ok || name.Name != typeName {
		return nil
	}
	var values []string
	for _, expression := range spec.Values {
		literal, ok := expression.(*ast.BasicLit)
		if !ok {
			t.Fatalf("the value of %v is no literal, so its row cannot be looked for", spec.Names)
		}
		value, err := strconv.Unquote(literal.Value)
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, value)
	}
	return values
}

func TestEveryDeclaredKindHasARow(t *testing.T) {
	for _, family := range families() {
		for _, value := range declared(t, family.pkg, family.typeName) {
			row := family.row(value)
			if row.Release == waits.NotUnderstood {
				t.Errorf("%s.%s %q has no row in table.go", family.pkg, family.typeName, value)
			}
			if row.WaitsInProcess() && row.Construct == "" {
				t.Errorf("the row of %s.%s %q names no construct", family.pkg, family.typeName, value)
			}
		}
	}
}

func TestARuleServesOnlyTheFamilyWhoseDataItReads(t *testing.T) {
	for _, family := range families() {
		for _, value := range declared(t, family.pkg, family.typeName) {
			rule := family.row(value).Release
			if rule > waits.Busy && !slices.Contains(family.rules, rule) {
				t.Errorf("the rule of %s.%s %q is not for that type", family.pkg, family.typeName, value)
			}
		}
	}
}

func TestAnUndeclaredKindCanStillAct(t *testing.T) {
	for _, family := range families() {
		row := family.row("from-a-later-release")
		if row.Release != waits.NotUnderstood || row.WaitsInProcess() {
			t.Errorf("an undeclared %s.%s has the row %+v", family.pkg, family.typeName, row)
		}
	}
}

// Package ompd cannot import the table, and tells embedders the same fact.
func TestTheTableAgreesWithOMPDOnWhichStatesWait(t *testing.T) {
	for _, value := range declared(t, "ompd", "State") {
		want := ompd.State(value).Waits()
		if got := stateRow(value).WaitsInProcess(); got != want {
			t.Errorf("for %q the table says %v, and ompd.State.Waits says %v", value, got, want)
		}
	}
}

func TestAThreadThatRecordsNoWaitIsInNone(t *testing.T) {
	for _, row := range []waits.Kind{waits.OfThread(nil), waits.OfCall(nil), waits.OfOpenMP(nil, nil), stateRow("")} {
		if row.Release != waits.NoWait {
			t.Errorf("its row is %+v", row)
		}
	}
}

func TestALockThatWasNotFoundIsNamedByItsThreadsState(t *testing.T) {
	for state, want := range map[ompd.State]string{ompd.WaitingForLock: "omp_set_lock", ompd.Critical: "omp critical"} {
		if got := stateRow(string(state)).Construct; got != want {
			t.Errorf("a thread in the state %q is in %q, want %q", state, got, want)
		}
	}
}
