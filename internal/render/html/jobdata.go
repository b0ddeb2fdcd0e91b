package html

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// jobData has an element for each process in the lists from Ranks to Details.
// Like ranks share their details, which is what keeps a page small.
type jobData struct {
	// Ranks and PIDs are differences from the process before. A process without a rank has noRank.
	Ranks, PIDs []int
	// Hosts index HostNames, and Details index DetailList.
	Hosts, Details []int
	Missing        []int
	HostNames      []string
	// DetailList holds [processDetails].
	DetailList []json.RawMessage
	// Stacks is keyed by the snapshot's index of a stack.
	Stacks map[int][]frameDetails
}

const noRank = -1

// The states of a process in the map. page/base.js and page/style.css have a sign and a colour for each.
const (
	stateCulprit    = "culprit"
	stateMissing    = "missing"
	stateExited     = "exited"
	stateDeadlocked = "deadlocked"
	stateBlocked    = "blocked"
	stateFree       = "free"
)

// The room for details, in bytes of JSON. This much compresses to about 3 MB.
const (
	detailsRoom        = 24 << 20
	culpritDetailsRoom = detailsRoom + detailsRoom/4
)

type jobDataBuilder struct {
	Report
	join *snapshot.Join
	data jobData
	// hostIndexes and detailIndexes find what data already holds.
	hostIndexes, detailIndexes map[string]int
	detailBytes                int
	lastRank, lastPID          int
}

func newJobData(report Report, verdict *diagnose.Report) *jobData {
	b := jobDataBuilder{
		Report: report,
		join:   report.Snapshot.Join(),
		data: jobData{
			Missing: append([]int{}, report.Snapshot.MissingRanks()...),
			Stacks:  map[int][]frameDetails{},
		},
		hostIndexes:   map[string]int{},
		detailIndexes: map[string]int{},
	}
	for i := range verdict.Processes {
		process := &verdict.Processes[i]
		b.addProcess(process, processState(process, verdict.Culprits))
	}
	return new(b.data)
}

func processState(process *diagnose.Process, culprits []int) string {
	hasCulpritThread := slices.ContainsFunc(process.Threads, func(t diagnose.Thread) bool { return t.Culprit })
	switch {
	case hasCulpritThread || view.HasRank(culprits, process.Process):
		return stateCulprit
	case process.State == snapshot.Unreadable:
		return stateMissing
	case process.State == snapshot.Exited:
		return stateExited
	case hasThreadIn(process, diagnose.Deadlocked):
		return stateDeadlocked
	case hasThreadIn(process, diagnose.Blocked):
		return stateBlocked
	default:
		return stateFree
	}
}

func hasThreadIn(process *diagnose.Process, state diagnose.State) bool {
	return slices.ContainsFunc(process.Threads, func(t diagnose.Thread) bool { return t.State == state })
}

func (b *jobDataBuilder) addProcess(process *diagnose.Process, state string) {
	details := processDetails{State: state}
	chosen := b.Options.Ranks == nil || b.Options.Lists(process.Process)
	if chosen && b.hasRoom(state) {
		b.describe(&details, process)
	} else {
		details.Notes = []string{"Its details are left out. Make a report with --ranks to see them."}
	}
	rank := int(max(process.Rank, noRank))
	b.data.Ranks = append(b.data.Ranks, rank-b.lastRank)
	b.data.PIDs = append(b.data.PIDs, process.PID-b.lastPID)
	b.data.Hosts = append(b.data.Hosts, b.hostIndex(process.Host))
	b.data.Details = append(b.data.Details, b.detailIndex(details))
	b.lastRank = rank
	b.lastPID = process.PID
}

func (b *jobDataBuilder) hasRoom(state string) bool {
	if state == stateCulprit {
		return b.detailBytes < culpritDetailsRoom
	}
	return b.detailBytes < detailsRoom
}

func (b *jobDataBuilder) hostIndex(host string) int {
	index, known := b.hostIndexes[host]
	if !known {
		index = len(b.data.HostNames)
		b.hostIndexes[host] = index
		b.data.HostNames = append(b.data.HostNames, view.Printable(cmp.Or(host, "unknown node")))
	}
	return index
}

func (b *jobDataBuilder) detailIndex(details processDetails) int {
	// Strings, integers and booleans always encode.
	encoded, _ := json.Marshal(details)
	index, known := b.detailIndexes[string(encoded)]
	if !known {
		index = len(b.data.DetailList)
		b.detailIndexes[string(encoded)] = index
		b.data.DetailList = append(b.data.DetailList, encoded)
		b.detailBytes += len(encoded)
	}
	return index
}
