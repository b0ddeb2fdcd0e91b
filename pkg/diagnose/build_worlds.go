package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// This file has the calls that connect worlds and part them.

const (
	phraseOtherWorld  = "a process of another world"
	phraseUnnamedPeer = phraseOtherWorld + ", which this MPI library does not name"
)

// waitForOutsider is for a call that waits for a process which may not have started yet. It may give nil.
//
// Evidence: there is none, so the call can still act. It is blamed on the ranks that are late, if there are any.
func (b *builder) waitForOutsider(t *thread, stoodStill bool) *node {
	if !stoodStill || !t.mostlyIdle() {
		return nil
	}
	return b.unlessExplained(b.addSink(sinkOutside, t.process, phraseOtherJob), b.lateRanks())
}

// senderInOtherWorld is the condition that a process can send which is none of the known ranks. It always can.
func (b *builder) senderInOtherWorld() *node {
	if len(b.worlds) == 1 || len(b.snapshot.UnreadWorlds()) > 0 {
		return b.addSink(sinkOutside, nil, phraseOtherJob)
	}
	// It is likely one of them all the same.
	return b.unlessExplained(b.addSink(sinkOutside, nil, phraseUnnamedPeer), b.lateRanks())
}

func (t *thread) isInFence() bool {
	return t.Call != nil && t.Call.InFence
}

// awaitFence makes the threads in MPI_Comm_disconnect wait for the members of both groups that have not entered it.
//
// Evidence: the launcher holds each until all have come. One that has been let go has freed the communicator, so one
// that holds it and is in no such call has yet to come. But a request can keep a freed communicator alive. Therefore
// the waiters must have stood still, or else the member must be waiting on this very communicator.
func (b *builder) awaitFence(c *collective) {
	members := b.membersOf(c.comm)
	c.setAbsent(slices.DeleteFunc(slices.Clone(members), func(rank int) bool {
		p := b.rank(mpi.Value(rank))
		return p != nil && b.mayBeInFence(p, c, members)
	}))

	var needs []*node
	isProven := true
	for _, rank := range c.waitsFor {
		p := b.rank(rank)
		switch {
		case p != nil && p.waitsOn(c.key.comm):
			needs = append(needs, p.sender)
		case p != nil && p.holds(c.key.comm) && !b.singlePass:
			needs = append(needs, p.sender)
			isProven = false
		default:
			needs = append(needs, b.mayResolve(b.senderOf(rank)))
		}
	}
	if b.hasUnreadMember(c.comm) {
		needs = append(needs, b.senderOf(mpi.Unknown))
	}
	arrival := b.allOf(needs)
	for _, t := range c.waiting {
		t.unproven = !isProven
		t.node.needs = []*node{arrival}
		if len(needs) == 0 {
			t.node.markSink(sinkOpaque)
		}
	}
}

// mayBeInFence allows for the launcher, which knows a fence by its members alone and not by their communicator.
func (j *job) mayBeInFence(p *process, c *collective, members []int) bool {
	return p.hasThread(func(t *thread) bool {
		if t.Call == nil {
			return t.node.sink == sinkOpaque
		}
		if t.collective == c || t.Call.Name == "" {
			return true
		}
		if calls.Plain(t.Call.Name) != c.key.call && calls.Plain(t.Call.Inner) != c.key.call {
			return false
		}
		comm := t.communicator()
		return comm == nil || slices.Equal(j.membersOf(comm), members)
	})
}

func (p *process) holds(key snapshot.Key) bool {
	return slices.ContainsFunc(p.Communicators(), func(comm snapshot.Communicator) bool { return comm.Key() == key })
}

// waitsOn reports whether a thread is in a call that was given the communicator itself, and not just a request.
func (p *process) waitsOn(key snapshot.Key) bool {
	return p.hasThread(func(t *thread) bool {
		_, found := t.firstAwaited(func(op operation) bool { return op.comm.Key() == key })
		return found && t.innerCall().Handle.Kind == calls.Communicator
	})
}
