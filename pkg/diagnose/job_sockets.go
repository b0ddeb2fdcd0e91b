package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// This file joins the sockets that were read after one pass, and job_links.go compares such readings.

// socketReading has the TCP connections of a job at about one time.
type socketReading struct {
	// age is the number of passes that came after it.
	age  int
	ends []connectionEnd
	// endsByID indexes ends.
	endsByID map[uint64][]int
	// listeners are the processes that listen at each port.
	listeners map[uint16][]listener
	// spansNodes says that the job has, or may have, ranks in more than one network namespace.
	spansNodes bool
}

type connectionEnd struct {
	snapshot.Connection
	// owner is nil for an orphan.
	owner     *process
	namespace uint64
}

type listener struct {
	owner     *process
	namespace uint64
}

// flow is what one direction of a connection holds.
type flow struct {
	// from and to are nil for a process that is gone or is not known.
	from, to *process
	// bytes may be 0 while the connection is being made.
	bytes   int
	retried bool
}

// readSockets joins the sockets of the pass that has an age. It gives nil if no sockets were read after it.
func (j *job) readSockets(age int) *socketReading {
	r := &socketReading{age: age, endsByID: map[uint64][]int{}, listeners: map[uint16][]listener{}}
	namespaces := map[uint64]bool{}
	samples := j.snapshot.Passes[len(j.snapshot.Passes)-1-age].Processes
	for i := range samples {
		sample := &samples[i]
		owner := j.rank(sample.Rank)
		if owner != nil && sample.Network != nil && sample.Network.Sockets != nil {
			r.add(owner, sample.Network.Sockets)
			namespaces[sample.Network.Sockets.Namespace] = true
		}
	}
	if len(namespaces) == 0 {
		return nil
	}
	r.spansNodes = len(namespaces) > 1 || j.hasMissingRank()
	return r
}

func (r *socketReading) add(owner *process, sockets *snapshot.Sockets) {
	for _, port := range sockets.Listening {
		r.listeners[port] = append(r.listeners[port], listener{owner: owner, namespace: sockets.Namespace})
	}
	for _, connection := range sockets.Connections {
		r.addEnd(connectionEnd{Connection: connection, owner: owner, namespace: sockets.Namespace})
	}
	for _, connection := range sockets.Orphans {
		r.addEnd(connectionEnd{Connection: connection, namespace: sockets.Namespace})
	}
}

func (r *socketReading) addEnd(end connectionEnd) {
	r.endsByID[end.ID] = append(r.endsByID[end.ID], len(r.ends))
	r.ends = append(r.ends, end)
}

// otherEnd gives nil if no rank holds it, and it is no orphan.
func (r *socketReading) otherEnd(end *connectionEnd) *connectionEnd {
	for _, i := range r.endsByID[end.ID] {
		if other := &r.ends[i]; other != end {
			return other
		}
	}
	return nil
}

// sameEnd finds an end of another reading in this one. It may give nil.
func (r *socketReading) sameEnd(end *connectionEnd) *connectionEnd {
	for _, i := range r.endsByID[end.ID] {
		if same := &r.ends[i]; same.owner == end.owner && same.LocalPort == end.LocalPort {
			return same
		}
	}
	return nil
}

// peerAt reports whether a connection leads to a rank, and gives that if it is known.
//
// Evidence: a connection between ranks has its other end among their sockets. If that is not made yet, or an address is
// translated on the way, one of its ports is still a rank's listening one. Any other is the launcher's or the
// program's.
func (r *socketReading) peerAt(end *connectionEnd) (peer *process, leadsToRank bool) {
	if other := r.otherEnd(end); other != nil {
		return other.owner, other.owner != nil || end.owner != nil
	}
	var candidates []*process
	for _, l := range r.listeners[end.RemotePort] {
		if (l.namespace != end.namespace) == end.Leaves {
			candidates = append(candidates, l.owner)
		}
	}
	if len(candidates) == 1 {
		return candidates[0], true
	}
	isOwn := func(l listener) bool { return l.owner == end.owner }
	wasAccepted := slices.ContainsFunc(r.listeners[end.LocalPort], isOwn)
	return nil, len(candidates) > 0 || (wasAccepted && end.Leaves && r.spansNodes)
}

// flows lists what waits between ranks, but for what goes to an end that nobody reads.
//
// Evidence: TCP keeps a byte at its sender until the receiver's kernel has it, and there until it is read.
func (r *socketReading) flows(isNeverRead func(*connectionEnd) bool) []flow {
	var flows []flow
	for i := range r.ends {
		end := &r.ends[i]
		other := r.otherEnd(end)
		hasNoReader := other != nil && (other.owner == nil || isNeverRead(other))
		sends := end.maySendMessage() && !hasNoReader
		receives := end.Unread > 0 && !end.Blocking && !isNeverRead(end)
		if !sends && !receives {
			continue
		}
		peer, leadsToRank := r.peerAt(end)
		if sends && leadsToRank {
			flows = append(flows, flow{from: end.owner, to: peer, bytes: end.Unacknowledged, retried: end.Retried})
		}
		if receives && leadsToRank {
			flows = append(flows, flow{from: peer, to: end.owner, bytes: end.Unread})
		}
	}
	return flows
}

// maySendMessage reports whether an end has something to deliver that could be MPI's.
//
// Evidence: a progress loop polls many sockets, and so makes them nonblocking once they are connected. A blocking one
// counts only where the link is seen to fail.
func (end *connectionEnd) maySendMessage() bool {
	mayBePolled := !end.Blocking || end.Retried
	return end.Opening || (end.Unacknowledged > 0 && mayBePolled)
}

// hearingFromUnreadNodes has the processes with an open connection from another node, whose other end was not seen.
func (r *socketReading) hearingFromUnreadNodes() []*process {
	var hearing []*process
	for i := range r.ends {
		end := &r.ends[i]
		mayBringMessage := end.owner != nil && end.Leaves && !end.Ended && !end.Blocking
		if mayBringMessage && r.otherEnd(end) == nil {
			hearing = append(hearing, end.owner)
		}
	}
	return hearing
}
