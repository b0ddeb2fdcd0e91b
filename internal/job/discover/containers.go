package discover

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// isContainerRuntime recognises the parents that runtimes leave above a program, by their executables.
func (f *Finder) isContainerRuntime(pid int) bool {
	switch path.Base(f.system.executable(pid)) {
	case "starter", "starter-suid":
		// Those of Apptainer and Singularity, which is also the init of a pid namespace.
		return true
	case "unshare", "bwrap":
		return true
	default:
		return false
	}
}

// programInContainer gives the pid of what a container runtime runs. Any other process stands for itself.
func (f *Finder) programInContainer(pid int) int {
	if !f.isContainerRuntime(pid) {
		return pid
	}
	// Such children serve the container's image, as squashfuse_ll does.
	servesFiles := func(p *process) bool { return strings.Contains(p.program, "fuse") }
	for range f.all {
		children := slices.DeleteFunc(slices.Clone(f.children[pid]), servesFiles)
		if len(children) > 1 && f.isContainerRuntime(pid) {
			// An init has adopted the younger ones.
			children = []*process{slices.MinFunc(children, byStart)}
		}
		if len(children) != 1 || f.roleOf(f.byPID[pid]) != shell {
			break
		}
		pid = children[0].pid
	}
	return pid
}

func byStart(a, b *process) int {
	return cmp.Or(cmp.Compare(a.startTicks, b.startTicks), cmp.Compare(a.pid, b.pid))
}
