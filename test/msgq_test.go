package test

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/mpi"
)

func TestOurDeclarationsHaveTheStockHeadersLayout(t *testing.T) {
	layoutOf := func(header string) string {
		return run(t, withStockHeaders(t, "msgq/sizes.c", "-include", header)).stdout
	}
	stock := layoutOf("ompi/debuggers/msgq_interface.h")
	contains(t, stock, "extra_text 96 320")
	same(t, "layout", stock, layoutOf(testjob.Source("../cmd/rankscope-msgq/mqs.h")))
}

// stoppedAtRest is a job as a debugger would hold it.
func stoppedAtRest(t *testing.T, build testjob.MPI, source string, ranks int, args ...string) *testjob.Job {
	job := build.Run(t, source, ranks, args...)
	job.AwaitRest()
	job.Stop()
	return job
}

// asTheHostPrints describes an entry in the interface's words. A send to the process
// itself is not joined with its message there, so what the command has inferred from
// that may also be unknown. Such a word is a choice, written "a/b".
func asTheHostPrints(i item) string {
	number := func(value mpi.Value) string {
		if !value.IsNumber() {
			return "-1"
		}
		return value.String()
	}
	orUnknown := func(key, word, unknown string) string {
		if i.Kind == "send" && slices.Contains(i.Inferred, key) {
			return word + "/" + unknown
		}
		return word
	}
	return strings.Join([]string{
		orUnknown("status", strings.Replace(i.Status, "cancelled", "complete", 1), "-1"),
		orUnknown("peer", number(i.Peer), "-1"),
		orUnknown("peer_world", number(i.PeerWorld), "-1"),
		orUnknown("tag", strings.Replace(i.Tag.String(), "?", "any", 1), "any"),
		orUnknown("bytes", number(i.Bytes), "-1"),
	}, " ")
}

// sameSet matches rows that may have choices with the host's, in any order.
func sameSet(t *testing.T, want, got []string) {
	isAmong := func(choices, word string) bool { return slices.Contains(strings.Split(choices, "/"), word) }
	// The rows without a choice take their entries first.
	for _, row := range slices.Concat(without(want, "/"), having(want, "/")) {
		i := slices.IndexFunc(got, func(entry string) bool {
			return slices.EqualFunc(strings.Fields(row), strings.Fields(entry), isAmong)
		})
		if i < 0 {
			t.Errorf("the library lacks %s", row)
			continue
		}
		got = slices.Delete(got, i, i+1)
	}
	same(t, "entries that the command lacks", nil, got)
}

func sameAsTheCommand(t *testing.T, job *testjob.Job, view hostView) {
	var want []string
	// The interface shows one process at a time, so no peer completes it.
	for _, pid := range job.PIDs {
		document, _ := ask[queuesDocument](t, "queues", "--internal", "--only", strconv.Itoa(pid))
		want = append(want, document.rows(asTheHostPrints)...)
	}
	want = without(without(want, " inactive "), "in-flight")
	// The command puts sends in order by their peers, so only their set is compared.
	sameSet(t, having(want, " sends "), having(view.briefs(), " sends "))
	same(t, "other entries", without(want, " sends "), without(view.briefs(), " sends "))
}

func TestTheQueueLibraryGivesTheCommandsQueuesWithoutTypes(t *testing.T) {
	builds := []testjob.MPI{testjob.Debian(), testjob.OpenMPI5().OverUCX(), testjob.MPICH("mpich-4.3")}
	if testjob.Exhaustive() {
		builds = testjob.MPIs()
	}
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		job := stoppedAtRest(t, build, "mpi/random_queues.c", 3, "1", "200")
		view := newQueueHost(t).read(job)
		if len(view.entries) < 100 {
			t.Errorf("there are only %d entries", len(view.entries))
		}
		sameAsTheCommand(t, job, view)
		gaps := having(view.others, "no-information")
		if build.UCX {
			contains(t, strings.Join(gaps, "\n"), "UCX keeps a blocking send on its thread's stack")
			gaps = without(gaps, " sends: ")
		}
		same(t, "queues without information", nil, gaps)
	})
}

// sharedWithStock gives what both libraries can tell: sends, receives and communicators.
func (v hostView) sharedWithStock() []string {
	var rows []string
	for _, entry := range v.entries {
		if entry.queue != "unexpected" {
			// The stock library does not extend the sign of a wildcard.
			rows = append(rows, strings.Replace(entry.brief(), "4294967295", "-1", 1)+" "+entry.buffer)
		}
	}
	slices.Sort(rows)
	for _, line := range having(v.others, " communicator ") {
		// Each library has its own ids.
		const idColumn = 2
		rows = append(rows, strings.Join(slices.Delete(strings.Fields(line), idColumn, idColumn+1), " "))
	}
	return rows
}

func TestBothQueueLibrariesAgreeWhereTheStockOneIsRight(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		job := stoppedAtRest(t, build, queuesSource, 3)
		host := newQueueHost(t)
		ours := host.read(job).sharedWithStock()
		stock := host.stock(build).read(job).sharedWithStock()
		same(t, "sends and receives", 7, len(having(ours, " pending ")))
		same(t, "the null communicators that the stock library lists", 3, len(having(stock, "MPI_COMM_NULL")))
		same(t, "communicators and operations", without(stock, "MPI_COMM_NULL"), ours)
	})
}

func TestTheQueueLibrarySaysWhyItHasNoInformation(t *testing.T) {
	host := newQueueHost(t)
	contains(t, host.output(testjob.RunConformance(t), 0),
		"no-information process: ", "message rankscope: the process has no MPI library")
	job := cases.Find(t, "recv_ring").StartOn(t, testjob.Debian(), testjob.OverOFI()...)
	contains(t, host.output(job, 0), "MPI_COMM_WORLD", "no-information receives: rankscope: partial", "provider")
}

func TestTheQueueLibraryFollowsAProcessFromStopToStop(t *testing.T) {
	job := testjob.Debian().Run(t, "mpi/stepping.c", 3)
	debugger := testjob.Start(t, nil, newQueueHost(t).command(job, 0)...)
	debugger.AwaitOutput("done")
	for i, members := range []string{" 0,1|", " 0,1|", " 0,2|"} {
		step := strconv.Itoa(i + 1)
		job.AwaitOutput("step " + step)
		seen := len(debugger.Output())
		_, err := io.WriteString(debugger.Input, "again\n")
		must(t, err)
		testjob.Eventually(t, func() error {
			if !strings.Contains(debugger.Output()[seen:], "done") {
				return fmt.Errorf("the host has not answered:\n%s", debugger.Output())
			}
			return nil
		})
		contains(t, debugger.Output()[seen:], members)
		writeFile(t, job.Dir, "next."+step, "")
	}
}
