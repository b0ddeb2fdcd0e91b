package snapshot

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func applicationFrame(function string) Frame {
	return Frame{Site: Site{Function: function}, Application: true}
}

func systemFrame(function string) Frame {
	return Frame{Site: Site{Function: function}}
}

func TestAWorkersLogicalStackGoesOnWhereItsRegionWasOpened(t *testing.T) {
	s := &Snapshot{Stacks: []Stack{
		{Frames: []Frame{applicationFrame("own_share"), applicationFrame("solve"), applicationFrame("main")}},
		{Frames: []Frame{applicationFrame("work"), systemFrame("start_thread"), systemFrame("clone")}},
	}}
	p := &Process{Threads: []Thread{{ID: 1}, {ID: 2, Stack: 1, Opener: &Opener{Thread: 1, Frames: 2}}}}
	want := []Frame{applicationFrame("work"), applicationFrame("solve"), applicationFrame("main")}
	if diff := cmp.Diff(want, s.LogicalStack(p, &p.Threads[1]).Frames); diff != "" {
		t.Error(diff)
	}
}

func TestACrashIsPlacedInTheApplicationBelowItsHandler(t *testing.T) {
	frames := []Frame{applicationFrame("handler"), systemFrame("memcpy"), applicationFrame("pack")}
	s := &Snapshot{Stacks: []Stack{{Frames: frames}}}
	p := &Process{Threads: []Thread{{ID: 1}}, Crash: &Crash{Thread: 1, Frame: 1}}
	if got := s.CrashSite(p).Function; got != "pack" {
		t.Errorf("the crash is in %q", got)
	}
}
