package diagnose

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// This file words the waits that only a call's arguments show.

const reasonCallsMatch = "another rank is in a call that may match it, so the message may be under way"

func (w *writer) describeInferredWait(t *thread) {
	w.describeArguments(t)
	t.Inferred = true
	if len(t.inferred.transfers) > 0 {
		t.Doing += " (inferred)"
	}
}

func (w *writer) describeArguments(t *thread) {
	transfers := t.inferred.transfers
	if c := t.collective; c != nil {
		t.Doing = w.nameOfCollective(c)
		t.WaitsFor = c.waitsFor
		t.Collective = len(c.absent) > 0
		return
	}
	if len(transfers) == 0 {
		t.Doing = peerName(mpi.Unknown)
		t.WaitsFor = []mpi.Value{mpi.Unknown}
		return
	}
	transfers = w.likelyPending(transfers)
	for _, x := range transfers {
		t.WaitsFor = append(t.WaitsFor, x.peerWorld)
	}
	slices.Sort(t.WaitsFor)
	t.WaitsFor = slices.Compact(t.WaitsFor)
	t.Doing = transfers[0].wanted()
	if comm := transfers[0].comm; comm != nil {
		t.Doing += " on " + communicatorName(comm)
	}
	if more := len(transfers) - 1; more > 0 {
		t.Doing += ", or " + strconv.Itoa(more) + " more"
	}
}

// wanted completes "waits for ...".
func (x transfer) wanted() string {
	peer := peerName(x.peerWorld)
	if x.peerWorld == mpi.Unknown && x.Peer.IsNumber() {
		peer = "member " + x.Peer.String() + " of an unknown communicator"
	}
	switch x.Kind {
	case mpi.Send:
		return peer + " to receive " + tagName(x.Tag)
	case mpi.Receive:
		return tagName(x.Tag) + " from " + peer
	default:
		return "the " + x.Call
	}
}

// explainNearMatches tells of a receive whose sender is in a send that all but matches it.
func (w *writer) explainNearMatches(involved []*thread) {
	for _, t := range involved {
		for _, receive := range t.ownMessages(mpi.Receive) {
			send, found := w.otherHalf(t, receive, mpi.Send, func(other transfer) bool {
				isForIt := other.peerWorld.IsNumber() && receive.mayShareCommunicator(other)
				return isForIt || other.Tag.IsNumber() && other.Tag == receive.Tag
			})
			if found {
				w.explainNearMatch(t, receive, send)
				return
			}
		}
	}
}

func (w *writer) explainNearMatch(t *thread, receive, send transfer) {
	start := fmt.Sprintf("%s waits%s for %s, but %s", t.name(), t.at(), t.Doing, peerName(receive.peerWorld))
	switch {
	case !receive.mayShareCommunicator(send):
		w.addFinding(CommunicatorMismatch, start+" sends that tag on another communicator", adviceOnCommunicators)
	case !receive.mayShareTag(send):
		w.addFinding(TagMismatch, start+" sends "+tagName(send.Tag), adviceOnTags)
	}
}

// sendsUnbuffered recognises MPI_Send to a rank that is deadlocked itself.
func (j *job) sendsUnbuffered(t *thread) bool {
	return slices.ContainsFunc(t.ownMessages(mpi.Send), func(send transfer) bool {
		receiver := j.rank(send.peerWorld)
		return send.Call == "MPI_Send" && receiver != nil && !receiver.gone() && !receiver.sender.releasable
	})
}

// explainGuesses says where the culprits rest on a peer that is not known.
func (w *writer) explainGuesses() {
	isVague := func(t *thread) bool { return t.inferred != nil && !t.inferred.knowsAllPeers() }
	vague := having(slices.Concat(w.deadlocked, w.blocked), isVague)
	// One late rank is the only cause there can be, and so is the other rank of two.
	hasChoice := len(w.byRank) > 2 && (len(w.knots) > 0 || len(w.culprits) > 1)
	if len(vague) == 0 || !hasChoice {
		return
	}
	sortThreads(vague)
	vague = slices.Compact(vague)
	t := vague[0]
	summary := fmt.Sprintf("whom %s waits for %s is not known%s, so the culprits are only the likeliest",
		t.name(), t.where(), likewise(vague))
	w.addFinding(Incomplete, summary, "`rankscope queues` says why the library does not show it.")
}
