package test

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// These tests hold what docs/embedding.md says of the faults of Open MPI's own queue library.

const pitfallsSource = "msgq/pitfalls.c"

// told is what a library says of one operation.
type told struct {
	// entry has its queue, status, local peer and world peer.
	entry string
	notes string
}

// withTag finds an operation of pitfallsSource, each of which has a tag of its own.
func (v hostView) withTag(tag string) told {
	for _, e := range v.entries {
		if e.tag == tag {
			return told{entry: strings.Join([]string{e.queue, e.status, e.localPeer, e.worldPeer}, " "), notes: e.notes}
		}
	}
	return told{}
}

type pitfall struct {
	what  string
	tag   string
	stock told
	ours  told
	// awaited marks a request whose flag the stock library takes from the low byte
	// of a waiter's address, which is now and then 0.
	awaited bool
}

func pitfalls() []pitfall {
	return []pitfall{
		{
			what: "a finished receive", tag: "1",
			stock: told{entry: "receives matched 1 1"},
			ours:  told{entry: "receives complete 1 1"},
		},
		{
			what: "a cancelled receive", tag: "2",
			stock: told{entry: "receives complete 1 1", notes: "Data transfer completed"},
			ours:  told{entry: "receives complete 1 1", notes: "cancelled"},
		},
		{what: "an inactive request", tag: "3", stock: told{entry: "receives matched 1 1"}},
		{
			what: "a receive in MPI_Waitall, and its data", tag: "4", awaited: true,
			stock: told{entry: "receives complete 1 1", notes: "8 instances of MPI datatype|MPI_"},
			ours:  told{entry: "receives pending 1 1", notes: "3 x MPI_DOUBLE"},
		},
		{
			what: "a peer across an intercommunicator", tag: "5", awaited: true,
			stock: told{entry: "receives complete 1 2"},
			ours:  told{entry: "receives pending 1 3"},
		},
		{what: "an unexpected message", tag: "6", ours: told{entry: "unexpected pending 1 1"}},
		{what: "a probe", tag: "8", ours: told{entry: "receives pending 3 3", notes: "probe"}},
		{
			what: "a step of a broadcast", tag: "-17",
			ours: told{entry: "receives pending 0 1", notes: "the library's own"},
		},
	}
}

func TestTheStockLibrarysErrorsAreNotOurs(t *testing.T) {
	builds := testjob.Tiered([]testjob.MPI{testjob.Debian()}, testjob.OpenMPI5())
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		job := stoppedAtRest(t, build, pitfallsSource, 4)
		host := newQueueHost(t)
		ourView := host.read(job)
		stockView := host.stock(build).read(job)
		for _, p := range pitfalls() {
			ours := ourView.withTag(p.tag)
			same(t, p.what, p.ours.entry, ours.entry)
			contains(t, ours.notes, p.ours.notes)

			stock := stockView.withTag(p.tag)
			if p.awaited {
				stock.entry = strings.Replace(stock.entry, "pending", "complete", 1)
			}
			same(t, p.what+", in the stock library", p.stock.entry, stock.entry)
			contains(t, stock.notes, p.stock.notes)
		}
	})
}

func TestOnlyOurLibraryKnowsPackedMembers(t *testing.T) {
	build := testjob.Debian()
	job := onTwoNodes(t, build, "msgq/packed.c")
	job.Stop()
	host := newQueueHost(t)
	same(t, "ours", "0 receives reversed pending 0 3 1 4", host.read(job).briefs()[0])
	stock := host.stock(build).read(job).entries[0]
	contains(t, stock.brief(), "0 receives reversed pending 0 ")
	if stock.worldPeer == "3" {
		t.Error("the stock library has the right world rank")
	}
}

func TestOnlyOurLibraryKnowsTheMembersOfSessions(t *testing.T) {
	const rightMembers = " 2,1,0|reversed"
	build := testjob.OpenMPI5()
	job := stoppedAtRest(t, build, "mpi/sessions.c", 3)
	host := newQueueHost(t)
	same(t, "ranks with the right members", 3, len(having(host.read(job).others, rightMembers)))
	stock := host.stock(build).read(job).others
	if len(having(stock, rightMembers)) == 3 || len(having(stock, "|reversed")) != 3 {
		t.Errorf("the stock library gives %q", stock)
	}
}

func TestOnlyOurLibraryReadsUCXAndNeedsNoTypes(t *testing.T) {
	build := testjob.Debian().OverUCX()
	job := stoppedAtRest(t, build, pitfallsSource, 4)
	host := newQueueHost(t)
	contains(t, strings.Join(host.read(job).briefs(), "\n"),
		"0 receives across pending 1 3 5 4", "2 unexpected MPI_COMM_WORLD pending 1 1 6 8")

	stock := host.stock(build)
	view := stock.read(job)
	same(t, "the stock library's entries", nil, view.briefs())
	same(t, "its complaints about receives", nil, having(view.others, "receives"))
	stock.types = nil
	contains(t, stock.output(job, 0), "error image")

	host.hidden = "_r_debug"
	contains(t, host.output(job, 0),
		"no-information receives: rankscope: unsupported: UCX is read with the help of its file")
}
