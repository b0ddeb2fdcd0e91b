package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// pageData is what the page's script gets. It is no interface for other programs.
type pageData struct {
	Job      *jobData
	Timeline *timelineData
}

// jobData has a place for each process in the lists from Ranks to Details. Like ranks share their details, which is what keeps a page small.
type jobData struct {
	// Ranks and PIDs are differences from the one before. A process without a rank has -1.
	Ranks, PIDs, Hosts, Details []int
	Missing                     []int
	HostNames                   []string
	DetailList                  []json.RawMessage
	Stacks                      map[int][]frameData
}

// detailData is what a click on a rank shows. Its texts have ranks as distances from this one, between the marks of relativeMark.
type detailData struct {
	State   string
	Threads []threadData
	Queues  [][]string
	OpenMP  string
	Notes   []string
}

type threadData struct {
	// ID counts from the pid.
	ID, Stack int
	Says      string
	Focus     bool
}

type frameData struct {
	Function, Place string
	Application     bool
	// Source starts at line First.
	Source      []string `json:",omitempty"`
	First, Line int
}

var namedRank = regexp.MustCompile(`\b(rank|from) \d{1,8}\b`)

func relativeRanks(text string, own mpi.Value) string {
	if text = Printable(text); !strings.Contains(text, "rank ") && !strings.Contains(text, "from ") {
		return text
	}
	return namedRank.ReplaceAllStringFunc(text, func(words string) string {
		word, number, _ := strings.Cut(words, " ")
		rank, _ := strconv.Atoi(number)
		return word + " " + relativeMark(mpi.Value(rank), own)
	})
}

func relativeMark(rank, own mpi.Value) string {
	if !rank.IsNumber() || !own.IsNumber() {
		return rank.String()
	}
	return "\x01" + (rank - own).String() + "\x01"
}

func processState(p *diagnose.Process, culprits []int) string {
	_, culprit := slices.BinarySearch(culprits, int(p.Rank))
	some := func(state diagnose.State) bool {
		return slices.ContainsFunc(p.Threads, func(t diagnose.Thread) bool { return t.State == state })
	}
	switch {
	case culprit || slices.ContainsFunc(p.Threads, func(t diagnose.Thread) bool { return t.Culprit }):
		return "culprit"
	case p.State == snapshot.Unreadable:
		return "missing"
	case p.State == snapshot.Exited:
		return "exited"
	case some(diagnose.Deadlocked):
		return "deadlocked"
	case some(diagnose.Blocked):
		return "blocked"
	}
	return "free"
}

func (r *reportPage) newJobData() *jobData {
	// This much compresses to about 3 MB.
	const room = 24 << 20
	s, join := r.Snapshot, r.Snapshot.Join()
	d := &jobData{Missing: list(s.MissingRanks()), Stacks: map[int][]frameData{}}
	hosts, details, used := map[string]int{}, map[string]int{}, 0
	var rank, pid int
	for i := range r.Verdict.Processes {
		p := &r.Verdict.Processes[i]
		detail := detailData{State: processState(p, r.Verdict.Culprits), Notes: []string{"Its details are left out. Make a report with --ranks to see them."}}
		if (used < room || detail.State == "culprit" && used < room+room/4) && (r.Ranks == nil || r.lists(p.Process)) {
			r.fill(&detail, p, join, d)
		}
		text, _ := json.Marshal(detail)
		if _, known := details[string(text)]; !known {
			details[string(text)], d.DetailList, used = len(details), append(d.DetailList, text), used+len(text)
		}
		if _, known := hosts[p.Host]; !known {
			hosts[p.Host], d.HostNames = len(hosts), append(d.HostNames, Printable(cmp.Or(p.Host, "unknown node")))
		}
		own := int(max(p.Rank, -1))
		d.Ranks, d.PIDs, d.Hosts, d.Details = append(d.Ranks, own-rank), append(d.PIDs, p.PID-pid), append(d.Hosts, hosts[p.Host]), append(d.Details, details[string(text)])
		rank, pid = own, p.PID
	}
	return d
}

func (r *reportPage) fill(detail *detailData, p *diagnose.Process, join *snapshot.Join, d *jobData) {
	s, focus := r.Snapshot, p.Focus()
	detail.Notes = nil
	for i := range p.Threads[:min(len(p.Threads), pageRows)] {
		t := &p.Threads[i]
		var facts []string
		if t.Number.IsNumber() {
			facts = append(facts, "OpenMP thread "+t.Number.String())
		}
		if t.In != "" {
			facts = append(facts, "in "+t.In)
		}
		if t.Doing != "" && t.State == diagnose.Free {
			facts = append(facts, t.Doing)
		} else if t.Doing != "" {
			facts = append(facts, "waits for "+t.Doing)
		}
		says := relativeRanks(strings.Join(facts, ", "), p.Rank)
		if detail.Threads = append(detail.Threads, threadData{t.ID - p.PID, t.Stack, says, t == focus || t.Culprit}); d.Stacks[t.Stack] == nil {
			d.Stacks[t.Stack] = r.frames(&s.Stacks[t.Stack])
		}
	}
	entries, _ := entriesOf(join, p.Process, r.Options)
	for _, e := range entries[:min(len(entries), pageRows)] {
		cells := e.cells("")[1:len(queueHeader())]
		for i := range cells {
			cells[i] = relativeRanks(cells[i], p.Rank)
		}
		cells[2] = relativeMark(e.peerWorld, p.Rank)
		detail.Queues = append(detail.Queues, cells)
	}
	if len(entries) > pageRows || len(p.Threads) > pageRows {
		detail.Notes = append(detail.Notes, fmt.Sprintf("Only the first %d threads and queue entries are shown.", pageRows))
	}
	if p.Crash != nil {
		detail.Notes = append(detail.Notes, Printable(diagnose.DescribeCrash(s, p.Process)))
	}
	var problems grouped[string, members]
	if p.MPI != nil {
		noteProblems(&problems, p.Process)
	}
	for _, note := range slices.Concat(problems.keys, p.Problems) {
		detail.Notes = append(detail.Notes, Printable(note))
	}
	if p.OpenMP != nil {
		detail.OpenMP = pageSafe(strings.Join(describeOpenMP(s, p.Process, r.Options), "\n"))
	}
}

func (r *reportPage) frames(stack *snapshot.Stack) []frameData {
	const around, widest = 3, 200
	frames := []frameData{}
	for _, frame := range stack.Frames[:min(len(stack.Frames), pageRows)] {
		step := newStep(frame)
		f := frameData{Function: Printable(step.function), Place: Printable(step.place), Application: frame.Application, Line: frame.Line}
		if frame.Application && r.Source != nil {
			if lines := r.Source(frame.File); frame.Line > 0 && frame.Line <= len(lines) {
				f.First = max(1, frame.Line-around)
				for _, line := range lines[f.First-1 : min(frame.Line+around, len(lines))] {
					f.Source = append(f.Source, shortened(Printable(strings.ReplaceAll(line, "\t", "    ")), widest))
				}
			}
		}
		frames = append(frames, f)
	}
	if stack.Incomplete != "" || len(stack.Frames) > pageRows {
		frames = append(frames, frameData{Function: "(outer frames missing)", Place: Printable(stack.Incomplete)})
	}
	return frames
}
