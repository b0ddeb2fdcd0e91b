package mpich

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

func TestEveryBuiltInTableIsValidAndSaysHowItsValuesAreKnown(t *testing.T) {
	files, _ := fs.Glob(tables, "tables/*.json")
	if len(builtInTables()) != len(files) || len(files) == 0 {
		t.Fatalf("%d files gave %d tables", len(files), len(builtInTables()))
	}
	for _, table := range builtInTables() {
		if err := table.Validate(declarations()); err != nil {
			t.Errorf("%s: %v", table.Library, err)
		}
		for name, assumed := range AssumedLayout().Entries {
			assumed.Source = layout.Learned
			if table.Entries[name] != assumed {
				t.Errorf("%s has %s as %+v. Run `make layouts`", table.Library, name, table.Entries[name])
			}
		}
	}
}

func TestTheFingerprintIsThatOfStoredFiles(t *testing.T) {
	debian := release{implementation: "MPICH", version: "4.0.2", device: "ch4:ucx"}
	if want := bindFields(builtInTable(t, "debian-mpich")).Build.Value; debian.fingerprint() != want {
		t.Errorf("got %d, want %d", debian.fingerprint(), want)
	}
}

func TestRootsAreFoundByTheirShape(t *testing.T) {
	p := newFake(t, ch4Build)
	// A variable of the program that holds a handle is no object.
	p.put(fakeStart, p.Object.Handle.Entry, int64(WorldHandle))
	found := p.open().roots
	got := []target.Address{found.world, found.nullReceive, found.intType, found.allocators[RequestKind][0]}
	want := []target.Address{p.world, p.nullReceive, p.intType, p.requestPool.Add(p.Allocator.Kind.Offset)}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// check holds the fake's table against it, with one member moved.
func (p *fake) check(moved string) error {
	r := p.open()
	table := layout.Table{Entries: maps.Clone(p.table.Entries)}
	table.Entries[p.Build.Name] = layout.Entry{Value: r.release.fingerprint()}
	if entry, ok := table.Entries[moved]; ok {
		entry.Offset += word
		table.Entries[moved] = entry
	}
	return r.checkLayout(bindFields(table))
}

func TestPredefinedObjectsRefuseAMovedMember(t *testing.T) {
	p := newFake(t, ch4Build)
	if err := p.check(""); err != nil {
		t.Fatalf("the right table is refused: %v", err)
	}
	for _, member := range []string{
		"MPIR_Comm.context_id", "MPIR_Comm.local_size", "MPIR_Comm.name", "MPIR_Comm.dev.local_map",
		"MPIR_Datatype.size", "MPIR_Datatype.name", "MPIR_Object_alloc_t.direct", "MPIR_Object_alloc_t.direct_size",
		"MPIR_Request.kind", "MPIR_Request.cc_ptr", "MPIR_Request.status.count_lo", "MPIR_Request.status.MPI_SOURCE",
		"MPIR_Request.status.MPI_TAG",
	} {
		if err := p.check(member); err == nil || !strings.Contains(err.Error(), member) {
			t.Errorf("moving %s gave %v", member, err)
		}
	}
}

func TestAProgramMayRenameThePredefinedObjects(t *testing.T) {
	p := newFake(t, ch3Build)
	p.putText(p.world, p.Communicator.Name.Entry, "all")
	p.putText(p.self, p.Communicator.Name.Entry, "only MPI_COMM_SELF")
	p.putText(p.intType, p.Datatype.Name.Entry, "")
	if err := p.check(""); err != nil {
		t.Error(err)
	}
}
