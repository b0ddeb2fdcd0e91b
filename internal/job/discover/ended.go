package discover

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// HasEnded reports whether all processes of a world have exited. A communicator of the job must have had its name
// before this scan began.
//
// Evidence: the name is of the launcher of one of the job's worlds. That runs on this node and on no other, and each
// of its children leads to a rank of a world with another name.
func (k *Kin) HasEnded(name string, job *Job) bool {
	wanted, _ := launchenv.LauncherOfWorld(name)
	// No launcher has started a singleton.
	if wanted == "" || launchenv.IsNameOfSingleton(name) {
		return false
	}
	var launcher *process
	named := map[int]bool{}
	for _, world := range k.worldsOfLauncher(wanted) {
		if world.name == name {
			return false
		}
		if slices.ContainsFunc(job.Worlds(), func(own Job) bool { return own.FirstPID() == world.FirstPID() }) {
			launcher = cmp.Or(launcher, k.outermostLauncher(&world), k.launcherOfSingleton(&world))
		}
		for _, rank := range world.Ranks {
			named[rank.PID] = true
		}
	}
	return launcher != nil && k.leadsOnlyTo(launcher, named) && k.talksOnlyTo(launcher, named)
}

// worldsOfLauncher takes what [launchenv.LauncherOfWorld] gives.
func (k *Kin) worldsOfLauncher(launcher string) []Job {
	var worlds []Job
	for _, job := range k.jobs() {
		worlds = append(worlds, job.Worlds()...)
	}
	return slices.DeleteFunc(worlds, func(world Job) bool {
		its, _ := launchenv.LauncherOfWorld(world.name)
		return its != launcher
	})
}

// launcherOfSingleton gives the only launcher that a process has started in order to spawn, or nil.
func (f *Finder) launcherOfSingleton(world *Job) *process {
	launchers := slices.DeleteFunc(slices.Clone(f.children[world.FirstPID()]), func(child *process) bool {
		return !launchenv.IsCommand(child.program) && f.familyByName(child) == launchenv.NoFamily
	})
	if world.Launched() || len(launchers) != 1 {
		return nil
	}
	return launchers[0]
}

// leadsOnlyTo reports whether each child of a launcher, or of its proxies, has one of some ranks at or below it.
func (f *Finder) leadsOnlyTo(launcher *process, ranks map[int]bool) bool {
	if f.system.mayHideChildOf(launcher.pid) {
		return false
	}
	isUnexplained := func(child *process) bool {
		if f.familyByName(child) == launchenv.Hydra {
			return !f.leadsOnlyTo(child, ranks)
		}
		return !slices.ContainsFunc(f.subtree(child), func(p *process) bool { return ranks[p.pid] })
	}
	return !slices.ContainsFunc(f.children[launcher.pid], isUnexplained)
}

// talksOnlyTo reports whether each of a launcher's connections leads to a descendant or to one of some ranks. That
// rules out a daemon on another node, which need not have a process below its launcher.
func (f *Finder) talksOnlyTo(launcher *process, ranks map[int]bool) bool {
	sockets, err := procfs.Sockets(launcher.pid, procfs.TCP)
	if err != nil {
		return false
	}
	holders := map[uint64]int{}
	family := f.subtree(launcher)
	if ranks[launcher.parent] {
		family = append(family, f.byPID[launcher.parent])
	}
	for _, p := range family {
		descriptors, err := procfs.Descriptors(p.pid)
		if err != nil {
			return false
		}
		for _, descriptor := range descriptors {
			if inode, isSocket := descriptor.SocketInode(); isSocket && holders[inode] == 0 {
				holders[inode] = p.pid
			}
		}
	}
	isHeld := map[[2]netip.AddrPort]bool{}
	for _, socket := range sockets {
		isHeld[[2]netip.AddrPort{socket.Local, socket.Remote}] = holders[socket.Inode] != 0
	}
	return !slices.ContainsFunc(sockets, func(socket procfs.Socket) bool {
		isLaunchers := holders[socket.Inode] == launcher.pid && socket.State == procfs.Established
		return isLaunchers && !isHeld[[2]netip.AddrPort{socket.Remote, socket.Local}]
	})
}
