package html

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// processDetails is what a click on a rank shows. So that like ranks have equal details, it gives other ranks as
// distances from this one (see markDistance), and thread ids as distances from the pid.
type processDetails struct {
	State   string
	Threads []threadDetails
	Queues  [][]string
	OpenMP  string
	Notes   []string
}

type threadDetails struct {
	ID, Stack int
	Says      string
	// Focus unfolds the thread's stack.
	Focus bool
}

type frameDetails struct {
	view.Frame
	// Source is the lines around Line. It starts at line First.
	Source      []string `json:",omitempty"`
	First, Line int
}

func (b *jobDataBuilder) describe(details *processDetails, process *diagnose.Process) {
	entries, _ := view.QueueEntries(b.join, process.Process, b.Options)
	details.Threads = b.threads(process)
	details.Queues = queueCells(entries, process.Rank)
	if process.OpenMP != nil {
		details.OpenMP = printableLines(view.TeamTreeText(b.Snapshot, process.Process, b.Options))
	}
	if len(entries) > maxRows || len(process.Threads) > maxRows {
		details.Notes = []string{fmt.Sprintf("Only the first %d threads and queue entries are shown.", maxRows)}
	}
	for _, problem := range b.problems(process.Process) {
		details.Notes = append(details.Notes, view.Printable(problem))
	}
}

func (b *jobDataBuilder) problems(process *snapshot.Process) []string {
	var crash, ofQueues []string
	if process.AnyCrash() != nil {
		crash = []string{diagnose.DescribeCrash(b.Snapshot, process)}
	}
	if process.MPI != nil {
		ofQueues = view.QueueProblems(process)
	}
	return slices.Concat(crash, ofQueues, process.Problems)
}

// threads also adds the stacks that the job's data lacks.
func (b *jobDataBuilder) threads(process *diagnose.Process) []threadDetails {
	var threads []threadDetails
	focus := process.Focus()
	for i := range min(len(process.Threads), maxRows) {
		thread := &process.Threads[i]
		threads = append(threads, threadDetails{
			ID:    thread.ID - process.PID,
			Stack: thread.Stack,
			Says:  markRanks(threadSummary(thread), process.Rank),
			Focus: thread == focus || thread.Culprit,
		})
		if _, known := b.data.Stacks[thread.Stack]; !known {
			b.data.Stacks[thread.Stack] = b.frames(&b.Snapshot.Stacks[thread.Stack])
		}
	}
	return threads
}

func threadSummary(thread *diagnose.Thread) string {
	var facts []string
	if thread.Number.IsNumber() {
		facts = append(facts, "OpenMP thread "+thread.Number.String())
	}
	if thread.In != "" {
		facts = append(facts, "in "+thread.In)
	}
	if thread.Doing != "" {
		doing := thread.Doing
		if thread.State != diagnose.Free {
			doing = "waits for " + doing
		}
		facts = append(facts, doing)
	}
	return strings.Join(facts, ", ")
}

// queueCells has the columns from the queue to the status.
func queueCells(entries []view.QueueEntry, own mpi.Value) [][]string {
	var rows [][]string
	for i := range min(len(entries), maxRows) {
		cells := entries[i].Cells("")
		for column := view.QueueColumn; column <= view.StatusColumn; column++ {
			cells[column] = markRanks(cells[column], own)
		}
		cells[view.PeerColumn] = markDistance(entries[i].PeerWorld, own)
		rows = append(rows, cells[view.QueueColumn:view.StatusColumn+1])
	}
	return rows
}

func (b *jobDataBuilder) frames(stack *snapshot.Stack) []frameDetails {
	frames := []frameDetails{}
	for _, frame := range stack.Frames[:min(len(stack.Frames), maxRows)] {
		details := frameDetails{Frame: view.NewFrame(frame), Line: frame.Line}
		details.Application = frame.IsUsers()
		details.Function = view.Printable(details.Function)
		details.Place = view.Printable(details.Place)
		if frame.Application && b.Source != nil {
			details.Source, details.First = excerpt(b.Source(frame.File), frame.Line)
		}
		frames = append(frames, details)
	}
	if stack.Incomplete != "" || len(stack.Frames) > maxRows {
		missing := view.Frame{Function: "(outer frames missing)", Place: view.Printable(stack.Incomplete)}
		frames = append(frames, frameDetails{Frame: missing})
	}
	return frames
}

// excerpt gives the lines around one, and the number of the first. It gives nothing if the file has no such line.
func excerpt(file []string, line int) (lines []string, first int) {
	const context, maxWidth = 3, 200
	if line < 1 || line > len(file) {
		return nil, 0
	}
	first = max(1, line-context)
	last := min(line+context, len(file))
	for _, text := range file[first-1 : last] {
		text = strings.ReplaceAll(text, "\t", "    ")
		lines = append(lines, shorten(view.Printable(text), maxWidth))
	}
	return lines, first
}

// distanceMark stands on both sides of a distance. No printable text has it. page/details.js splits texts at it.
const distanceMark = "\x01"

// markDistance gives a rank as its distance from another, if both are known.
func markDistance(rank, own mpi.Value) string {
	if !rank.IsNumber() || !own.IsNumber() || rankset.IsUnited(int(own)) {
		return view.RankText(rank)
	}
	return distanceMark + (rank - own).String() + distanceMark
}

var rankInText = regexp.MustCompile(`\b(rank|from) \d{1,8}\b`)

// markRanks makes a text printable, and turns the numbers in "rank 3" and "from 3" into marked distances.
func markRanks(text string, own mpi.Value) string {
	text = view.Printable(text)
	// Most texts name no rank, and these searches are much faster than the pattern's.
	if !strings.Contains(text, "rank ") && !strings.Contains(text, "from ") {
		return text
	}
	return rankInText.ReplaceAllStringFunc(text, func(match string) string {
		word, digits, _ := strings.Cut(match, " ")
		// The pattern allows only digits, and too few to overflow.
		rank, _ := strconv.Atoi(digits)
		return word + " " + markDistance(mpi.Value(rank), own)
	})
}
