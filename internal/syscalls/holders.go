package syscalls

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

const (
	// mostSearchTime bounds a pass's reading of other processes' descriptors.
	mostSearchTime = 2 * time.Second
	// searchLifetime is how long a process is believed to go on lacking an object. It may open a FIFO.
	searchLifetime = 5 * time.Second
)

// search is the result of looking for one object among the descriptors of all processes.
type search struct {
	openings []opening
	// lacking are the processes that are known not to have it, sorted.
	lacking []int
	// finished says that no process was left out, but for those that are not ours to read.
	finished bool
	// since is when the last search through all processes began.
	since time.Time
}

// holdersOf finds the descriptors for a link's text. A file is known by its last name, because its folder differs
// between mount namespaces. A process that lacked it in an earlier pass is not read again.
func (r *Resolver) holdersOf(link string) *search {
	earlier := r.searches[link]
	if earlier == nil || time.Since(earlier.since) > searchLifetime {
		earlier = &search{since: time.Now()}
	}
	found := r.search(link, earlier.lacking)
	found.since = earlier.since
	r.searches[link] = found
	return found
}

func (r *Resolver) search(link string, lacking []int) *search {
	pids := r.pass.processes()
	found := &search{finished: len(pids) > 0}
	for _, pid := range pids {
		if _, lacks := slices.BinarySearch(lacking, pid); lacks {
			found.lacking = append(found.lacking, pid)
			continue
		}
		openings, known := r.openingsIn(pid, link)
		found.openings = append(found.openings, openings...)
		found.finished = found.finished && known
		if known && len(openings) == 0 {
			found.lacking = append(found.lacking, pid)
		}
	}
	return found
}

func (r *Resolver) openingsIn(pid int, link string) (openings []opening, known bool) {
	descriptors, known := r.descriptorsOf(pid)
	lastName := "/" + path.Base(link)
	for _, descriptor := range descriptors {
		if descriptor.Target != link && !strings.HasSuffix(descriptor.Target, lastName) {
			continue
		}
		reader, _ := procfs.LivingThread(pid)
		info, err := procfs.ReadDescriptorInfo(reader, descriptor.Number)
		if err != nil {
			known = false
			continue
		}
		openings = append(openings, opening{pid: pid, reader: reader, Descriptor: descriptor, info: info})
	}
	return openings, known
}

// descriptorsOf gives none, and true, for a process that has ended or is not ours to read.
func (r *Resolver) descriptorsOf(pid int) ([]procfs.Descriptor, bool) {
	if descriptors, known := r.pass.descriptors[pid]; known {
		return descriptors, true
	}
	if r.pass.searchTime > mostSearchTime {
		return nil, false
	}
	start := time.Now()
	defer func() { r.pass.searchTime += time.Since(start) }()

	descriptors, err := procfs.Descriptors(pid)
	if len(descriptors) == 0 {
		// A main thread that has exited has no files.
		reader, alive := procfs.LivingThread(pid)
		switch {
		case !alive:
			err = nil
		case reader != pid:
			descriptors, err = procfs.Descriptors(reader)
		}
	}
	stat, exists := r.pass.stat(pid)
	switch {
	case err == nil || !exists:
	case errors.Is(err, os.ErrPermission):
		r.unreadable[pid] = stat
	default:
		return nil, false
	}
	r.pass.descriptors[pid] = descriptors
	return descriptors, true
}

// couldBeShared reports whether a process that cannot be read may have got one of these descriptors by a fork.
//
// Evidence: a descriptor passes from parent to child. So such a process is suspected if it has given a holder a
// standard stream, or may stem from a holder. Passing by a socket is not seen.
func (r *Resolver) couldBeShared(holders []opening) bool {
	const standardError = 2
	for _, holder := range holders {
		stat, _ := r.pass.stat(holder.pid)
		_, isParentVisible := r.pass.stat(stat.Parent)
		_, isParentUnreadable := r.unreadable[stat.Parent]
		isFromUnseenParent := holder.Number <= standardError && (isParentUnreadable || !isParentVisible)
		if isFromUnseenParent || r.mayHaveUnreadableHeir(holder.pid) {
			return true
		}
	}
	return false
}

// mayHaveUnreadableHeir looks among the younger processes for a descendant, and for one of the same user that an
// ancestor may have adopted.
func (r *Resolver) mayHaveUnreadableHeir(pid int) bool {
	stat, _ := r.pass.stat(pid)
	ancestors := r.pass.ancestors(pid)
	for other, ofOther := range r.unreadable {
		if ofOther.StartTicks < stat.StartTicks || slices.Contains(ancestors, other) {
			continue
		}
		mayBeAdopted := slices.Contains(ancestors, ofOther.Parent) && haveOneUser(pid, other)
		if mayBeAdopted || slices.Contains(r.pass.ancestors(other), pid) {
			return true
		}
	}
	return false
}

func haveOneUser(a, b int) bool {
	ofA, _ := procfs.ReadStatus(a)
	ofB, err := procfs.ReadStatus(b)
	return err == nil && ofA.User == ofB.User
}

func pidsOf(openings []opening) []int {
	var pids []int
	for _, opening := range openings {
		pids = append(pids, opening.pid)
	}
	return pids
}

func (w waiter) setPeers(object *snapshot.Object, pids []int) {
	slices.Sort(pids)
	object.Peers = nil
	for _, pid := range slices.Compact(pids) {
		stat, _ := w.pass.stat(pid)
		object.Peers = append(object.Peers, snapshot.Peer{
			PID:      pid,
			Command:  stat.Name,
			Launcher: launchenv.IsLauncher(stat.Name) && slices.Contains(w.pass.ancestors(w.pid), pid),
		})
	}
}
