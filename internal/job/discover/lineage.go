package discover

import "cmp"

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
