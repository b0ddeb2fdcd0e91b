package diagnose_test

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// enoughPasses are as many as a capture takes.
const enoughPasses = 7

// hold gives a process these sockets, from the next pass on. Rank n listens at port 1000+n.
func (p *proc) hold(connections ...snapshot.Connection) *snapshot.Sockets {
	sockets := &snapshot.Sockets{Namespace: 1, Listening: []uint16{1000 + uint16(p.Rank)}, Connections: connections}
	p.Network = &snapshot.Network{Sockets: sockets}
	return sockets
}

// cycleOverTCP has two ranks that receive from each other, and whose sockets are empty.
func cycleOverTCP(t *testing.T, newJob func(*testing.T, int) *sketch) *sketch {
	job := newJob(t, 2)
	for rank, p := range job.procs {
		p.blockInReceive(mpi.Value(1 - rank))
		p.hold()
	}
	return job
}

func (s *sketch) holdBytesFrom0To1() {
	s.rank(0).hold(snapshot.Connection{ID: 1, Unacknowledged: 17})
	s.rank(1).hold(snapshot.Connection{ID: 1})
}

func (s *sketch) emptySockets() {
	for _, p := range s.procs {
		p.hold()
	}
}

func TestWhatASocketHoldsDecidesACycleOfReceives(t *testing.T) {
	type end = snapshot.Connection
	for name, c := range map[string]struct {
		at0, at1 end
		// headline is empty for a deadlock.
		headline string
	}{
		"nothing":                {end{ID: 1}, end{ID: 1}, ""},
		"unacknowledged bytes":   {end{ID: 1, Unacknowledged: 17}, end{ID: 1}, "17 bytes wait in TCP from"},
		"a first connection":     {end{ID: 1, Opening: true, RemotePort: 1001}, end{}, "to rank 1 is still being made"},
		"a connection elsewhere": {end{ID: 1, Opening: true, RemotePort: 80}, end{}, ""},
		"bytes to the launcher":  {end{ID: 1, Unacknowledged: 9, Retried: true}, end{}, ""},
		"bytes never read":       {end{ID: 1, Unacknowledged: 9, Retried: true}, end{ID: 1, Unread: 9}, ""},
		"a blocking socket":      {end{ID: 1, Unacknowledged: 1, Blocking: true}, end{ID: 1}, ""},
		"one that sends in vain": {
			end{ID: 1, Unacknowledged: 1, Blocking: true, Retried: true}, end{ID: 1}, "1 byte waits",
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := cycleOverTCP(t, uncountedJob)
			job.rank(0).hold(c.at0)
			job.rank(1).hold(c.at1)
			report := job.afterPasses(enoughPasses)
			if c.headline == "" {
				expect(t, report, unconfirmedDeadlock(0, 1), diagnose.Cycle)
				return
			}
			expect(t, report, stalled(1), diagnose.Transport)
			expectHeadline(t, report, c.headline)
		})
	}
}

func TestItTakesTwoEmptyLooksToClearALink(t *testing.T) {
	// x is a look at which the socket holds bytes.
	for looks, isDeadlock := range map[string]bool{
		"......x": true,
		"x.x.xx.": true,
		"xxxxx..": true,
		"xxx.xxx": false,
		"xxxxxx.": false,
	} {
		t.Run(looks, func(t *testing.T) {
			job := cycleOverTCP(t, uncountedJob)
			for _, look := range looks {
				job.emptySockets()
				if look == 'x' {
					job.holdBytesFrom0To1()
				}
				job.takePasses(1)
			}
			if isDeadlock {
				expect(t, job.afterPasses(0), unconfirmedDeadlock(0, 1), diagnose.Cycle)
			} else {
				expect(t, job.afterPasses(0), stalled(1), diagnose.Transport)
			}
		})
	}
}

func TestBytesThatAreBeingReadAreOnTheirWay(t *testing.T) {
	job := cycleOverTCP(t, uncountedJob)
	job.rank(0).hold(snapshot.Connection{ID: 1})
	for left := enoughPasses; left > 0; left-- {
		job.rank(1).hold(snapshot.Connection{ID: 1, Unread: 100 * left})
		job.takePasses(1)
	}
	expect(t, job.afterPasses(0), stalled(1), diagnose.Transport)
}

func TestLooksFromBeforeARankFinalizedClearNothing(t *testing.T) {
	job := uncountedJob(t, 2)
	job.rank(1).blockInReceive(0)
	job.emptySockets()
	job.takePasses(enoughPasses - 1)
	job.rank(0).enterFinalize()
	job.holdBytesFrom0To1()
	expect(t, job.afterPasses(1), stalled(0), diagnose.PeerGone, diagnose.Transport)
}

