package json

import (
	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Documents are made from a united snapshot, but no key holds a united rank. The keys of this file are there only if
// the job has several worlds.

type world struct {
	view.World
	MissingRanks []int `json:"missing_ranks"`
}

func newWorlds(worlds []snapshot.World, missing []int) []world {
	var objects []world
	for number, w := range worlds {
		objects = append(objects, world{
			World:        view.NewWorld(number, w),
			MissingRanks: orEmpty(rankset.OfWorld(number, missing)),
		})
	}
	return objects
}

// rankKeys name a process.
type rankKeys struct {
	World *int      `json:"world,omitzero"`
	Rank  mpi.Value `json:"rank"`
}

func newRankKeys(united mpi.Value) rankKeys {
	world, rank := snapshot.SplitRank(united)
	if rank == united {
		return rankKeys{Rank: rank}
	}
	return rankKeys{World: &world, Rank: rank}
}

// placeOf gives nil for a rank that is not united.
func placeOf(united mpi.Value) *rankKeys {
	if keys := newRankKeys(united); keys.World != nil {
		return &keys
	}
	return nil
}

// placesOf never gives nil.
func placesOf[Rank int | mpi.Value](united []Rank) []rankKeys {
	return convertAll(united, func(rank *Rank) rankKeys { return newRankKeys(mpi.Value(*rank)) })
}

// viewpoint is the united rank of the process that holds some peers, or its plain rank in a job of one world.
type viewpoint mpi.Value

func (v viewpoint) seesWorlds() bool { return rankset.IsUnited(int(v)) }

func (v viewpoint) world() int {
	world, _ := snapshot.SplitRank(mpi.Value(v))
	return world
}

// rank is Unknown for a peer of another world.
func (v viewpoint) rank(peer mpi.Value) mpi.Value { return snapshot.RankIn(v.world(), peer) }

func (v viewpoint) ranks(peers []mpi.Value) []mpi.Value {
	if !v.seesWorlds() {
		return orEmpty(peers)
	}
	return convertAll(peers, func(peer *mpi.Value) mpi.Value { return v.rank(*peer) })
}

// places is nil in a job of one world.
func (v viewpoint) places(peers []mpi.Value) []rankKeys {
	if !v.seesWorlds() {
		return nil
	}
	return placesOf(peers)
}
