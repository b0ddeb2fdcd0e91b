package linuxabi

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/pkg/target"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestMappingsAreGroupedIntoLoadsOfFilesWithTheExecutableFirst(t *testing.T) {
	mappings := []Mapping{
		// Two segments share the first page of this file.
		{Start: 0x10000, End: 0x11000, Path: "/packed.so"},
		{Start: 0x11000, End: 0x12000, Path: "/packed.so", MayHoldCode: true},
		{Start: 0x12000, End: 0x13000, Path: "/packed.so", Offset: 0x1000},
		// The same file is loaded again.
		{Start: 0x13000, End: 0x14000, Path: "/packed.so", MayHoldCode: true},
		{Start: 0x20000, End: 0x21000, Path: "/data"},
		{Start: 0x30000, End: 0x31000, Path: "/part", Offset: 0x1000, MayHoldCode: true},
		{Start: 0x40000, End: 0x41000, Path: "/solver (deleted)", MayHoldCode: true},
	}
	expect(t, "modules", Modules(mappings, Auxv{Entry: 0x40100}), []target.Module{
		{Path: "/solver", Start: 0x40000, End: 0x41000},
		{Path: "/packed.so", Start: 0x10000, End: 0x13000},
		{Path: "/packed.so", Start: 0x13000, End: 0x14000},
	})
}

func TestASignalHasAnAddressOrASender(t *testing.T) {
	fault := ParseSignal(fakeproc.Hex("0b000000 00000000 01000000 00000000 3000000000000000 ; SEGV_MAPERR"))
	expect(t, "a fault", fault, target.Signal{Number: 11, Fault: true, Address: 0x30})
	sent := ParseSignal(fakeproc.Hex("06000000 00000000 faffffff 00000000 29000000 e8030000 ; SI_TKILL"))
	expect(t, "a signal that was sent", sent, target.Signal{Number: 6, Sender: 41})
}

func TestTheMainThreadComesFirstEvenAfterIDsWrapAround(t *testing.T) {
	threads := []target.Thread{{ID: 901}, {ID: 900}, {ID: 7}}
	SortThreads(threads, 900)
	expect(t, "threads", threads, []target.Thread{{ID: 900}, {ID: 7}, {ID: 901}})
}
