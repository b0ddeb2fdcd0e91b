package profile

// This file finds the ranks that wait for a processor.

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
)

// Shortage is the threads of one node that may run on the same cores, and wait for them.
type Shortage struct {
	Ranks []*Rank
	Host  string
	// Cores is a list such as "0-3", of CoreCount cores.
	Cores     string
	CoreCount int
	// Wanted counts the processors that the threads could have used on average, and Got those that they have.
	Wanted, Got float64
}

// IsOwn reports whether the threads crowd each other out. If not, something else takes their cores or limits them.
func (s *Shortage) IsOwn() bool {
	const margin = 1.15
	return s.CoreCount > 0 && s.Wanted > margin*float64(s.CoreCount)
}

func findShortages(ranks []*Rank) []*Shortage {
	// A thread that hardly runs can wait for a large part of that, and lose nothing.
	const leastQueued, leastPartQueued = 0.1, 0.25
	type place struct{ host, cores string }
	var shortages []*Shortage
	byPlace := map[place]*Shortage{}
	for _, rank := range ranks {
		for _, use := range rank.Cores {
			ran, queued := rank.perSpan(use.Ran), rank.perSpan(use.Queued)
			if queued < leastQueued || queued < leastPartQueued*(ran+queued) {
				continue
			}
			key := place{host: rank.Host, cores: use.Cores}
			if byPlace[key] == nil {
				byPlace[key] = &Shortage{Host: rank.Host, Cores: use.Cores, CoreCount: countCores(use.Cores)}
				shortages = append(shortages, byPlace[key])
			}
			shortage := byPlace[key]
			shortage.Ranks = append(shortage.Ranks, rank)
			shortage.Wanted += ran + queued
			shortage.Got += ran
		}
	}
	slices.SortStableFunc(shortages, func(a, b *Shortage) int { return cmp.Compare(a.Got/a.Wanted, b.Got/b.Wanted) })
	return shortages
}

// countCores gives 0 for what is no list.
func countCores(list string) int {
	ranges, _ := rankset.Parse(list)
	count := 0
	for _, r := range ranges {
		count += r.Last - r.First + 1
	}
	return count
}
