package discover

import (
	"cmp"
	"path"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
)

// isLauncherOf reports whether a process runs a launcher of the family that has set the variables of a rank.
func (f *Finder) isLauncherOf(rank *process, pid int) bool {
	return rank.place.Family != launchenv.NoFamily && f.familyOf(pid) == rank.place.Family
}

// nearestLauncher gives the first ancestor that is a launcher of any family, or 0.
func (f *Finder) nearestLauncher(p *process) int {
	for _, pid := range f.ancestors(p.pid) {
		if f.familyOf(pid) != launchenv.NoFamily {
			return pid
		}
	}
	return 0
}

// familyOf recognises a launcher by its name, or else by what it does.
func (f *Finder) familyOf(pid int) launchenv.Family {
	family, known := f.families[pid]
	p := f.byPID[pid]
	if known || p == nil {
		return family
	}
	family = cmp.Or(f.familyByName(p), f.familyOfAgent(p), f.familyByChildren(p))
	f.families[pid] = family
	return family
}

// familyByName takes the name of the executable, or that of a link by which it was started. A wrapper script can have
// any name, but its first argument is then its interpreter.
func (f *Finder) familyByName(p *process) launchenv.Family {
	file := strings.TrimSuffix(path.Base(f.system.executable(p.pid)), " (deleted)")
	program, _, _ := strings.Cut(file, ".")
	byFile := launchenv.FamilyOfProgram(program)
	byLink := launchenv.FamilyOfProgram(p.program)
	if byFile != launchenv.NoFamily || byLink == launchenv.NoFamily {
		return byFile
	}
	arguments := f.argumentsOf(p.pid)
	if len(arguments) == 0 || !strings.HasPrefix(path.Base(arguments[0]), p.program) {
		return launchenv.NoFamily
	}
	return byLink
}

// familyByChildren recognises a process that is the parent of two ranks, and reads the standard error of both.
// One that has only adopted them does not.
func (f *Finder) familyByChildren(p *process) launchenv.Family {
	pipes := sync.OnceValue(func() map[string]bool { return f.system.ownPipes(p.pid) })
	var first *process
	for _, child := range f.children[p.pid] {
		hasOwnRank := child.launched && child.place != p.place
		if !hasOwnRank || !pipes()[f.system.errorPipe(child.pid)] {
			continue
		}
		first = cmp.Or(first, child)
		if child.place.Rank != first.place.Rank {
			return child.place.Family
		}
	}
	return launchenv.NoFamily
}

// launcherByPipe gives the only launcher that reads a process's standard error, or 0.
// Launchers make such a pipe for each rank, and none for ssh.
func (f *Finder) launcherByPipe(p *process) int {
	readers := f.launchersByPipe()[f.system.errorPipe(p.pid)]
	if len(readers) != 1 {
		return 0
	}
	return readers[0]
}

func (f *Finder) indexLaunchersByPipe() map[string][]int {
	byPipe := map[string][]int{}
	for _, p := range f.all {
		if launchenv.FamilyOfProgram(p.program) == launchenv.NoFamily {
			continue
		}
		for pipe := range f.system.ownPipes(p.pid) {
			byPipe[pipe] = append(byPipe[pipe], p.pid)
		}
	}
	return byPipe
}
