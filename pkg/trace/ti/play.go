package ti

import (
	"math"
	"slices"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
)

// firstOwnTag is above the tags that programs use.
const firstOwnTag = 1 << 30

// play is the program that reproduces a snapshot.
type play struct {
	roles []role
	tags  map[tagKey]int
	// notes have the ranks for which each holds.
	notes map[string][]int
}

type tagKey struct {
	comm snapshot.Key
	tag  mpi.Value
}

// role is one rank's part.
type role struct {
	stuck, gone bool
	waits       []transfer
	waitsFor    []mpi.Value
	// collective names one over all ranks that it waits in.
	collective string
	// before and after are what it supplies, around its own wait.
	before, after []transfer
	// meets says that it takes part in the barrier, after its own wait.
	meets bool
}

type transfer struct {
	send      bool
	peer, tag int
	bytes     int64
}

func (p *play) note(rank int, text string) { p.notes[text] = append(p.notes[text], rank) }

func (p *play) tag(key tagKey) int {
	if p.tags[key] == 0 {
		p.tags[key] = firstOwnTag + 1 + len(p.tags)
	}
	return p.tags[key]
}

// never reports whether a rank will not act again.
func (p *play) never(rank int) bool {
	return rank == anySource || p.roles[rank].stuck || p.roles[rank].gone
}

// complete gives every wait its other side.
func (p *play) complete() {
	barrier := p.planBarrier()
	type route struct{ from, to, tag int }
	sends, receives := map[route][]*transfer{}, map[route][]*transfer{}
	// The two sides of a transfer may both be waited for.
	paired := map[*transfer]bool{}
	for rank := range p.roles {
		for i := range p.roles[rank].waits {
			t := &p.roles[rank].waits[i]
			own, others, key := sends, receives, route{rank, t.peer, t.tag}
			if !t.send {
				own, others, key = receives, sends, route{t.peer, rank, t.tag}
			}
			if len(others[key]) == 0 {
				own[key] = append(own[key], t)
				continue
			}
			other := others[key][0]
			others[key], paired[t], paired[other] = others[key][1:], true, true
			t.bytes, other.bytes = max(t.bytes, other.bytes), max(t.bytes, other.bytes)
		}
	}
	for rank := range p.roles {
		r, held := &p.roles[rank], false
		for i, t := range r.waits {
			if !paired[&r.waits[i]] {
				held = held || p.never(t.peer)
				p.supply(rank, t)
			}
		}
		if (!barrier || r.collective == "") && (r.stuck && !held || len(r.waits) == 0 && len(r.waitsFor) > 0) {
			p.standIn(rank)
		}
	}
}

// planBarrier lets a barrier stand for a collective over all ranks, where that blocks the same ranks.
func (p *play) planBarrier() bool {
	first := slices.IndexFunc(p.roles, func(r role) bool { return r.collective != "" })
	if first < 0 {
		return false
	}
	inside, lacking := p.roles[first], false
	for rank, r := range p.roles {
		if r.collective != "" && (r.collective != inside.collective || r.stuck != inside.stuck || len(r.waits) > 0) || r.stuck && !inside.stuck {
			return false
		}
		lacking = lacking || r.collective == "" && p.never(rank)
	}
	if inside.stuck && !lacking {
		return false
	}
	for rank := range p.roles {
		r := &p.roles[rank]
		if r.meets = r.collective != "" || !inside.stuck; r.collective != "" {
			p.note(rank, "a barrier stands for the collective, whose sizes are not known")
		}
	}
	return true
}

func (p *play) supply(rank int, wanted transfer) {
	if wanted.peer == anySource {
		return
	}
	peer, t := &p.roles[wanted.peer], transfer{!wanted.send, rank, wanted.tag, wanted.bytes}
	if !p.roles[rank].stuck {
		peer.before = append(peer.before, t)
	} else if peer.stuck {
		peer.after = append(peer.after, t)
	}
}

// standIn replaces a wait that the format cannot carry by a receive from a rank that it waits for.
func (p *play) standIn(rank int) {
	r := &p.roles[rank]
	t := transfer{peer: rank, tag: firstOwnTag}
	for _, peer := range r.waitsFor {
		if peer >= 0 && peer < mpi.Value(len(p.roles)) && (!r.stuck || p.never(int(peer))) {
			t.peer = int(peer)
			break
		}
	}
	if t.peer != rank || r.stuck {
		r.waits = append(r.waits, t)
		p.supply(rank, t)
		p.note(rank, "a receive stands for a wait that the format cannot carry, such as a collective or a lock")
	}
}

func (t transfer) action(prefix string) action {
	name, peer := "recv", "source"
	if t.send {
		name, peer = "send", "destination"
	}
	// SimGrid counts in an int.
	return action{name: prefix + name, fields: []trace.Field{
		traceio.Int(peer, int64(t.peer)), traceio.Int("tag", int64(t.tag)), traceio.Int("count", min(t.bytes, math.MaxInt32)), traceio.Int("datatype", byteType),
	}}
}

func together(transfers []transfer) (list []action) {
	if len(transfers) == 1 {
		return []action{transfers[0].action("")}
	}
	for _, t := range transfers {
		list = append(list, t.action("i"))
	}
	if len(list) > 0 {
		list = append(list, action{name: "waitall", fields: []trace.Field{traceio.Int("requests", int64(len(transfers)))}})
	}
	return list
}

func (r *role) actions() []action {
	list := append([]action{{name: "init"}}, together(slices.Concat(r.waits, r.before))...)
	if r.meets {
		list = append(list, action{name: "barrier"})
	}
	return append(append(list, together(r.after)...), action{name: "finalize"})
}
