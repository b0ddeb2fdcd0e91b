package view

import (
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// ThreadName names one thread as a row of the verdict's table would.
func ThreadName(process *diagnose.Process, thread *diagnose.Thread) string {
	group := ThreadGroup{
		Members:       Members{process.Process},
		threads:       []*diagnose.Thread{thread},
		multithreaded: len(process.Threads) > 1,
	}
	return group.Who()
}

// Who names the ranks of a group and, where they have several, its threads.
func (g *ThreadGroup) Who() string {
	if g.child != "" {
		return g.whoOfChildren()
	}
	ranks := g.Members.String()
	if !g.multithreaded {
		return ranks
	}
	numbers, allNumbered := g.threadNumbers()
	oneThread := len(g.threads) == 1
	sameOnEachRank := len(numbers)*len(g.Members) == len(g.threads)
	switch {
	case allNumbered && oneThread && g.numbersCanRepeat():
		return fmt.Sprintf("%s thread %d (tid %d)", ranks, numbers[0], g.threads[0].ID)
	case allNumbered && sameOnEachRank:
		return ranks + " " + rankset.Named("thread", numbers)
	case oneThread:
		return fmt.Sprintf("%s tid %d", ranks, g.threads[0].ID)
	case len(g.threads) > len(g.Members):
		return fmt.Sprintf("%s (%d threads)", ranks, len(g.threads))
	default:
		return ranks
	}
}

// threadNumbers gives the distinct OpenMP thread numbers, and whether every thread has one.
func (g *ThreadGroup) threadNumbers() (numbers []int, allNumbered bool) {
	for _, thread := range g.threads {
		if thread.Number.IsNumber() {
			numbers = append(numbers, int(thread.Number))
		}
	}
	allNumbered = len(numbers) == len(g.threads)
	return rankset.Sorted(numbers), allNumbered
}

// numbersCanRepeat reports that the first member has more than its initial region and one team.
// Each team numbers its threads from 0.
func (g *ThreadGroup) numbersCanRepeat() bool {
	openMP := g.Members[0].OpenMP
	return openMP != nil && len(openMP.Regions) > 2
}

// ThreadRows gives a row for each group, with the cells: who, in, at, waits for, notes.
func ThreadRows(groups []*ThreadGroup) []Row {
	rows := make([]Row, len(groups))
	for i, group := range groups {
		rows[i] = group.row()
	}
	return rows
}

func (g *ThreadGroup) row() Row {
	var notes []string
	waitsFor := g.awaitedRanks()
	if waitsFor == "" && g.State != diagnose.Free {
		waitsFor = g.Doing
	} else if g.Doing != "" {
		notes = append(notes, g.Doing)
	}
	style := Plain
	marker := "  "
	if g.Culprit {
		style = Strong
		marker = "> "
		if location := g.location(); location != "" {
			notes = append(notes, location)
		}
	}
	return Row{
		Style: style,
		Cells: []string{marker + g.Who(), g.In, g.At, OrDash(waitsFor), strings.Join(notes, "; ")},
	}
}

// awaitedRanks is empty if the group waits for no rank.
func (g *ThreadGroup) awaitedRanks() string {
	const maxThreadsListed = 64
	// A single thread's own peers say more than their distances do.
	if g.waitsFor != "" && len(g.threads) != 1 {
		return g.waitsFor
	}
	if len(g.threads) > maxThreadsListed && len(g.threads[0].WaitsFor) > 0 {
		return "various peers"
	}
	var peers []mpi.Value
	for _, thread := range g.threads {
		peers = append(peers, thread.WaitsFor...)
	}
	return peersText(peers)
}

// location says where to attach a debugger. It is empty unless the group is a single rank.
func (g *ThreadGroup) location() string {
	process := g.Members[0]
	switch {
	case g.child != "":
		return g.locationOfChild()
	case len(g.Members) > 1 || process.PID == 0 || !process.Rank.IsNumber():
		return ""
	case process.Host == "":
		return fmt.Sprintf("pid %d", process.PID)
	default:
		return fmt.Sprintf("%s, pid %d", process.Host, process.PID)
	}
}