func TestCountersOutweighSockets(t *testing.T) {
	job := cycleOverTCP(t, countedJob)
	job.holdBytesFrom0To1()
	expect(t, job.afterPasses(2), confirmedDeadlock(0, 1), diagnose.Cycle)
}

func TestALinkBetweenOtherRanksLeavesADeadlock(t *testing.T) {
	job := uncountedJob(t, 4)
	for rank, p := range job.procs {
		p.blockInReceive(mpi.Value(rank ^ 1))
	}
	job.holdBytesFrom0To1()
	expect(t, job.afterPasses(enoughPasses), unconfirmedDeadlock(2, 3), diagnose.Cycle)
}

func TestALinkFromARankToItselfHoldsUpOnlyItsOwnMessages(t *testing.T) {
	afterLoop := func(source mpi.Value) *diagnose.Report {
		job := uncountedJob(t, 2)
		job.rank(0).blockInReceive(source)
		job.rank(1).blockInReceive(0)
		job.rank(0).hold(snapshot.Connection{ID: 1, Unacknowledged: 9}, snapshot.Connection{ID: 1, LocalPort: 1000})
		return job.afterPasses(enoughPasses)
	}
	expect(t, afterLoop(1), unconfirmedDeadlock(0, 1), diagnose.Cycle)
	expect(t, afterLoop(0), stalled(0), diagnose.Transport)
}

func TestASendWithoutDestinationMayBeForAMemberThatIsReceiving(t *testing.T) {
	job := uncountedJob(t, 3)
	job.rank(0).block("MPI_Send", job.rank(0).sendInFlight(mpi.Unknown, 7))
	job.rank(1).receive(0, 7).Status = mpi.Matched
	job.rank(1).blockInReceive(0)
	job.rank(2).exit()
	expect(t, job.afterPasses(enoughPasses), stalled(0), diagnose.Transport)
}

func TestALinkHoldsUpEveryMemberOfACollective(t *testing.T) {
	job := uncountedJob(t, 4)
	job.rank(0).blockInReceive(2)
	job.rank(1).blockInCollective("MPI_Allreduce", 0)
	job.rank(2).blockInCollective("MPI_Allreduce", 1)
	job.rank(3).blockInReceive(2)
	job.holdBytesFrom0To1()
	expect(t, job.afterPasses(enoughPasses), stalled(1), diagnose.Transport)
}

func TestALinkExplainsCallsThatCannotBeRead(t *testing.T) {
	job := unreadJob(t, 2)
	for _, p := range job.procs {
		p.enter("MPI_Recv", mpi.CallUnknown)
	}
	job.holdBytesFrom0To1()
	expect(t, job.afterPasses(enoughPasses), stalled(1), diagnose.Transport)
}

func TestALauncherThatSendsInVain(t *testing.T) {
	withStuckLauncher := func(job *sketch) *diagnose.Report {
		job.emptySockets()
		job.rank(0).hold().StuckAtLauncher = 47
		return job.afterPasses(enoughPasses)
	}
	t.Run("holds up MPI_Init", func(t *testing.T) {
		job := uncountedJob(t, 2)
		for _, p := range job.procs {
			p.enter("MPI_Init", mpi.CallUnknown)
			p.MPI.Info.Phase = mpi.Initializing
		}
		report := withStuckLauncher(job)
		expect(t, report, stalled(0), diagnose.Transport)
		expectHeadline(t, report, "47 bytes wait in TCP at the launcher of rank 0")
	})
	t.Run("holds up MPI_Finalize", func(t *testing.T) {
		job := uncountedJob(t, 2)
		for _, p := range job.procs {
			p.enterFinalize()
		}
		expect(t, withStuckLauncher(job), stalled(0), diagnose.Transport)
	})
	t.Run("holds up no message", func(t *testing.T) {
		expect(t, withStuckLauncher(cycleOverTCP(t, uncountedJob)), unconfirmedDeadlock(0, 1), diagnose.Cycle)
	})
}

func TestATranslatedAddressStillLeadsToAnotherNode(t *testing.T) {
	job := cycleOverTCP(t, uncountedJob)
	job.rank(0).hold(snapshot.Connection{ID: 1, LocalPort: 1000, Leaves: true, Unacknowledged: 17})
	job.rank(1).hold(snapshot.Connection{ID: 2, RemotePort: 1000, Leaves: true}).Namespace = 2
	report := job.afterPasses(enoughPasses)
	expect(t, report, stalled(0), diagnose.Transport)
	expectHeadline(t, report, "from rank 0 to another node")
}

