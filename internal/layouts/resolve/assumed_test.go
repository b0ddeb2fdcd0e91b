package resolve

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/rankscope/rankscope/pkg/layout"
)

// sample is laid out by Go's compiler, which agrees with C's on the processors that we read.
type sample struct {
	flag  bool
	count int32
	name  [5]byte
	next  uintptr
	kind  uint16
}

func sampleBuilder() Builder {
	return NewBuilder([]layout.Declaration{
		{Name: "sample.count", Kind: layout.Member, Width: 4},
		{Name: "sample.next", Kind: layout.Member, Width: 8},
		{Name: "sample.kind", Kind: layout.Member, Width: 2},
	})
}

func expectOffset(t *testing.T, entry layout.Entry, want uintptr, basis layout.Basis) {
	t.Helper()
	if entry.Offset != int64(want) || entry.Basis != basis {
		t.Errorf("the entry is %+v, not %s at offset %d", entry, basis, want)
	}
}

func TestAnAssumedStructureIsLaidOutAsACompilerDoes(t *testing.T) {
	b := sampleBuilder()
	s := b.Assumed("sample")
	s.Skip("flag", 1)
	s.Member("sample.count")
	s.SkipArray("name", 5, 1)
	s.Member("sample.next")
	s.Member("sample.kind")
	s.End()

	var want sample
	expectOffset(t, b.Skipped["sample.flag"], unsafe.Offsetof(want.flag), layout.Assumed)
	expectOffset(t, b.Entries["sample.count"], unsafe.Offsetof(want.count), layout.Assumed)
	expectOffset(t, b.Skipped["sample.name"], unsafe.Offsetof(want.name), layout.Assumed)
	expectOffset(t, b.Entries["sample.next"], unsafe.Offsetof(want.next), layout.Assumed)
	expectOffset(t, b.Entries["sample.kind"], unsafe.Offsetof(want.kind), layout.Assumed)
	if got := b.Entries["sample"].Size; got != int64(unsafe.Sizeof(want)) {
		t.Errorf("the size is %d", got)
	}
}

func TestMembersAfterAGapAreCountedBackFromAMeasuredOne(t *testing.T) {
	b := sampleBuilder()
	b.Measured("sample.next", 104)
	s := b.Assumed("sample").Gap()
	s.Member("sample.count")
	if err := s.Anchor("sample.next"); err != nil {
		t.Fatal(err)
	}
	s.Member("sample.kind")
	expectOffset(t, b.Entries["sample.count"], 96, layout.Assumed)
	expectOffset(t, b.Entries["sample.next"], 104, layout.Measured)
	expectOffset(t, b.Entries["sample.kind"], 112, layout.Assumed)
}

func TestAMeasuredMemberContradictsAWrongAssumption(t *testing.T) {
	b := sampleBuilder()
	b.Measured("sample.next", 16)
	s := b.Assumed("sample")
	s.Member("sample.count")
	err := s.Anchor("sample.next")
	if err == nil || !strings.Contains(err.Error(), "at offset 16, but the members before it lead to 8") {
		t.Errorf("the error is %v", err)
	}
}
