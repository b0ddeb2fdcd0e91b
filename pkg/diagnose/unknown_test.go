package diagnose_test

import (
	"path/filepath"
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// futureKind is a kind of wait that only a later release records.
const futureKind = "from-a-later-release"

// fromFile saves four passes, opens the file and diagnoses it.
func (s *sketch) fromFile() *diagnose.Report {
	s.t.Helper()
	s.takePasses(4)
	path := filepath.Join(s.t.TempDir(), "job.snapshot")
	if err := s.builder.Snapshot().Save(path); err != nil {
		s.t.Fatal(err)
	}
	loaded, err := snapshot.Load(path)
	if err != nil {
		s.t.Fatal(err)
	}
	return diagnose.Explain(loaded)
}

func joiningEachOther(t *testing.T) *sketch {
	job, p := threadedProcess(t, 2)
	p.join(0, 1)
	p.join(1, 0)
	return job
}

func lockHeldAtABarrier(t *testing.T) *sketch {
	job, p := openMPProcess(t, 2)
	p.waitAtBarrier(0, ompd.InnerBarrier)
	p.waitForLock(1, ompd.SimpleLock, 0)
	return job
}

func receivingFromEachOther(t *testing.T) *sketch {
	return receiveFromEachOther(countedJob(t, 2))
}

func TestAnUnknownKindOfWaitOpensAndGivesNoDeadlock(t *testing.T) {
	cases := []struct {
		name     string
		deadlock func(*testing.T) *sketch
		// change makes one wait of the first process unknown.
		change func(*proc)
	}{
		{
			name:     "a thread's wait",
			deadlock: joiningEachOther,
			change:   func(p *proc) { p.Threads[0].Wait.Kind = futureKind },
		},
		{
			name:     "an OpenMP state",
			deadlock: lockHeldAtABarrier,
			change:   func(p *proc) { p.OpenMP.Threads[1].State = futureKind },
		},
		{
			name:     "an OpenMP state outside every region",
			deadlock: lockHeldAtABarrier,
			change:   func(p *proc) { p.OpenMP.Threads[1] = ompd.Thread{OSThread: 101, State: futureKind, Held: true} },
		},
		{
			name:     "an OpenMP barrier",
			deadlock: lockHeldAtABarrier,
			change:   func(p *proc) { p.OpenMP.Threads[0].Barrier = futureKind },
		},
		{
			name:     "an OpenMP lock",
			deadlock: lockHeldAtABarrier,
			change:   func(p *proc) { p.OpenMP.Locks[0].Kind = futureKind },
		},
		{
			name:     "the state of a receive",
			deadlock: receivingFromEachOther,
			change:   func(p *proc) { p.Threads[0].Call.State = futureKind },
		},
		{
			name:     "the state of a collective",
			deadlock: unseenBarrier,
			change:   func(p *proc) { p.Threads[0].Call.State = futureKind },
		},
		{
			name:     "an awaited operation",
			deadlock: receivingFromEachOther,
			change:   func(p *proc) { p.world().Receives.Items[0].Kind = mpi.Kind(200) },
		},
	}
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			if verdict := test.deadlock(t).afterPasses(4).Verdict; verdict != diagnose.Deadlock {
				t.Fatalf("with known waits the job is %s", verdict)
			}
			job := test.deadlock(t)
			test.change(job.procs[0])
			report := job.fromFile()
			expect(t, report, unknown(), diagnose.Incomplete)
			expectHeadline(t, report, "does not know the kind of wait")
		})
	}
}
