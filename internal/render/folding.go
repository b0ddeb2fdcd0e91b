package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// members is a set of processes that share a row.
type members []*snapshot.Process

func (m *members) add(p *snapshot.Process) {
	if len(*m) == 0 || (*m)[len(*m)-1] != p {
		*m = push(*m, p)
	}
}

// push is append with doubling. The smaller steps of a long list leave four times its size as garbage.
func push[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list)+1)
	}
	return append(list, item)
}

func (m members) String() string {
	var pids []int
	ranks := make([]int, 0, len(m))
	for _, p := range m {
		if p.Rank.IsNumber() {
			ranks = append(ranks, int(p.Rank))
		} else {
			pids = append(pids, p.PID)
		}
	}
	var parts []string
	if len(ranks) > 0 {
		parts = append(parts, rankset.Brief(rankset.Sorted(ranks)))
	}
	if len(pids) > 0 {
		parts = append(parts, rankset.Named("pid", rankset.Sorted(pids)))
	}
	return strings.Join(parts, " ")
}

// grouped collects values under keys, in order of first appearance.
type grouped[K comparable, V any] struct {
	keys   []K
	values map[K]*V
}

func (g *grouped[K, V]) at(key K) *V {
	if g.values[key] == nil {
		if g.values == nil {
			g.values = map[K]*V{}
		}
		g.keys, g.values[key] = append(g.keys, key), new(V)
	}
	return g.values[key]
}

// relative gives a peer as "rank+1", going round the job's ends.
func relative(peer, own mpi.Value, size int) string {
	if !peer.IsNumber() || !own.IsNumber() {
		return peer.String()
	}
	offset := (int(peer-own)%size + size) % size
	if offset > size/2 {
		offset -= size
	}
	return fmt.Sprintf("rank%+d", offset)
}
