package syscalls

import (
	"time"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// Resolver completes the calls of processes that run on this machine. The zero value is ready. It is not safe for
// concurrent use.
type Resolver struct {
	// FindsPeers allows the search through other processes, which is slow on a large node.
	FindsPeers bool

	pass pass
	// searches are the earlier ones, by what they were for. They spare a later pass the processes that lacked it.
	searches map[string]*search
	// unreadable are the processes whose descriptors are not ours to see, by pid.
	unreadable map[int]procfs.Stat
}

// pass holds what is read at most once for a pass. Each part is read when it is first needed.
type pass struct {
	pids []int
	// searchTime has been spent on the descriptors of other processes.
	searchTime time.Duration
	// These are by pid.
	stats       map[int]procfs.Stat
	descriptors map[int][]procfs.Descriptor
	mounts      map[int][]procfs.Mount
	sockets     map[socketTable][]procfs.Socket
}

// StartPass forgets what may have changed. It must come before the first [Resolver.Resolve].
func (r *Resolver) StartPass() {
	r.pass = pass{
		stats:       map[int]procfs.Stat{},
		descriptors: map[int][]procfs.Descriptor{},
		mounts:      map[int][]procfs.Mount{},
		sockets:     map[socketTable][]procfs.Socket{},
	}
	if r.searches == nil {
		r.searches = map[string]*search{}
		r.unreadable = map[int]procfs.Stat{}
	}
}

// waiter is a thread whose call is being resolved. Its descriptors are read through its own id, because the main
// thread may have exited.
type waiter struct {
	*Resolver
	*Call
	pid int
}

// Resolve adds to the call of a thread of process pid, which may run again.
func (r *Resolver) Resolve(pid int, call *Call) {
	if left := call.deadline.left(); left > 0 {
		call.System.Limit = left
	}
	if len(call.operands) == 0 {
		return
	}
	w := waiter{Resolver: r, Call: call, pid: pid}
	call.System.Transferred = procfs.Transferred(pid, call.thread)
	call.System.Objects = nil
	for _, operand := range call.operands {
		call.System.Objects = append(call.System.Objects, w.objectsOf(operand)...)
	}
}

// stat gives false for a process that has ended, or is hidden.
func (p *pass) stat(pid int) (procfs.Stat, bool) {
	stat, known := p.stats[pid]
	if !known {
		stat, _ = procfs.ReadStat(pid, pid)
		p.stats[pid] = stat
	}
	return stat, stat.State != 0
}

// processes gives none if they cannot all be listed.
func (p *pass) processes() []int {
	if p.pids != nil {
		return p.pids
	}
	if pids, err := procfs.PIDs(); err == nil {
		p.pids = pids
	}
	return p.pids
}

// ancestors has the parent first.
func (p *pass) ancestors(pid int) []int {
	// Pids that are reused while they are read could form a ring.
	const mostGenerations = 256
	var ancestors []int
	for range mostGenerations {
		stat, _ := p.stat(pid)
		if stat.Parent == 0 {
			break
		}
		pid = stat.Parent
		ancestors = append(ancestors, pid)
	}
	return ancestors
}
