package view

import (
	"fmt"
	"time"

	"github.com/rankscope/rankscope/internal/base/brief"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// ListedWatched returns the processes of a watch that a view shows.
func (o Options) ListedWatched(watch *snapshot.Watch) []snapshot.Watched {
	var listed []snapshot.Watched
	for _, p := range watch.Processes {
		if o.Lists(&snapshot.Process{Rank: p.Rank}) {
			listed = append(listed, p)
		}
	}
	return listed
}

// standstillKey is the same for the processes that a watch has seen do about the same.
type standstillKey struct {
	conduct                          snapshot.Conduct
	still, quiet, computing, waiting int64
	// alone keeps a process from being folded.
	alone int
}

type standstillGroup struct {
	members            Members
	conduct            snapshot.Conduct
	still, quiet       bounds[time.Duration]
	computing, waiting bounds[int]
}

// bounds are the least and the greatest of some values.
type bounds[T int | time.Duration] struct {
	least, most T
	isSet       bool
}

func (b *bounds[T]) add(value T) {
	if !b.isSet {
		*b = bounds[T]{least: value, most: value, isSet: true}
	}
	b.least = min(b.least, value)
	b.most = max(b.most, value)
}

func (b *bounds[T]) text(format func(T) string) string {
	least, most := format(b.least), format(b.most)
	if least == most {
		return least
	}
	return least + " to " + most
}

// StandstillRows have the ranks, their standstill, their shares of computing and of waiting, and their last message.
func StandstillRows(s *snapshot.Snapshot, o Options) []Row {
	watch := s.Watch
	var groups orderedMap[standstillKey, standstillGroup]
	for i, p := range o.ListedWatched(watch) {
		key := keyOfWatched(p, watch.Duration)
		if o.All {
			key.alone = i
		}
		groups.at(key).add(p)
	}
	rows := make([]Row, len(groups.values))
	for i, group := range groups.values {
		waiting, lastMessage := group.waiting.text(percentText), group.lastMessage(watch.Duration)
		if s.Size() == 0 {
			waiting, lastMessage = Dash, Dash
		}
		rows[i] = PlainRow("  "+group.members.String(), group.standstill(watch.Duration),
			group.computing.text(percentText), waiting, lastMessage)
	}
	return rows
}

// keyOfWatched has times in tenths of the watch, where only the whole of it is ten, and shares in rounded thirds.
func keyOfWatched(p snapshot.Watched, whole time.Duration) standstillKey {
	tenths := func(part time.Duration) int64 { return int64(10 * min(part, whole) / max(whole, 1)) }
	thirds := func(count int) int64 { return int64(3*percentOfLooks(count, p)+50) / 100 }
	return standstillKey{
		conduct:   p.Conduct,
		still:     tenths(p.Still),
		quiet:     tenths(p.Quiet),
		computing: thirds(p.Computing),
		waiting:   thirds(p.Waiting),
	}
}

func percentOfLooks(count int, p snapshot.Watched) int { return 100 * count / max(p.Looks, 1) }

func percentText(percent int) string { return fmt.Sprintf("%d%%", percent) }

func (g *standstillGroup) add(p snapshot.Watched) {
	g.members.add(&snapshot.Process{Rank: p.Rank, PID: p.PID})
	g.conduct = p.Conduct
	g.still.add(p.Still)
	g.quiet.add(p.Quiet)
	g.computing.add(percentOfLooks(p.Computing, p))
	g.waiting.add(percentOfLooks(p.Waiting, p))
}

func (g *standstillGroup) standstill(whole time.Duration) string {
	span := "for the last " + g.still.text(brief.Duration)
	if g.still.least >= whole {
		span = brief.Span(whole, whole)
	}
	switch g.conduct {
	case snapshot.StandsStill:
		return span
	case snapshot.IsStopped:
		return span + ", stopped"
	case snapshot.Computes:
		return "no, computes"
	case snapshot.Talks:
		return "no, talks"
	case snapshot.Works:
		return "no, is at work"
	case snapshot.HasExited:
		return "has exited"
	default:
		return "not known"
	}
}

func (g *standstillGroup) lastMessage(whole time.Duration) string {
	switch {
	case g.conduct == snapshot.HasExited, g.conduct == snapshot.NotJudged:
		return Dash
	case g.quiet.least >= whole:
		return "none seen"
	case g.quiet.most == 0:
		return "just now"
	default:
		return g.quiet.text(brief.Duration) + " ago"
	}
}
