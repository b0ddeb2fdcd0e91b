package inspect

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

func TestAnOutcomeTellsEmptyFromUnsupportedFromUnreadable(t *testing.T) {
	for _, c := range []struct {
		items        int
		err          error
		want         snapshot.Completeness
		inconsistent bool
	}{
		{want: snapshot.Complete},
		{err: mpi.ErrUnsupported, want: snapshot.Unsupported},
		{items: 1, err: ompd.ErrUnsupported, want: snapshot.Partial},
		{err: fmt.Errorf("%w: some are in the adapter", mpi.ErrPartial), want: snapshot.Partial},
		{err: target.ErrUnreadable, want: snapshot.NotReadable, inconsistent: true},
		{items: 1, err: mpi.ErrInconsistent, want: snapshot.Partial, inconsistent: true},
	} {
		var s sample
		if got := s.noteOutcome(c.items, c.err); got.State != c.want || s.inconsistent != c.inconsistent {
			t.Errorf("%d items and %v gave %v, inconsistent %v", c.items, c.err, got, s.inconsistent)
		}
	}
}

// changingLibrary has no communicators, and contradicts itself in its first readings.
type changingLibrary struct {
	mpi.Library
	badReadings int
	readings    int
}

func (l *changingLibrary) Refresh() {}

func (l *changingLibrary) Layouts() ([]resolve.Resolved, error) { return nil, nil }

func (l *changingLibrary) Info() mpi.Info { return mpi.Info{Rank: 2, Size: 4, Job: "41"} }

func (l *changingLibrary) Calls() iter.Seq2[mpi.Call, error] {
	return itemsThenError[mpi.Call](nil, nil)
}

func (l *changingLibrary) Communicators() iter.Seq2[mpi.Communicator, error] {
	l.readings++
	if l.readings <= l.badReadings {
		return itemsThenError[mpi.Communicator](nil, mpi.ErrInconsistent)
	}
	return itemsThenError[mpi.Communicator](nil, nil)
}

func openWith(t *testing.T, host target.Target, library reader.MPI) *Process {
	process := must(newTestInspector(t).Open(host))
	process.readers.mpi = library
	return process
}

func TestOnlyARunningProcessWhoseListsContradictThemselvesIsReadAgain(t *testing.T) {
	for name, c := range map[string]struct {
		target       target.Target
		badReadings  int
		wantReadings int
		want         snapshot.Completeness
		wantWarning  bool
	}{
		"caught once": {target: &liveTarget{}, badReadings: 1, wantReadings: 2, want: snapshot.Complete},
		"a core":      {target: &frozenTarget{}, badReadings: 1, wantReadings: 1, want: snapshot.NotReadable},
		"overwritten": {
			target: &liveTarget{}, badReadings: 99, wantReadings: 4, want: snapshot.NotReadable, wantWarning: true,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			library := &changingLibrary{badReadings: c.badReadings}
			got := must(openWith(t, c.target, library).sample(t.Context(), &snapshot.Builder{}, &ticket{}))
			warned := strings.Contains(strings.Join(got.Problems, "\n"), "contradict themselves")
			if library.readings != c.wantReadings || got.MPI.State != c.want || warned != c.wantWarning {
				t.Errorf("%s: %d readings gave %v and %q", name, library.readings, got.MPI.State, got.Problems)
			}
		})
	}
}

func TestMPIsOwnRankComesBeforeTheLaunchers(t *testing.T) {
	process := openWith(t, &frozenTarget{}, &changingLibrary{})
	process.places = &[]launchenv.Place{{Rank: 0, Size: 1, Namespace: "launcher's"}}
	got := must(process.sample(t.Context(), &snapshot.Builder{}, &ticket{}))
	if got.Rank != 2 || got.JobSize != 4 || got.Job != "launcher's" {
		t.Errorf("it is rank %v of %d in the job %q", got.Rank, got.JobSize, got.Job)
	}
}

func TestALibraryThatOutlivesItsViewReadsNothing(t *testing.T) {
	var kept mpi.Library
	process := must(newTestInspector(t).Open(&frozenTarget{}))
	must(0, process.Read(t.Context(), func(view *View) (err error) {
		process.readers.mpi = &changingLibrary{}
		kept, err = view.MPI()
		return err
	}))
	if _, err := reader.Collect(kept.Calls()); !errors.Is(err, ErrViewEnded) || kept.Info().Rank != mpi.Unknown {
		t.Errorf("it gave %v and %+v", err, kept.Info())
	}
}

func TestAWorkerBelongsToTheInnermostRegionThatItHasNotOpened(t *testing.T) {
	state := &snapshot.OpenMP{
		Regions: []ompd.Region{{ID: 1}, {ID: 2, Parent: 1, ParentNumber: 1}},
		Threads: []ompd.Thread{
			{OSThread: 10, Region: 1, Number: 0},
			{OSThread: 11, Region: 2, Number: 0},
			{OSThread: 12, Region: 2, Number: 1},
		},
	}
	want := map[int]*ompd.Region{10: nil, 11: state.Region(1), 12: state.Region(2), 13: nil}
	for thread, region := range want {
		if diff := cmp.Diff(region, regionJoinedBy(state, thread)); diff != "" {
			t.Errorf("thread %d: %s", thread, diff)
		}
	}
}
