package view

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/profile"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// notesOn makes up a profile of ten seconds, in which each rank has a core of its own unless change says otherwise.
func notesOn(ranks int, change func(rank int, p *snapshot.Profiled)) string {
	sampled := &snapshot.Profile{Duration: 10 * time.Second, Looks: 100}
	var processes []snapshot.Process
	for rank := range ranks {
		processes = append(processes, snapshot.Process{Rank: mpi.Value(rank), Host: "n1", PID: 100 + rank})
		p := snapshot.Profiled{Host: "n1", PID: 100 + rank, Looks: sampled.Looks, Span: sampled.Duration}
		p.Cores = []snapshot.CoreUse{{Cores: "0-3", Ran: p.Span}}
		change(rank, &p)
		sampled.Processes = append(sampled.Processes, p)
	}
	s := &snapshot.Snapshot{Passes: []snapshot.Pass{{Processes: processes}}}
	return strings.Join(SlownessNotes(profile.Explain(s, sampled)), "\n")
}

func TestWhatARankLacksIsNamed(t *testing.T) {
	const balanced = "No rank stands out as the one that the others wait for. Each waits in MPI for 0% of its time."
	changes := map[string]func(p *snapshot.Profiled){
		"Rank 1 swaps: up to 300 MB are swapped out, and 500 pages a second come back.": func(p *snapshot.Profiled) {
			p.SwappedBytes = 300 << 20
			p.MajorFaults = 5000
		},
		"Rank 1 loads up to 500 pages a second from mapped files.": func(p *snapshot.Profiled) {
			p.MajorFaults = 5000
		},
		"Rank 1 gets only 40% of the processor time that is wanted on cores 0-3 of n1.": func(p *snapshot.Profiled) {
			p.Cores[0] = snapshot.CoreUse{Cores: "0-3", Ran: 4 * time.Second, Queued: 6 * time.Second}
		},
		"The threads of rank 1 share core 5 of n1, and get 25% of the processor time": func(p *snapshot.Profiled) {
			p.Cores[0] = snapshot.CoreUse{Cores: "5", Ran: 10 * time.Second, Queued: 30 * time.Second}
		},
		// Memory that is swapped out costs nothing while it is not needed.
		balanced: func(p *snapshot.Profiled) {
			p.SwappedBytes = 300 << 20
		},
	}
	for want, change := range changes {
		got := notesOn(3, func(rank int, p *snapshot.Profiled) {
			if rank == 1 {
				change(p)
			}
		})
		if !strings.HasPrefix(got, want) {
			t.Errorf("it should start with %q, and is %q", want, got)
		}
	}
}

// waitingFor has rank 1 wait for one share of its time, and all others for another.
func waitingFor(random *rand.Rand, odd, usual float64) func(int, *snapshot.Profiled) {
	return func(rank int, p *snapshot.Profiled) {
		share := usual
		if rank == 1 {
			share = odd
		}
		for range p.Looks {
			if random.Float64() < share {
				p.Waiting++
			}
		}
	}
}

func TestChanceMakesNoRankSlowAndHidesNone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const rounds = 50
	falseAlarms := 0
	for _, ranks := range []int{4, 64, 2000} {
		for range rounds {
			if !strings.HasPrefix(notesOn(ranks, waitingFor(random, 0.5, 0.5)), "No rank stands out") {
				falseAlarms++
			}
			got := notesOn(ranks, waitingFor(random, 0.05, 0.6))
			if !strings.HasPrefix(got, "The others wait most for rank 1.") {
				t.Errorf("of %d ranks: %s", ranks, got)
			}
		}
	}
	if falseAlarms > 0 {
		t.Errorf("%d of %d balanced jobs had a slow rank", falseAlarms, 3*rounds)
	}
}
