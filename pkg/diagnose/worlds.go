package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// A job of several worlds is diagnosed as one, by its united ranks. This file gives the result back in each world's
// own ranks.

// United returns the report on [snapshot.Snapshot.United], whose Culprits and WaitsFor reach across worlds. For a job
// of one world it is r itself.
func (r *Report) United() *Report {
	if r.united != nil {
		return r.united
	}
	return r
}

// inOwnRanks takes the report on the united form of a snapshot.
func inOwnRanks(united *Report, s *snapshot.Snapshot) *Report {
	own := *united
	own.united = united
	own.Culprits = rankset.OfWorld(0, united.Culprits)

	results := map[sampleKey][]*Process{}
	for i := range united.Processes {
		key := keyOfSample(united.Processes[i].Process)
		results[key] = append(results[key], &united.Processes[i])
	}
	var peers ownPeers
	latest := s.Latest()
	originals := map[*snapshot.Process]*snapshot.Process{}
	own.Processes = make([]Process, len(latest))
	for i := range latest {
		key := keyOfSample(&latest[i])
		result := results[key][0]
		results[key] = results[key][1:]
		originals[result.Process] = &latest[i]
		own.Processes[i] = Process{Process: &latest[i], Threads: peers.threads(result, result.Rank)}
	}
	own.Children = slices.Clone(united.Children)
	for i := range own.Children {
		child := &own.Children[i]
		child.Threads = peers.threads(&child.Process, child.Owner.Rank)
		child.Owner = originals[child.Owner]
	}
	return &own
}

// sampleKey is the same for a process and its united form. Only processes that have exited can share one.
type sampleKey struct {
	pidOnHost
	job string
}

func keyOfSample(p *snapshot.Process) sampleKey {
	return sampleKey{pidOnHost: placeOf(p), job: p.Job}
}

// ownPeers translates each list of ranks once for each world, since the members of a collective share a long one.
type ownPeers struct {
	lists map[peersOfWorld][]mpi.Value
}

type peersOfWorld struct {
	first *mpi.Value
	world int
}

func (o *ownPeers) threads(p *Process, rank mpi.Value) []Thread {
	threads := slices.Clone(p.Threads)
	for i := range threads {
		t := &threads[i]
		t.WaitsFor = o.translate(t.WaitsFor, worldOf(rank))
		if t.Joint != nil {
			t.Joint = &JointWait{In: t.Joint.In, WaitsFor: o.translate(t.Joint.WaitsFor, worldOf(rank))}
		}
	}
	return threads
}

func (o *ownPeers) translate(united []mpi.Value, world int) []mpi.Value {
	if len(united) == 0 {
		return united
	}
	if o.lists == nil {
		o.lists = map[peersOfWorld][]mpi.Value{}
	}
	key := peersOfWorld{first: &united[0], world: world}
	if o.lists[key] == nil {
		own := make([]mpi.Value, len(united))
		for i, peer := range united {
			own[i] = snapshot.RankIn(world, peer)
		}
		slices.Sort(own)
		o.lists[key] = slices.Compact(own)
	}
	return o.lists[key]
}

func worldOf(rank mpi.Value) int {
	world, _ := snapshot.SplitRank(rank)
	return world
}
