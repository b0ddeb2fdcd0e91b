package syscalls

import (
	"slices"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// findAwaitedChildren takes a pid of the waiter's own namespace, or 0 for any child.
//
// Evidence: only a child ends the call, and the kernel lists them all.
func (w waiter) findAwaitedChildren(object *snapshot.Object, wanted int) {
	children, listed := w.children()
	if wanted != 0 {
		own, _ := procfs.NestedPIDs(w.thread)
		children = slices.DeleteFunc(children, func(child int) bool {
			ids, _ := procfs.NestedPIDs(child)
			return len(own) == 0 || len(ids) < len(own) || ids[len(own)-1] != wanted
		})
	}
	w.setChildren(object, children, listed)
}

// findVforkedChild may also give children that were forked and have started no program.
//
// Evidence: the child runs in its parent's memory, so its code and its stack lie at the same places.
func (w waiter) findVforkedChild(object *snapshot.Object) {
	children, err := procfs.ChildrenOfThread(w.pid, w.thread)
	listed := err == nil
	if !listed {
		children, listed = w.children()
	}
	parent, _ := procfs.ReadStat(w.pid, w.thread)
	children = slices.DeleteFunc(children, func(child int) bool {
		stat, _ := w.pass.stat(child)
		return stat.Program != parent.Program
	})
	w.setChildren(object, children, listed)
}

// setChildren leaves out those that have ended, for one of which the call is about to return.
func (w waiter) setChildren(object *snapshot.Object, children []int, listed bool) {
	count := len(children)
	living := slices.DeleteFunc(children, func(child int) bool {
		_, alive := procfs.LivingThread(child)
		return !alive
	})
	w.setPeers(object, living)
	object.Searched = listed
	object.PeersComplete = listed && count > 0 && len(living) == count
}

// children lists those of all the waiter's threads.
func (w waiter) children() (children []int, listed bool) {
	threads, err := procfs.ThreadIDs(w.pid)
	if err != nil {
		return nil, false
	}
	for _, thread := range threads {
		ofThread, err := procfs.ChildrenOfThread(w.pid, thread)
		if err != nil {
			return w.childrenAmongAll()
		}
		children = append(children, ofThread...)
	}
	return children, true
}

func (w waiter) childrenAmongAll() (children []int, listed bool) {
	if !w.FindsPeers {
		return nil, false
	}
	for _, pid := range w.pass.processes() {
		if stat, _ := w.pass.stat(pid); stat.Parent == w.pid {
			children = append(children, pid)
		}
	}
	return children, len(w.pass.processes()) > 0
}

// addProcessOfPIDFD takes any process for a child, since it is awaited like one.
//
// Evidence: a pidfd becomes ready only when its process ends.
func (w waiter) addProcessOfPIDFD(object *snapshot.Object, pid int) {
	object.Kind = snapshot.ChildObject
	w.setPeers(object, []int{pid})
	object.Searched = true
	_, object.PeersComplete = procfs.LivingThread(pid)
}
