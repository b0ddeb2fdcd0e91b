package view

import (
	"fmt"
	"path"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// World is one of several in a job. It is also its JSON.
type World struct {
	World   int    `json:"world"`
	Name    string `json:"name"`
	Spawned bool   `json:"spawned"`
	Size    int    `json:"size"`
}

// NewWorld gives a world its number.
func NewWorld(number int, world snapshot.World) World {
	return World{World: number, Name: world.Name, Spawned: world.Spawned, Size: world.Size}
}

// WorldNotes says what each world of a united job is. It is empty for a job of one world.
func WorldNotes(s *snapshot.Snapshot) []string {
	worlds := s.Worlds()
	if worlds == nil {
		return nil
	}
	programs := make([]string, len(worlds))
	for _, process := range s.Latest() {
		number, rank := snapshot.SplitRank(process.Rank)
		if rank.IsNumber() && programs[number] == "" && process.Command != "" {
			programs[number] = " of " + path.Base(process.Command)
		}
	}
	const maxNotes = 8
	var notes []string
	for number, world := range worlds {
		if number == maxNotes {
			return append(notes, Count(len(worlds)-maxNotes, "more world", "more worlds")+".")
		}
		origin := ""
		if world.Spawned {
			origin = " (spawned)"
		}
		ranks := Count(world.Size, "rank", "ranks")
		notes = append(notes, fmt.Sprintf("World %d%s: %s%s.", number, origin, ranks, programs[number]))
	}
	return notes
}

// RankText gives "3", "3 of world 1", "any" or "?".
func RankText(rank mpi.Value) string {
	if !rank.IsNumber() {
		return rank.String()
	}
	return rankset.Number(int(rank))
}