func TestTheSocketOfARankThatHasExited(t *testing.T) {
	afterExit := func(t *testing.T, end snapshot.Connection, orphans ...snapshot.Connection) *diagnose.Report {
		job := countedJob(t, 2)
		job.rank(0).exit()
		job.rank(1).blockInReceive(0)
		job.rank(1).hold(end).Orphans = orphans
		return job.afterPasses(2)
	}
	t.Run("holds its last message", func(t *testing.T) {
		report := afterExit(t, snapshot.Connection{ID: 1}, snapshot.Connection{ID: 1, Unacknowledged: 26})
		expect(t, report, stalled(1), diagnose.Transport)
		expectHeadline(t, report, "26 bytes wait")
	})
	t.Run("is open on a node that was not read", func(t *testing.T) {
		report := afterExit(t, snapshot.Connection{ID: 1, Leaves: true})
		expect(t, report, stalled(0), diagnose.PeerGone, diagnose.Transport)
	})
	t.Run("has delivered all", func(t *testing.T) {
		report := afterExit(t, snapshot.Connection{ID: 1, Leaves: true, Ended: true})
		expect(t, report, confirmedDeadlock(0), diagnose.PeerGone)
	})
	t.Run("takes nothing in", func(t *testing.T) {
		report := afterExit(t, snapshot.Connection{ID: 1, Unacknowledged: 26}, snapshot.Connection{ID: 1})
		expect(t, report, confirmedDeadlock(0), diagnose.PeerGone)
	})
	t.Run("is not that of a stranger", func(t *testing.T) {
		report := afterExit(t, snapshot.Connection{}, snapshot.Connection{ID: 5, Unacknowledged: 26})
		expect(t, report, confirmedDeadlock(0), diagnose.PeerGone)
	})
}

func TestAStoppedJobWithBytesInASocketIsNoDeadlock(t *testing.T) {
	job := cycleOverTCP(t, uncountedJob)
	job.rank(0).hold(snapshot.Connection{ID: 1})
	job.rank(1).hold(snapshot.Connection{ID: 1, Unread: 17})
	for _, p := range job.procs {
		p.State = snapshot.Stopped
	}
	expect(t, job.afterPasses(1), stalled(0, 1), diagnose.Cycle, diagnose.Transport, diagnose.StoppedRank)
}

// useRDMA puts each rank on a host, which a letter names.
func (s *sketch) useRDMA(hosts string) {
	for rank, p := range s.procs {
		p.Host = hosts[rank : rank+1]
		p.Network = &snapshot.Network{Unseen: "the RDMA device uverbs0"}
	}
}

func TestATransportThatCannotBeSeen(t *testing.T) {
	t.Run("lowers the verdict and not the explanation", func(t *testing.T) {
		job := cycleOverTCP(t, uncountedJob)
		job.useRDMA("ab")
		report := job.afterPasses(enoughPasses)
		expect(t, report, stalled(0, 1), diagnose.Cycle, diagnose.Transport)
		if last := report.Findings[len(report.Findings)-1]; !strings.Contains(last.Summary, "uverbs0") {
			t.Errorf("the device is not named: %s", last.Summary)
		}
		if state := report.Processes[0].Threads[0].State; state != diagnose.Blocked {
			t.Errorf("a thread of a stall is %s", state)
		}
	})
	t.Run("does not serve a cycle within a node", func(t *testing.T) {
		job := uncountedJob(t, 3)
		for rank, source := range []mpi.Value{1, 0, 0} {
			job.rank(rank).blockInReceive(source)
		}
		job.useRDMA("aab")
		expect(t, job.afterPasses(enoughPasses), unconfirmedDeadlock(0, 1), diagnose.Cycle)
	})
	t.Run("hides nothing from counters", func(t *testing.T) {
		job := cycleOverTCP(t, countedJob)
		job.useRDMA("ab")
		expect(t, job.afterPasses(2), confirmedDeadlock(0, 1), diagnose.Cycle)
	})
	t.Run("does not hold a message that has arrived", func(t *testing.T) {
		job := uncountedJob(t, 2)
		for rank, p := range job.procs {
			p.block("MPI_Send", p.send(mpi.Value(1-rank), 7))
		}
		job.useRDMA("ab")
		expect(t, job.afterPasses(enoughPasses), unconfirmedDeadlock(0, 1), diagnose.NeedsBuffering, diagnose.Cycle)
	})
	t.Run("ends with its process", func(t *testing.T) {
		job := uncountedJob(t, 2)
		job.rank(1).blockInReceive(0)
		job.useRDMA("ab")
		job.rank(0).exit()
		expect(t, job.afterPasses(enoughPasses), unconfirmedDeadlock(0), diagnose.PeerGone)
	})
}

func TestCoresOfSeveralNodesShowNothingOfTheNetwork(t *testing.T) {
	job := uncountedJob(t, 2)
	for rank, p := range job.procs {
		p.blockInReceive(mpi.Value(1 - rank))
		p.Host = "node" + p.Rank.String()
	}
	expect(t, job.fromCores(), stalled(0, 1), diagnose.Cycle, diagnose.Transport)
}
