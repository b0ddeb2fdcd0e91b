package cluster

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// causeJobEnded is the failure of a node that has given neither a snapshot nor a reason.
const causeJobEnded = "the job has ended there"

// mergeReplies joins the nodes' snapshots. It deletes the replies that have none.
func (c *Cluster) mergeReplies(job Job, replies map[string]*Reply) (*snapshot.Snapshot, error) {
	var parts []*snapshot.Snapshot
	for _, node := range sortedNodes(replies) {
		reply := replies[node]
		part, err := snapshot.Read(bytes.NewReader(reply.Snapshot))
		if err != nil {
			c.noteFailure(node, cmp.Or(reply.Problem, causeJobEnded))
			delete(replies, node)
			continue
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		endedEverywhere := len(c.failures) == 1 && c.failures[causeJobEnded] != nil
		if !endedEverywhere {
			return nil, errUnreadableJob
		}
		clear(c.failures)
		return nil, fmt.Errorf("%w: it has just ended", ErrNoJob)
	}
	merged, err := snapshot.Merge(parts...)
	if err != nil {
		return nil, err
	}
	markExitedRanks(merged, job)
	return merged, nil
}

// markExitedRanks records the missing ranks as exited, if the nodes have seen just as many ranks end.
//
// Evidence: each node counts only ranks that it has proven to have ended, and each of those is missing here. A rank
// that is missing for another reason, such as a node that has failed, makes the two numbers differ.
func markExitedRanks(s *snapshot.Snapshot, job Job) {
	if job.ExitedUnnumbered == 0 || s.Worlds() != nil {
		return
	}
	missing := s.MissingRanks()
	if len(missing) != job.ExitedUnnumbered {
		return
	}
	last := &s.Passes[len(s.Passes)-1]
	for _, rank := range missing {
		exited := snapshot.Process{Rank: mpi.Value(rank), JobSize: job.Size, State: snapshot.Exited}
		last.Processes = append(last.Processes, exited)
	}
	slices.SortStableFunc(last.Processes, func(a, b snapshot.Process) int { return cmp.Compare(a.Rank, b.Rank) })
}
