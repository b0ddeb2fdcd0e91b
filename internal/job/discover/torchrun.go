package discover

// This file has what is particular to ranks that are numbered by RANK. No MPI library says which processes they are,
// and the workers of a DataLoader have the same variables.

import (
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
)

// familyOfAgent recognises torchrun, which is a script and can be started in many ways, by the ranks below it.
func (f *Finder) familyOfAgent(p *process) launchenv.Family {
	isItsRank := func(child *process) bool {
		return child.launched && child.place.Family == launchenv.Torchrun && child.place != p.place
	}
	// Newer releases give it the second name.
	hasAgentsName := p.program == "torchrun" || p.program == "pt_elastic"
	hasRanks := p.pid != initPID && slices.ContainsFunc(f.children[p.pid], isItsRank)
	if (hasAgentsName || hasRanks) && strings.HasPrefix(path.Base(f.system.executable(p.pid)), "python") {
		return launchenv.Torchrun
	}
	return launchenv.NoFamily
}

// dismissFalseRanks takes their places from agents, and from what a rank that has ended has left behind.
func (f *Finder) dismissFalseRanks() {
	numbered := slices.DeleteFunc(slices.Clone(f.all), func(p *process) bool { return !p.launched || !p.place.ByRANK })
	agentStarts := map[string]uint64{}
	for _, p := range numbered {
		if lineage := f.lineageOf(p); lineage.isKnown {
			agentStarts[p.place.Namespace] = f.byPID[lineage.launcher].startTicks
		}
	}
	var dismissed []*process
	for _, p := range numbered {
		line := f.lineWithPlaceOf(p)
		agentStart, hasAgent := agentStarts[p.place.Namespace]
		hasLeftAgent := hasAgent && p.startTicks >= agentStart && !f.lineageOf(p).isKnown
		isProgram := func(above *process) bool { return !f.isWorker(above) }
		switch {
		case f.familyOf(p.pid) == launchenv.Torchrun:
			// Kubernetes numbers the agents by the same variables.
			dismissed = append(dismissed, line...)
		case hasLeftAgent && p.place.Family == launchenv.Torchrun, !slices.ContainsFunc(line, isProgram):
			dismissed = append(dismissed, p)
		}
	}
	for _, p := range dismissed {
		p.launched = false
	}
	for _, p := range numbered {
		p.lineage = nil
	}
}

// lineWithPlaceOf lists a process, and the ancestors from which it has its place.
func (f *Finder) lineWithPlaceOf(p *process) []*process {
	line := []*process{p}
	for _, pid := range f.ancestors(p.pid) {
		if above := f.byPID[pid]; above != nil && above.launched && above.place == p.place {
			line = append(line, above)
		}
	}
	return line
}

// isWorker recognises a fork, and the interpreters that Python's multiprocessing starts.
func (f *Finder) isWorker(p *process) bool {
	isOfMultiprocessing := func(argument string) bool { return strings.HasPrefix(argument, "from multiprocessing.") }
	return p.onlyForked || slices.ContainsFunc(f.argumentsOf(p.pid), isOfMultiprocessing)
}

// agentHasStartedAll reports whether torchrun has started every rank of a job.
//
// Evidence: it starts one after another without a pause, and one of them has come as far as to import PyTorch.
func (f *Finder) agentHasStartedAll(job *Job) bool {
	hasImported := func(rank Rank) bool { return f.loadsRuntime(rank.PID) }
	return f.familyOf(job.Launcher) == launchenv.Torchrun && slices.ContainsFunc(job.Ranks, hasImported) &&
		f.system.awaitIdle(job.Launcher)
}
