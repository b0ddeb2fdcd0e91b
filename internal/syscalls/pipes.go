package syscalls

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// findOtherEndOfPipe serves a FIFO too.
//
// Evidence: a pipe has no name by which another process could open it. One whose other end is closed blocks nobody, so
// if no holder is found, one has been missed.
func (w waiter) findOtherEndOfPipe(object *snapshot.Object, own opening) {
	if !w.FindsPeers {
		return
	}
	isFIFO := object.Path != ""
	found := w.holdersOf(own.Target)
	var peers []opening
	for _, other := range found.openings {
		isOtherEnd := (object.Writes && other.info.Reads) || (!object.Writes && other.info.Writes)
		if isOtherEnd && (!isFIFO || w.pass.isSameFile(own, other)) {
			peers = append(peers, other)
		}
	}
	w.setPeers(object, pidsOf(peers))
	object.Searched = found.finished
	object.PeersComplete = found.finished && !isFIFO && len(peers) > 0 && !w.couldBeShared(found.openings)
}

// findMasterOfTerminal asks only the ancestors, because each container numbers its terminals anew. Open MPI gives a
// rank a terminal for its output.
func (w waiter) findMasterOfTerminal(object *snapshot.Object) {
	number, isPseudo := strings.CutPrefix(object.Path, "/dev/pts/")
	if !w.FindsPeers || !isPseudo {
		return
	}
	for _, ancestor := range w.pass.ancestors(w.pid) {
		masters, _ := w.openingsIn(ancestor, "/dev/ptmx")
		if slices.ContainsFunc(masters, func(master opening) bool { return master.info.Terminal == number }) {
			w.setPeers(object, []int{ancestor})
			return
		}
	}
}
