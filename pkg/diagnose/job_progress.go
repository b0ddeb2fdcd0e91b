package diagnose

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// This file compares the passes of the whole job, and job_history.go those of one thread.

// isConsistentCut reports whether all processes are known to have been in their last states at one time.
//
// Evidence: the last pass began after the one before had ended everywhere, or all nodes were watched at some one time
// and nothing moved. The second rests on their clocks.
func (j *job) isConsistentCut() bool {
	last := &j.snapshot.Passes[len(j.snapshot.Passes)-1]
	if j.singlePass || !last.Overlaps {
		return true
	}
	// The nodes were captured independently. Only a time at which all were watched, and stood still, joins them.
	return j.observationsOverlap() && !j.progressed()
}

// observationsOverlap reports whether some time lies between the first and the last sample of every live process, by
// the nodes' own clocks.
func (j *job) observationsOverlap() bool {
	var latestStart, earliestEnd time.Time
	for i := range j.processes {
		p := &j.processes[i]
		if p.State != snapshot.Live || len(p.earlier) == 0 {
			continue
		}
		if start := p.earlier[0].Time; start.After(latestStart) {
			latestStart = start
		}
		if earliestEnd.IsZero() || p.Time.Before(earliestEnd) {
			earliestEnd = p.Time
		}
	}
	return !latestStart.After(earliestEnd)
}

func (j *job) anyProcessProgressed() bool {
	for i := range j.processes {
		if j.processes[i].progressed() {
			return true
		}
	}
	return false
}

// progressed reports whether any message or request of the process has advanced, or the process has exited.
func (p *process) progressed() bool {
	if p.distributedProgressed() {
		return true
	}
	return slices.ContainsFunc(p.earlier, func(sample *snapshot.Process) bool {
		if (p.State == snapshot.Exited) != (sample.State == snapshot.Exited) {
			return true
		}
		if p.hasUnreadQueues() && carriedBytesDiffer(sample, p.sample()) {
			return true
		}
		// Passes share the state of a library that has not changed.
		return sample.MPI != p.MPI && trafficOf(sample) != trafficOf(p.sample())
	})
}

// digest is a hash in the manner of FNV-1a, over whole words.
type digest uint64

func (d *digest) add(word uint64) {
	const fnvPrime = 0x100000001b3
	*d = (*d ^ digest(word)) * fnvPrime
}

// trafficOf hashes everything in a sample that changes when communication advances.
func trafficOf(sample *snapshot.Process) digest {
	var traffic digest
	if sample.MPI == nil {
		return traffic
	}
	traffic.add(uint64(sample.MPI.Info.Activity))
	for i := range sample.MPI.Communicators {
		comm := &sample.MPI.Communicators[i]
		// A new communicator is progress too, even before it carries a message.
		traffic.add(1 + uint64(comm.Offloaded))
		for _, channel := range comm.Channels {
			if channel.Sent != 0 || channel.Received != 0 {
				traffic.add(uint64(channel.Peer)<<32 | uint64(channel.Sent)<<16 | uint64(channel.Received))
			}
		}
		traffic.addQueue(comm.Sends.Items)
		traffic.addQueue(comm.Receives.Items)
		traffic.addQueue(comm.Unexpected.Items)
	}
	return traffic
}

// addQueue leaves out probes, which come and go in a loop that polls in vain.
func (d *digest) addQueue(items []mpi.Operation) {
	for i := range items {
		if op := &items[i]; op.Kind != mpi.Probe {
			d.add(uint64(op.Sequence) + 1)
			d.add(uint64(op.Moved)<<8 | uint64(op.Status))
		}
	}
}

// anyThreadChangedCalls reports whether a thread was seen to go from one blocking call to another.
func (j *job) anyThreadChangedCalls() bool {
	for t := range j.threads {
		if t.changedCalls() {
			return true
		}
	}
	return false
}

// anyWindowChanged reports whether a window's epoch was seen to advance. Ranks that share a processor
// hand it over at the same places, so that their calls can look the same in every pass.
func (j *job) anyWindowChanged() bool {
	for i := range j.processes {
		p := &j.processes[i]
		latest := epochsOf(p.sample())
		differs := func(sample *snapshot.Process) bool { return epochsOf(sample) != latest }
		if slices.ContainsFunc(p.earlier, differs) {
			return true
		}
	}
	return false
}

// epochsOf hashes how far a sample's windows are in their epochs.
func epochsOf(sample *snapshot.Process) digest {
	var epochs digest
	for _, comm := range sample.Communicators() {
		if window := comm.Window; window != nil && window.Known {
			epochs.add(uint64(window.Completed))
			epochs.add(uint64(window.Access.Size()))
			epochs.add(uint64(window.Exposure.Size()))
			epochs.add(uint64(len(window.Locks)))
		}
	}
	return epochs
}
