package resolve

import (
	"errors"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/pkg/layout"
)

const member = "node.next"

func tableWith(name string, offset int64) layout.Table {
	return layout.Table{Runtime: "example", Identity: "other", Entries: map[string]layout.Entry{
		name: {Offset: offset, Size: 8, Source: layout.Learned},
	}}
}

// needOf is a target that has its member at some offsets, and a reader that has measured it at 8.
func needOf(fitting ...int64) Need {
	declarations := []layout.Declaration{{Name: member, Kind: layout.Member, Width: 8}}
	b := NewBuilder(declarations)
	b.Measured(member, 8)
	check := func(table layout.Table) error {
		for _, offset := range fitting {
			if table.Entries[member].Offset == offset {
				return nil
			}
		}
		return errors.New("the list does not close")
	}
	return Need{Runtime: "example", Declarations: declarations, Derived: b.Entries, Check: check}
}

func resolved(t *testing.T, sources *Sources, need Need) Resolved {
	t.Helper()
	r, err := sources.Resolve(need)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func expectEntry(t *testing.T, r Resolved, want layout.Entry) {
	t.Helper()
	want.Size = 8
	if got := r.Table().Entries[member]; got != want {
		t.Errorf("the entry is %+v, not %+v", got, want)
	}
}

func TestTheUsersTableComesFirstAndIsAssumedForAnotherBuild(t *testing.T) {
	r := resolved(t, &Sources{Given: []layout.Table{tableWith(member, 16)}}, needOf(8, 16))
	expectEntry(t, r, layout.Entry{Offset: 16, Source: layout.FromFile, Basis: layout.Assumed})
}

func TestAUsersTableThatDoesNotFitIsRefusedWithItsCause(t *testing.T) {
	certain := needOf(8, 16)
	certain.MeasuredIsCertain = true
	refusals := []struct {
		given layout.Table
		need  Need
		cause string
	}{
		{tableWith(member, 24), needOf(8), "the list does not close"},
		{tableWith("node.nxet", 8), needOf(8), `an entry "node.nxet" that the reader does not know`},
		{tableWith(member, 16), certain, "the library has node.next at offset 8, not 16"},
	}
	for _, refusal := range refusals {
		r := resolved(t, &Sources{Given: []layout.Table{refusal.given}}, refusal.need)
		expectEntry(t, r, layout.Entry{Offset: 8, Source: layout.Derived, Basis: layout.Measured})
		if len(r.Refused) != 1 || !strings.Contains(r.Refused[0].Error(), refusal.cause) {
			t.Errorf("the refusals %v lack %q", r.Refused, refusal.cause)
		}
	}
}

func TestABuiltInTableServesOnlyIfTheDerivedOneFails(t *testing.T) {
	need := needOf(32)
	need.BuiltIn = func() []layout.Table { return []layout.Table{tableWith(member, 24), tableWith(member, 32)} }
	r := resolved(t, &Sources{}, need)
	expectEntry(t, r, layout.Entry{Offset: 32, Source: layout.BuiltIn, Basis: layout.Assumed})

	_, err := (&Sources{NoBuiltIn: true}).Resolve(need)
	if err == nil || !strings.Contains(err.Error(), "the list does not close") {
		t.Errorf("without built-in tables the error is %v", err)
	}
}

func TestAStoreKeepsOneTableForEachBuild(t *testing.T) {
	store := Store(t.TempDir())
	if _, err := store.Save(tableWith(member, 16)); err != nil {
		t.Fatal(err)
	}
	found, err := store.find("example", "other")
	if err != nil || found.Entries[member].Offset != 16 {
		t.Errorf("the saved build has %v (%v)", found, err)
	}
	found, err = store.find("example", "unknown")
	if err != nil || found.Entries != nil {
		t.Errorf("another build has %v (%v)", found, err)
	}
}

func TestALearnedValueWithoutABasisIsMeasuredUnlessItRepeatsAnAssumption(t *testing.T) {
	learned := layout.Entry{Offset: 8, Size: 8, Source: layout.Learned}
	if got := basisOfSaved(learned, assumed(8, 8)); got != layout.Assumed {
		t.Errorf("the same as the assumed value is %s", got)
	}
	if got := basisOfSaved(learned, layout.Entry{}); got != layout.Measured {
		t.Errorf("a value of its own is %s", got)
	}
}
