package traceio

import (
	"strconv"

	"github.com/rankscope/rankscope/pkg/trace"
)

// Ranks is a trace whose containers are ranks, with messages between them.
type Ranks struct {
	Queue
	// Rank is the type of the containers.
	Rank *trace.Type

	root        *trace.Container
	messageType *trace.Type
	containers  map[int]*trace.Container
}

// NewRanks starts such a trace.
func NewRanks() *Ranks {
	r := &Ranks{root: trace.NewRoot(), containers: map[int]*trace.Container{}}
	r.Rank = r.Define(trace.DefineContainerType, "rank", r.root.Type)
	r.messageType = r.Define(trace.DefineLinkType, "message", r.root.Type)
	r.messageType.From = r.Rank
	r.messageType.To = r.Rank
	return r
}

// Container returns a rank's container, which is created at the given time if it is new.
func (r *Ranks) Container(time float64, rank int) *trace.Container {
	if r.containers[rank] == nil {
		r.containers[rank] = r.Create(time, "rank-"+strconv.Itoa(rank), r.Rank, r.root)
	}
	return r.containers[rank]
}

// Message adds a send (StartLink) or a receive (EndLink). They pair by sender, receiver and tag.
func (r *Ranks) Message(half trace.Event, from, to, tag int) {
	ownRank := from
	if half.Kind == trace.EndLink {
		ownRank = to
	}
	half.Type = r.messageType
	half.Container = r.root
	half.Peer = r.Container(half.Time, ownRank)
	half.Value = "message"
	half.Key = strconv.Itoa(from) + "_" + strconv.Itoa(to) + "_" + strconv.Itoa(tag)
	r.Add(half)
}
