package libompd

import (
	"errors"
	"strconv"
	"testing"

	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// memory starts at address 0, and has no symbols.
type memory struct {
	bytes []byte
}

func (*memory) Arch() target.Arch { return target.AMD64 }

func (*memory) LookupSymbol(string) (target.Address, bool) { return 0, false }

func (m *memory) ReadMemory(p []byte, address target.Address) error {
	if int(address)+len(p) > len(m.bytes) {
		return target.ErrUnreadable
	}
	copy(p, m.bytes[address:])
	return nil
}

func TestTheJournalNoticesJustTheChangesThatALookHasSeen(t *testing.T) {
	changes := []struct {
		name    string
		change  func(*memory)
		matters bool
	}{
		{name: "none", change: func(*memory) {}},
		{name: "between two reads", change: func(m *memory) { m.bytes[108] = 1 }},
		{name: "the last byte of a read", change: func(m *memory) { m.bytes[207] = 1 }, matters: true},
		{name: "unmapped", change: func(m *memory) { m.bytes = nil }, matters: true},
		{name: "mapped", change: func(m *memory) { m.bytes = make([]byte, 2*pageSize) }, matters: true},
	}
	for _, c := range changes {
		process := &memory{bytes: make([]byte, pageSize)}
		j := &journal{Host: process}
		j.clear()
		for _, address := range []target.Address{200, 100, pageSize} {
			_ = j.ReadMemory(make([]byte, 8), address)
		}
		c.change(process)
		if j.hasChanged() != c.matters {
			t.Errorf("%s: hasChanged is %v", c.name, !c.matters)
		}
	}
}

func TestAListHasTheValuesOfDeeperLevelsUnlessItIsMalformed(t *testing.T) {
	lists := []struct {
		list  string
		level int
		want  string
	}{
		{list: "3,5,2", level: 0, want: "7,5,2"},
		{list: "3,5,2", level: 1, want: "7,2"},
		{list: "3,5,2", level: 4, want: "7"},
		{list: "3,5,many", level: 0, want: "7"},
		{list: "", level: 0, want: "7"},
	}
	for _, l := range lists {
		now := look{State: &openmp.State{Settings: []ompd.Setting{{Name: "nthreads-list", Value: l.list}}}}
		got := now.withInnerLevels(7, l.level, "nthreads-list", strconv.Atoi).String()
		if got != l.want {
			t.Errorf("%q at level %d gives %s, not %s", l.list, l.level, got, l.want)
		}
	}
}

func TestAThreadThatADamagedRuntimeLacksIsNotCalledForeign(t *testing.T) {
	space := &AddressSpace{}
	whole := &look{State: &openmp.State{}}
	if _, err := space.threadIn(whole, LWP, 7); !errors.Is(err, ErrUnavailable) {
		t.Errorf("a whole runtime gives %v", err)
	}
	damaged := &look{State: &openmp.State{Err: ompd.ErrInconsistent}}
	if _, err := space.threadIn(damaged, LWP, 7); errors.Is(err, ErrUnavailable) || err == nil {
		t.Errorf("a damaged runtime gives %v", err)
	}
}
