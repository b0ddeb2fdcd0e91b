package inspect

// This file reads the counters by which a watch tells a process that works quietly from one that stands still.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// readUsage comes before the stop, which wakes each thread and would race with its count of sleeps.
func (s *sample) readUsage() {
	describer, ok := s.image.Target.(target.Describer)
	if !ok || !s.inspector.readsUsage {
		return
	}
	pid := describer.Describe().PID
	tids, _ := procfs.ThreadIDs(pid)
	usage := &snapshot.Usage{}
	for _, tid := range tids {
		if slices.Contains(s.helperThreads, tid) {
			continue
		}
		sleeps, _ := procfs.Sleeps(tid)
		usage.Threads = append(usage.Threads, snapshot.ThreadUsage{
			ID:     tid,
			Sleeps: sleeps,
			Bytes:  procfs.BytesMoved(pid, tid),
		})
	}
	s.result.Usage = usage
}

// readSleepers gives each thread that sleeps outside MPI the fingerprint of its callers.
func (s *sample) readSleepers() {
	if s.result.Usage == nil {
		return
	}
	for i := range s.result.Usage.Threads {
		usage := &s.result.Usage.Threads[i]
		trace := s.traceOf(usage.ID)
		if trace != nil && trace.Thread.Activity == target.Sleeping && s.callOf(usage.ID) == nil {
			usage.Fingerprint = s.fingerprint(callersOfInnermostModule(trace.Frames))
		}
	}
}

// callersOfInnermostModule leaves out the C library, whose frames hold the time that is left of a sleep.
func callersOfInnermostModule(frames []stack.Frame) []stack.Frame {
	for i := range frames {
		if frames[i].Module != frames[0].Module {
			return frames[i:]
		}
	}
	return nil
}

// addOffspringUsage leaves out the job's own processes, each of which is judged by itself.
func addOffspringUsage(processes []snapshot.Process) {
	if !slices.ContainsFunc(processes, func(p snapshot.Process) bool { return p.Usage != nil }) {
		return
	}
	isOfJob := map[int]bool{}
	for i := range processes {
		isOfJob[processes[i].PID] = true
	}
	for i := range processes {
		p := &processes[i]
		if p.Usage == nil {
			continue
		}
		own := procfs.ReadUsage(p.PID)
		p.Usage.OffspringTime = own.ReapedTime
		p.Usage.OffspringTraces = own.ReapedFaults
		for _, pid := range procfs.Offspring(p.PID, func(pid int) bool { return isOfJob[pid] }) {
			used := procfs.ReadUsage(pid)
			p.Usage.OffspringTime += used.OwnTime + used.ReapedTime
			p.Usage.OffspringTraces += used.Bytes + used.ReapedFaults
		}
	}
}
