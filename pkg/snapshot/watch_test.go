package snapshot

import (
	"testing"
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
)

func watchedPart(rank mpi.Value, progress Pauses) *Snapshot {
	s := validJob()
	s.Latest()[0].Rank = rank
	s.Watch = &Watch{Duration: time.Minute, Progress: progress, Processes: []Watched{{Rank: rank}}}
	return s
}

func TestMergedWatchesHaveEachRankAndTheLatestProgress(t *testing.T) {
	moved := Pauses{Changes: 2, Current: time.Second}
	merged := must(Merge(watchedPart(1, Pauses{Current: time.Minute}), watchedPart(0, moved)))
	watch := must(readBytes(encoded(merged))).Watch
	if watch.Progress != moved || len(watch.Processes) != 2 || watch.Processes[0].Rank != 0 {
		t.Errorf("the watch is %+v", watch)
	}
}

func TestAWatchOfPartOfAJobIsDropped(t *testing.T) {
	if watch := must(Merge(watchedPart(1, Pauses{}), validJob())).Watch; watch != nil {
		t.Errorf("the watch is %+v", watch)
	}
}
