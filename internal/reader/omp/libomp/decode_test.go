package libomp

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/ompd"
)

func TestSourceLocationsAreReadAsClangWritesThem(t *testing.T) {
	for text, want := range map[string]ompd.Code{
		";solver.c;step;88;1;;":   {File: "solver.c", Function: "step", Line: 88},
		";unknown;unknown;0;0;;":  {},
		"solver.c;step;88;1;;":    {},
		";solver.c;step;88":       {},
		";solver.c;step;many;1;;": {},
	} {
		if got := parseSource(text); got != want {
			t.Errorf("%q is %+v, want %+v", text, got, want)
		}
	}
}

func TestSchedulesAreSpelledAsInTheEnvironment(t *testing.T) {
	const chunk = 4
	for schedType, want := range map[int32]string{
		33:         "static,4",
		34:         "static",
		35 | 1<<29: "monotonic:dynamic,4",
		43 | 1<<30: "guided,4",
		45:         "45,4",
	} {
		if got := scheduleOf(schedType, chunk).String(); got != want {
			t.Errorf("%#x is %q, want %q", schedType, got, want)
		}
	}
}

func TestVariablesWithoutAValueAreNoDefaults(t *testing.T) {
	got := parseEnvironmentBlock("OMP_DYNAMIC='FALSE'\n  OMP_PLACES=undefined\nKMP_LIBRARY=throughput\nOMP_TOOL\n")
	want := []ompd.Setting{{Name: "OMP_DYNAMIC", Value: "FALSE"}, {Name: "KMP_LIBRARY", Value: "throughput"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestADirectLockNamesItsOwner(t *testing.T) {
	for word, want := range map[uint32]int32{0x003: 0, 0x503: 5, 0xa05: 5, 0xb05: 5, 0x502: 0} {
		if got := directOwner(word); got != want {
			t.Errorf("%#x has the owner %d, want %d", word, got, want)
		}
	}
}

func TestAQueueMayBeCaughtInAChangeButNotContradictItself(t *testing.T) {
	for name, c := range map[string]struct {
		ring ring
		want bool
	}{
		"not allocated":         {ring: ring{}, want: true},
		"wrapped":               {ring: ring{size: 256, head: 254, tail: 3, count: 5}, want: true},
		"half way in a push":    {ring: ring{size: 256, tail: 6, count: 5}, want: true},
		"half way in a steal":   {ring: ring{size: 256, head: 1, tail: 1, count: 1}, want: true},
		"while it doubles":      {ring: ring{size: 512, head: 17, tail: 17, count: 256}, want: true},
		"uncounted tasks":       {ring: ring{size: 256, tail: 5}},
		"overfull":              {ring: ring{size: 256, count: 257}},
		"of an impossible size": {ring: ring{size: 100}},
	} {
		if got := c.ring.isConsistent(); got != c.want {
			t.Errorf("a queue %s: consistent is %t", name, got)
		}
	}
}

func TestTheTableIsFoundInEitherOrder(t *testing.T) {
	const before, after = 7, 50
	members := tableMembers()
	words := make([]uint64, before+len(members))
	for _, member := range members {
		words = append(words, uint64(member.Width))
	}
	words = append(words, make([]uint64, after)...)
	if got, _ := findTable(words); got != (tablePlace{first: before, step: 1}) {
		t.Errorf("in order it is at %+v", got)
	}
	slices.Reverse(words)
	if got, _ := findTable(words); got != (tablePlace{first: len(words) - 1 - before, step: -1}) {
		t.Errorf("in reverse it is at %+v", got)
	}
	if got, found := findTable(make([]uint64, len(words))); found {
		t.Errorf("among zeros it is at %+v", got)
	}
}
