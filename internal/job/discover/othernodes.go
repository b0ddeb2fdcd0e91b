package discover

import "slices"

// Nodes that are containers on one machine can share one /proc, so that each sees the others' processes.

// RunsHere reports whether a job runs on this node, and is not just seen from it.
func (f *Finder) RunsHere(job *Job) bool {
	return !f.isOnOtherNode(f.byPID[job.FirstPID()])
}

// isOnOtherNode reports whether a process and its launcher both have another host name and another network.
func (f *Finder) isOnOtherNode(p *process) bool {
	if !f.system.hasOtherHostAndNetwork(p.pid) {
		return false
	}
	launcher := p.parent
	if p.launched {
		launcher = f.lineageOf(p).launcher
	}
	// A daemon's parent is init, which is of no node.
	return launcher <= initPID || f.system.hasOtherHostAndNetwork(launcher)
}

// preferThisNode leaves out a job's processes on other nodes, unless it has none here.
func (f *Finder) preferThisNode(processes []*process) []*process {
	here := slices.DeleteFunc(slices.Clone(processes), f.isOnOtherNode)
	if len(here) == 0 {
		return processes
	}
	return here
}
