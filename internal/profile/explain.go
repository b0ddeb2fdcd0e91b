package profile

import (
	"time"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Report is what a profile says of a job.
type Report struct {
	*snapshot.Profile
	// Ranks are in the order of the snapshot's processes. They include processes without MPI.
	Ranks []*Rank
	// Slow are the ranks that others wait for, grouped by their function. The most awaited come first.
	Slow []*Slowness
	// Shortages are of processors, and Paging the processes that wait for their memory.
	Shortages []*Shortage
	Paging    []*Rank
}

// Rank is one process.
type Rank struct {
	Process *snapshot.Process
	*snapshot.Profiled
	// Lateness is by how much its share of waiting is below that of the ranks which wait for it.
	Lateness float64
	// waiters are those ranks.
	waiters waiters
}

// Explain takes a snapshot that is united, and its profile.
func Explain(s *snapshot.Snapshot, profile *snapshot.Profile) *Report {
	report := &Report{Profile: profile}
	byKey := map[processKey]*snapshot.Profiled{}
	for i := range profile.Processes {
		p := &profile.Processes[i]
		byKey[processKey{host: p.Host, pid: p.PID}] = p
	}
	processes := s.Latest()
	for i := range processes {
		p := &processes[i]
		if profiled := byKey[processKey{host: p.Host, pid: p.PID}]; profiled != nil && profiled.Looks > 0 {
			report.Ranks = append(report.Ranks, &Rank{Process: p, Profiled: profiled})
		}
	}
	report.Slow = findSlow(profile, report.Ranks)
	report.Shortages = findShortages(report.Ranks)
	for _, rank := range report.Ranks {
		if rank.pages() {
			report.Paging = append(report.Paging, rank)
		}
	}
	return report
}

// WaitingShare is the part of its time that it has waited in MPI.
func (r *Rank) WaitingShare() float64 { return float64(r.Waiting) / float64(r.Looks) }

// Processors counts those that it has used on average. It gives false if the kernel did not say.
func (r *Rank) Processors() (float64, bool) {
	var ran time.Duration
	for _, use := range r.Cores {
		ran += use.Ran
	}
	return r.perSpan(ran), r.Span > 0 && len(r.Cores) > 0
}

func (r *Rank) perSpan(part time.Duration) float64 { return float64(part) / float64(max(r.Span, 1)) }

// FaultRate counts the pages that it has had to fetch each second.
func (r *Rank) FaultRate() float64 {
	return float64(r.MajorFaults) / max(r.Span, time.Millisecond).Seconds()
}

// pages leaves out the few faults by which a program loads its code, and memory that is swapped out but not needed.
func (r *Rank) pages() bool {
	const leastFaults, leastRate = 50, 20
	return r.MajorFaults >= leastFaults && r.FaultRate() >= leastRate
}
