package discover

import (
	"cmp"
	"path"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
)

// lineage says where a process with a rank's variables has come from.
type lineage struct {
	// launcher has started the rank if isKnown. Else it is a guess, and may be a container runtime or init.
	launcher int
	isKnown  bool
	// top is the outermost process of the rank: the launcher's child, or one that has been orphaned.
	top *process
	// origin is the same for ranks that were started together, and is 0 if nothing says so. It may have ended.
	origin int
}

func (f *Finder) lineageOf(p *process) *lineage {
	if p.lineage == nil {
		p.lineage = f.traceLineage(p)
	}
	return p.lineage
}

// traceLineage looks for the launcher among the ancestors, and then at the other end of the rank's socket and pipe.
// That an ancestor lacks the rank's variables says nothing: a container runtime leaves such a parent above each rank.
func (f *Finder) traceLineage(p *process) *lineage {
	top := p
	child := p
	for _, pid := range f.ancestors(p.pid) {
		if f.isLauncherOf(p, pid) {
			return &lineage{launcher: pid, isKnown: true, top: child, origin: pid}
		}
		child = f.byPID[pid]
		if child != nil && child.launched && child.place == p.place {
			top = child
		}
	}
	return f.traceByConnections(top)
}

func (f *Finder) traceByConnections(top *process) *lineage {
	maker := 0
	if top.place.Socket != 0 {
		maker = f.system.socketMaker(top.pid, top.place.Socket)
	}
	if maker == 0 {
		reader := f.launcherByPipe(top)
		if f.isLauncherOf(top, reader) {
			maker = reader
		}
	}
	switch {
	case f.isLauncherOf(top, maker):
		return &lineage{launcher: maker, isKnown: true, top: top, origin: maker}
	case f.isBelow(top.pid, maker):
		return &lineage{launcher: maker, top: top, origin: maker}
	default:
		return &lineage{launcher: top.parent, top: top, origin: cmp.Or(maker, notInit(top.parent))}
	}
}

// notInit gives 0 for init, whose children have nothing in common.
func notInit(pid int) int {
	if pid == initPID {
		return 0
	}
	return pid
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

// familyOf goes by the executable if it can, because a wrapper script can have any name.
func (f *Finder) familyOf(pid int) launchenv.Family {
	family, known := f.families[pid]
	p := f.byPID[pid]
	if known || p == nil {
		return family
	}
	name := p.program
	if executable := f.system.executable(pid); executable != "" {
		file := strings.TrimSuffix(path.Base(executable), " (deleted)")
		name, _, _ = strings.Cut(file, ".")
	}
	f.families[pid] = launchenv.FamilyOfProgram(name)
	return f.families[pid]
}
