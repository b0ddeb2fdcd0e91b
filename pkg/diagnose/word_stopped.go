package diagnose

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// This file has the findings on processes that a signal has stopped. They are made whatever the verdict.

// explainStopped tells of stopped ranks, and of those that they hold up.
func (w *writer) explainStopped() {
	stopped := w.stoppedProcesses()
	if len(stopped) == 0 {
		return
	}
	if w.singlePass {
		w.explainStoppedJob(stopped)
		return
	}
	summary := processSubject(stopped, "is", "are") + " stopped by a signal"
	if w.sinks.has(sinkStopped) {
		summary += w.whileOthersWait()
	}
	w.addFinding(StoppedRank, summary, adviceOnResuming(stopped))
}

func (w *writer) explainStoppedJob(stopped []*process) {
	summary := processSubject(stopped, "is", "are") + " stopped by a signal"
	if !w.hasMissingRank() && len(stopped) == len(w.processes) {
		summary = "the whole job is stopped by a signal"
	}
	w.addFinding(StoppedRank, summary,
		"Ctrl-Z, or a batch system that suspends the job, does that. "+adviceOnResuming(stopped)+
			" Only a job that runs shows whether it moves.")
}

func adviceOnResuming(stopped []*process) string {
	const mostListed = 8
	first := stopped[0]
	var pids []string
	for _, p := range stopped {
		if p.Host == first.Host && len(pids) < mostListed {
			pids = append(pids, strconv.Itoa(p.PID))
		}
	}
	advice := "Resume it with `kill -CONT " + strings.Join(pids, " ") + "`"
	if len(pids) < len(stopped) {
		return advice + onHost(first) + ", and likewise the other ranks."
	}
	return advice + "."
}

// explainStoppedLauncher tells of the first one that is stopped. A job has one on each node.
func (w *writer) explainStoppedLauncher() {
	p := w.rankOfStoppedLauncher()
	if p == nil {
		return
	}
	var names, pids []string
	for _, launcher := range p.Launcher.Stopped {
		names = append(names, fmt.Sprintf("%s, pid %d", launcher.Command, launcher.PID))
		pids = append(pids, strconv.Itoa(launcher.PID))
	}
	w.addFinding(StoppedLauncher,
		fmt.Sprintf("the launcher (%s%s) is stopped by a signal", strings.Join(names, "; "), onHost(p)),
		"Without it the ranks can neither start nor finish, and their output piles up. "+
			"Resume it with `kill -CONT "+strings.Join(pids, " ")+"`.")
}

func onHost(p *process) string {
	if p.Host == "" {
		return ""
	}
	return " on " + p.Host
}

// processSubject names some processes, with the verb that agrees.
func processSubject(processes []*process, singular, plural string) string {
	if len(processes) == 1 {
		return processes[0].name() + " " + singular
	}
	if slices.ContainsFunc(processes, func(p *process) bool { return !p.Rank.IsNumber() }) {
		return fmt.Sprintf("%d processes %s", len(processes), plural)
	}
	ranks := make([]int, len(processes))
	for i, p := range processes {
		ranks[i] = int(p.Rank)
	}
	return rankset.Named("rank", ranks) + " " + plural
}

func (j *job) stoppedProcesses() []*process {
	var stopped []*process
	for i := range j.processes {
		if p := &j.processes[i]; p.State == snapshot.Stopped {
			stopped = append(stopped, p)
		}
	}
	return stopped
}

// rankOfStoppedLauncher gives nil if no launcher is known to be stopped.
func (j *job) rankOfStoppedLauncher() *process {
	for i := range j.processes {
		if p := &j.processes[i]; p.Launcher != nil && len(p.Launcher.Stopped) > 0 {
			return p
		}
	}
	return nil
}
