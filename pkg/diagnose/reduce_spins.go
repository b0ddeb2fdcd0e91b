package diagnose

// Nothing says who will change the variables on which a thread spins, and a handler or another process might. So it is
// never deadlocked. This file passes its blame on to a thread that is more likely late.

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/target"
)

func (n *node) isSpinner() bool {
	return n.thread != nil && n.sink == sinkWorking && n.thread.spinsThroughout()
}

// spinners lists the threads that every pass saw in the same spin.
func (j *job) spinners() []*thread {
	var found []*thread
	for t := range j.threads {
		if t.node.isSpinner() {
			found = append(found, t)
		}
	}
	return found
}

// followSpins replaces the spinners among some sinks by what holds up the late threads of their processes.
func followSpins(sinks []*node) []*node {
	isListed := map[*node]bool{}
	behind := map[*process][]*node{}
	var followed []*node
	for _, n := range sinks {
		ends := []*node{n}
		if n.isSpinner() {
			if _, isKnown := behind[n.process]; !isKnown {
				behind[n.process] = n.process.sinksOfLateThreads()
			}
			if len(behind[n.process]) > 0 {
				ends = behind[n.process]
			}
		}
		for _, end := range ends {
			if !isListed[end] {
				isListed[end] = true
				followed = append(followed, end)
			}
		}
	}
	return followed
}

func (p *process) sinksOfLateThreads() []*node {
	var late []*thread
	for i := range p.threads {
		if t := &p.threads[i]; t.mayEndSpinLate() {
			late = append(late, t)
		}
	}
	return slices.DeleteFunc(sinksBehind(late), func(n *node) bool {
		return n.sink != sinkWorking || n.lastResort || n.isSpinner()
	})
}

// mayEndSpinLate is false for a thread that waits for an event. That may as well be waiting for the spinner.
func (t *thread) mayEndSpinLate() bool {
	isInLongSleep := t.System != nil && t.sleepsLong()
	return t.computes() || isInLongSleep || t.Call != nil || t.Activity == target.InIO
}
