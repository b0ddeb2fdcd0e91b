package discover

// This file finds the programs below a task that is only a shell or another launcher, as with `srun --pty bash`.

import (
	"path"
	"slices"
	"strings"
)

// role says, in a job without MPI, how likely a process is the program that its task is there to run.
type role int

const (
	shell role = iota
	anyProgram
	openMPProgram
)

func (f *Finder) roleOf(p *process) role {
	switch {
	case f.runtimesOf(p.pid).openMP:
		return openMPProgram
	case f.isShell(p.pid), f.isContainerRuntime(p.pid):
		return shell
	default:
		return anyProgram
	}
}

// isShell also holds for the commands that scripts run around a program. It goes by
// the executable, since a script has a name of its own.
func (f *Finder) isShell(pid int) bool {
	switch strings.TrimSuffix(path.Base(f.system.executable(pid)), " (deleted)") {
	case "sh", "bash", "dash", "zsh", "ksh", "ksh93", "mksh", "csh", "tcsh", "fish":
		return true
	case "time", "timeout", "sleep", "tee", "cat", "tail":
		return true
	default:
		return false
	}
}

// withoutHosts takes from each world the processes that have only started the ranks of another.
// It leaves a world out if nothing parallel remains of it.
func (f *Finder) withoutHosts(worlds [][]*process) [][]*process {
	hosts := f.hostsOfOtherWorlds(worlds)
	isHost := func(p *process) bool { return hosts[p.pid] }
	isParallel := func(p *process) bool { return f.loadsRuntime(p.pid) }
	var kept [][]*process
	for _, world := range worlds {
		runsMPI := func(p *process) bool { return f.mpiUse(p.pid) == InitializedMPI }
		if !slices.ContainsFunc(world, isHost) || slices.ContainsFunc(world, runsMPI) {
			kept = append(kept, world)
			continue
		}
		if rest := slices.DeleteFunc(world, isHost); slices.ContainsFunc(rest, isParallel) {
			kept = append(kept, rest)
		}
	}
	return kept
}

// hostsOfOtherWorlds has the pids of the processes that are of one world, and above a process of another.
func (f *Finder) hostsOfOtherWorlds(worlds [][]*process) map[int]bool {
	worldOf := map[int]int{}
	for i, world := range worlds {
		for _, p := range world {
			worldOf[p.pid] = i
		}
	}
	hosts := map[int]bool{}
	for pid, own := range worldOf {
		for _, ancestor := range f.ancestors(pid) {
			if other, isOfWorld := worldOf[ancestor]; isOfWorld && other != own {
				hosts[ancestor] = true
			}
		}
	}
	return hosts
}

// splitPrograms makes a world of each parallel program that the only task of a job has started.
func (f *Finder) splitPrograms(world []*process) [][]*process {
	isOneOfSeveralRanks := func(p *process) bool { return p.place.Rank > 0 || p.place.Size > 1 }
	if len(world) == 1 || slices.ContainsFunc(world, isOneOfSeveralRanks) {
		return [][]*process{world}
	}
	isParallel := map[int]bool{}
	for _, p := range world {
		isParallel[p.pid] = f.loadsRuntime(p.pid)
	}
	// programOf gives the outermost parallel process at or above one, or 0.
	programOf := func(p *process) int {
		for _, pid := range slices.Backward(append([]int{p.pid}, f.ancestors(p.pid)...)) {
			if isParallel[pid] {
				return pid
			}
		}
		return 0
	}
	ofPrograms := slices.DeleteFunc(slices.Clone(world), func(p *process) bool { return programOf(p) == 0 })
	if programs := groupBy(ofPrograms, programOf); len(programs) > 1 {
		return programs
	}
	return [][]*process{world}
}
