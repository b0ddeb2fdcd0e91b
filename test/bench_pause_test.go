package test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

const pauseTarget = 2 * time.Millisecond

// capturedPasses gives the passes of one capture.
func capturedPasses(b *testing.B, targets ...string) []snapshot.Pass {
	r := rankscope(b, append([]string{"capture", "-o", "-"}, targets...)...)
	s, err := snapshot.Read(strings.NewReader(r.stdout))
	must(b, err)
	return s.Passes
}

func pausesIn(passes ...snapshot.Pass) []time.Duration {
	var all []time.Duration
	for _, pass := range passes {
		for _, p := range pass.Processes {
			all = append(all, p.Paused)
		}
	}
	return all
}

// pauses gives how long each rank was held in each pass of some captures.
func pauses(b *testing.B, captures int, targets ...string) []time.Duration {
	var all []time.Duration
	for range captures {
		all = append(all, pausesIn(capturedPasses(b, targets...)...)...)
	}
	return all
}

// reportSpread gives the 99th percentile.
func reportSpread(b *testing.B, name string, times []time.Duration) time.Duration {
	slices.Sort(times)
	high := times[(len(times)*99+99)/100-1]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds(median(times)), name+"median-ms")
	b.ReportMetric(milliseconds(high), name+"p99-ms")
	return high
}

func verifyPause(b *testing.B, times []time.Duration) {
	high := reportSpread(b, "", times)
	if high >= pauseTarget {
		b.Errorf("of %d pauses the median is %v and the 99th percentile %v, whose limit is %v",
			len(times), median(times), high, pauseTarget)
	}
}

func BenchmarkThePauseOfARunningRank(b *testing.B) {
	b.Run("one at a time", func(b *testing.B) {
		job := testjob.Debian().Run(b, "mpi/steady.c", 2, "3600")
		verifyPause(b, pauses(b, 100, job.Target()))
	})
	b.Run("all at once", func(b *testing.B) {
		// A wait for a window's lock takes every pass, and all ranks are held for the last.
		const everyPass = 7
		job := testjob.Debian().Run(b, mpiWaitsSource, 2, "win_lock")
		expectVerdictAtRest(b, deadlock(), job)
		var times []time.Duration
		for range 100 {
			passes := capturedPasses(b, job.Target())
			same(b, "passes", everyPass, len(passes))
			times = append(times, pausesIn(passes[everyPass-1])...)
		}
		verifyPause(b, times)
	})
	// Here the rank takes the time, so both tools are measured alike. It has a processor to itself.
	b.Run("as the rank sees it", func(b *testing.B) {
		testjob.Need(b, "eu-stack")
		rank := &timingRank{job: testjob.Debian().Run(b, "mpi/gaps.c", 2)}
		pid := strconv.Itoa(rank.job.PIDs[0])
		var ours, peers, undisturbed []time.Duration
		for range 200 {
			ours = append(ours, rank.longestGapDuring(b, binary(b), "stacks", "--only", pid))
			peers = append(peers, rank.longestGapDuring(b, "eu-stack", "-p", pid))
			undisturbed = append(undisturbed, rank.longestGapDuring(b, "sleep", "0.02"))
		}
		reportSpread(b, "eu-stack-", peers)
		reportSpread(b, "sleep-", undisturbed)
		verifyPause(b, ours)
	})
}

// timingRank is rank 0 of gaps.c.
type timingRank struct {
	job     *testjob.Job
	answers int
}

func (r *timingRank) longestGapDuring(b *testing.B, command ...string) time.Duration {
	r.askForGap(b)
	same(b, "status of "+command[0], 0, run(b, command...).status)
	return r.askForGap(b)
}

func (r *timingRank) askForGap(b *testing.B) time.Duration {
	r.answers++
	label := fmt.Sprintf("gap %d: ", r.answers)
	r.job.Signal(syscall.SIGUSR1, r.job.PIDs[0])
	r.job.AwaitOutput(label)
	_, answer, _ := strings.Cut(r.job.Output(), label)
	microseconds, err := strconv.Atoi(strings.TrimSpace(answer))
	must(b, err)
	return time.Duration(microseconds) * time.Microsecond
}
