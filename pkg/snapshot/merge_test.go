package snapshot

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

func ranksOf(pass Pass) []int {
	var ranks []int
	for _, p := range pass.Processes {
		ranks = append(ranks, int(p.Rank))
	}
	return ranks
}

func TestFilesOfBothFormatsMerge(t *testing.T) {
	half := func(start int) *Snapshot {
		s := must(Load(haloPath))
		for i := range s.Passes {
			s.Passes[i].Processes = s.Passes[i].Processes[start : start+2]
		}
		return s
	}
	merged := must(Merge(must(readBytes(encoded(half(2)))), half(0)))
	want := must(Load(haloPath))
	for i := 1; i < len(want.Passes); i++ {
		want.Passes[i].Overlaps = true
	}
	if diff := cmp.Diff(want, merged); diff != "" {
		t.Error(diff)
	}
}

func TestMergingAlignsTheLastPasses(t *testing.T) {
	merged := must(Merge(jobOf([]int{1}), jobOf([]int{0}, []int{0})))
	got := [][]int{ranksOf(merged.Passes[0]), ranksOf(merged.Passes[1])}
	if diff := cmp.Diff([][]int{{0}, {0, 1}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestMergingRenumbersStacksAndGroups(t *testing.T) {
	first := validJob()
	second := validJob()
	second.Latest()[0].Rank = 1
	second.Stacks[0].Incomplete = "second"
	second.Groups[0].Runs[0].Count = 5
	merged := must(Merge(first, second))
	p := merged.Latest()[1]
	if got := merged.Stacks[p.Threads[0].Stack].Incomplete; got != "second" {
		t.Errorf("rank 1 has the stack %q", got)
	}
	if got := merged.Groups[p.MPI.Communicators[0].Local].Size(); got != 5 {
		t.Errorf("rank 1 has a group of %d", got)
	}
	if err := second.validate(); err != nil {
		t.Errorf("merging has changed a part: %v", err)
	}
}

func TestMergingRefusesWhatIsNotOneJob(t *testing.T) {
	one := func(rank int, job string, size int) *Snapshot {
		process := Process{Rank: mpi.Value(rank), Job: job, JobSize: size}
		return &Snapshot{Passes: []Pass{{Processes: []Process{process}}}}
	}
	for want, other := range map[string]*Snapshot{
		"rank 0 appears twice": one(0, "a", 2),
		"of job b":             one(1, "b", 2),
		"one has 2 ranks":      one(1, "a", 3),
	} {
		_, err := Merge(one(0, "a", 2), other)
		wantError(t, err, want)
		if !errors.Is(err, ErrDifferentJobs) {
			t.Errorf("%v is not ErrDifferentJobs", err)
		}
	}
}

func TestAMergedJobHasAProcessorIfItsPartsAgree(t *testing.T) {
	for second, want := range map[target.Arch]target.Arch{"amd64": "amd64", "": "amd64", "arm64": ""} {
		parts := []*Snapshot{jobOf([]int{0}), jobOf([]int{1})}
		parts[0].Arch = target.AMD64
		parts[1].Arch = second
		if got := must(Merge(parts...)).Arch; got != want {
			t.Errorf("amd64 and %q gave %q, want %q", second, got, want)
		}
	}
}

func TestASequenceKeepsItsPassesApartAndInOrder(t *testing.T) {
	joined := Sequence(jobOf([]int{0, 1}), jobOf([]int{0}))
	if len(joined.Passes) != 2 || len(joined.Latest()) != 1 || joined.Passes[1].Overlaps {
		t.Errorf("the passes are %+v", joined.Passes)
	}
}
