package view

import (
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// QueueSummary is a job's queues, with like ranks folded.
type QueueSummary struct {
	// Rows come in blocks, one for each set of ranks whose queues read the same. A block's first row names the ranks.
	Rows []Row
	// Notes say what has no row, and Problems what could not be read.
	Notes, Problems []string
}

// busyProcess is a process whose queues are not empty.
type busyProcess struct {
	process *snapshot.Process
	entries []QueueEntry
}

// SummarizeQueues folds the queues of a job. The rows of firstRanks, which are sorted, come before the others.
func SummarizeQueues(s *snapshot.Snapshot, o Options, firstRanks []int) QueueSummary {
	var busy []busyProcess
	var idle Members
	var membersByProblem orderedMap[string, Members]
	hidden := 0
	join := s.Join()
	for _, process := range o.Listed(s) {
		entries, internal := QueueEntries(join, process, o)
		hidden += internal
		problems := QueueProblems(process)
		if len(entries)+len(problems) == 0 {
			problems = unlistedWait(process)
		}
		for _, problem := range problems {
			membersByProblem.at(problem).add(process)
		}
		if len(entries) > 0 {
			busy = appendDoubling(busy, busyProcess{process: process, entries: entries})
		} else if len(problems) == 0 {
			idle.add(process)
		}
	}

	summary := QueueSummary{
		Rows:  foldQueues(moveToFront(busy, firstRanks), s.Size(), o),
		Notes: queueNotes(idle, hidden),
	}
	for i := range min(len(membersByProblem.keys), ScreenRows) {
		summary.Problems = append(summary.Problems, membersByProblem.values[i].String()+" "+membersByProblem.keys[i])
	}
	return summary
}

func queueNotes(idle Members, hidden int) []string {
	var notes []string
	if len(idle) > 0 {
		notes = append(notes, "Nothing pending on "+idle.String()+".")
	}
	if hidden > 0 {
		entries := Count(hidden, "entry", "entries")
		notes = append(notes, "The library has "+entries+" of its own, for collectives: see `queues --internal`.")
	}
	return notes
}

// moveToFront keeps the order among the processes that it moves, and among the others.
func moveToFront(busy []busyProcess, sortedRanks []int) []busyProcess {
	if len(sortedRanks) == 0 {
		return busy
	}
	var front, back []busyProcess
	for _, b := range busy {
		if HasRank(sortedRanks, b.process) {
			front = appendDoubling(front, b)
		} else {
			back = appendDoubling(back, b)
		}
	}
	return append(front, back...)
}

// foldQueues gives peers as distances only if their ranks overflow the screen, and if that saves rows.
func foldQueues(busy []busyProcess, jobSize int, o Options) []Row {
	exact := queueRows(busy, o, exactPeerText)
	if len(exact) <= ScreenRows || o.All {
		return exact
	}
	relative := queueRows(busy, o, func(entry *QueueEntry, own mpi.Value) string {
		return relativePeer(entry.PeerWorld, own, jobSize)
	})
	if len(relative) < len(exact) {
		return relative
	}
	return exact
}

// peerWording words the peer of an entry that belongs to the rank own.
type peerWording func(entry *QueueEntry, own mpi.Value) string

func exactPeerText(entry *QueueEntry, _ mpi.Value) string {
	if _, rank := snapshot.SplitRank(entry.PeerWorld); entry.Peer != rank {
		return fmt.Sprintf("%s (local %v)", RankText(entry.PeerWorld), entry.Peer)
	}
	return RankText(entry.PeerWorld)
}

// queueBlock is the rows of a set of ranks whose queues read the same.
type queueBlock struct {
	members Members
	rows    []Row
}

// queueRows shares the screen among the blocks, if they do not all fit.
func queueRows(busy []busyProcess, o Options, peerText peerWording) []Row {
	const minBlockRows = 4
	blocks := queueBlocks(busy, peerText)
	total := 0
	for _, block := range blocks {
		total += len(block.rows)
	}
	mustShorten := total > ScreenRows && !o.All
	var rows []Row
	for _, block := range blocks {
		share := max(ScreenRows/len(blocks), minBlockRows)
		if mustShorten && len(block.rows) > share {
			block.rows = shortenBlock(block.rows, share)
		}
		block.rows[0].Cells[RanksColumn] = block.members.String()
		rows = append(rows, block.rows...)
	}
	return rows
}

func queueBlocks(busy []busyProcess, peerText peerWording) []*queueBlock {
	var blocksByText orderedMap[string, queueBlock]
	for _, b := range busy {
		rows := make([]Row, len(b.entries))
		var text strings.Builder
		for i := range b.entries {
			entry := &b.entries[i]
			rows[i].Cells = entry.Cells(peerText(entry, b.process.Rank))
			if entry.awaited {
				rows[i].Style = Strong
			}
			text.WriteString(strings.Join(rows[i].Cells, "\x00"))
		}
		block := blocksByText.at(text.String())
		block.members.add(b.process)
		block.rows = rows
	}
	return blocksByText.values
}

// shortenBlock cuts a block to limit rows, of which the last counts what is left out.
// It keeps the awaited rows, which are the strong ones, and fills up with the first of the others.
func shortenBlock(rows []Row, limit int) []Row {
	room := limit - 1
	roomForOthers := room
	for _, row := range rows {
		if row.Style == Strong {
			roomForOthers--
		}
	}
	var kept []Row
	for _, row := range rows {
		if len(kept) == room {
			break
		}
		if row.Style == Strong {
			kept = append(kept, row)
		} else if roomForOthers > 0 {
			kept = append(kept, row)
			roomForOthers--
		}
	}
	return append(kept, Row{Style: Faint, Cells: []string{
		QueueColumn:  "...",
		StatusColumn: fmt.Sprintf("%d more: see --all", len(rows)-len(kept)),
	}})
}
