package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Members are the processes that are folded into one row.
type Members []*snapshot.Process

// add takes a process once, however many of its threads are added in a row.
func (m *Members) add(process *snapshot.Process) {
	if len(*m) == 0 || (*m)[len(*m)-1] != process {
		*m = appendDoubling(*m, process)
	}
}

// appendDoubling is append for very long lists. Append's own smaller steps leave four times the list as garbage.
func appendDoubling[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list)+1)
	}
	return append(list, item)
}

// String gives the ranks as "[0,3-5]", and then the pids of the processes that have no rank.
func (m Members) String() string {
	var pids []int
	ranks := make([]int, 0, len(m))
	for _, process := range m {
		if process.Rank.IsNumber() {
			ranks = append(ranks, int(process.Rank))
		} else {
			pids = append(pids, process.PID)
		}
	}
	var parts []string
	if len(ranks) > 0 {
		parts = append(parts, rankset.Listed(rankset.Sorted(ranks)))
	}
	if len(pids) > 0 {
		parts = append(parts, rankset.Named("pid", rankset.Sorted(pids)))
	}
	return strings.Join(parts, " ")
}

// peersText gives wildcards and unknown peers once each, and then the ranks as a set.
func peersText(peers []mpi.Value) string {
	var ranks []int
	var parts []string
	for _, peer := range peers {
		if peer.IsNumber() {
			ranks = append(ranks, int(peer))
		} else if !slices.Contains(parts, peer.String()) {
			parts = append(parts, peer.String())
		}
	}
	if len(ranks) > 0 {
		parts = append(parts, rankset.Listed(rankset.Sorted(ranks)))
	}
	return strings.Join(parts, " ")
}

// relativePeer gives a peer as "rank+1". The last rank and rank 0 count as neighbours, so that a ring folds.
func relativePeer(peer, own mpi.Value, jobSize int) string {
	if !peer.IsNumber() || !own.IsNumber() {
		return peer.String()
	}
	if rankset.IsUnited(int(own)) {
		return RankText(peer)
	}
	offset := (int(peer-own)%jobSize + jobSize) % jobSize
	if offset > jobSize/2 {
		offset -= jobSize
	}
	return fmt.Sprintf("rank%+d", offset)
}

// HasRank reports whether a process is one of some sorted ranks.
func HasRank(sortedRanks []int, process *snapshot.Process) bool {
	_, found := slices.BinarySearch(sortedRanks, int(process.Rank))
	return found
}
