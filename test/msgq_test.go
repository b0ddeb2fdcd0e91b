package test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const pitfallsSource = "msgq/pitfalls.c"

func TestOurDeclarationsHaveTheStockHeadersLayout(t *testing.T) {
	layout := func(header string) string {
		return execute(t, exec.Command(withStockHeaders(t, "msgq/sizes.c", "-include", header))).stdout
	}
	stock := layout("ompi/debuggers/msgq_interface.h")
	contains(t, stock, "extra_text 96 320")
	same(t, "layout", stock, layout(testjob.Source("../cmd/rankscope-msgq/mqs.h")))
}

func startDeadlock(t *testing.T, build testjob.MPI, source string, launch testjob.Launch) *testjob.Job {
	launch.Command = append([]string{build.Compile(t, source)}, launch.Command...)
	job := build.Start(t, launch)
	awaitVerdict(t, hang{verdict: "deadlock"}, job.Target())
	job.Stop()
	return job
}

func briefs(entries []hostEntry) (rows []string) {
	for _, entry := range entries {
		rows = append(rows, entry.brief())
	}
	return rows
}

func having(lines []string, part string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.Contains(line, part) })
}

func TestTheQueueLibraryGivesTheCommandsQueuesWithoutTypes(t *testing.T) {
	builds := []testjob.MPI{testjob.Debian(), testjob.OpenMPI5().OverUCX(), testjob.MPICH("mpich-4.3")}
	if testjob.Exhaustive() {
		builds = append(testjob.OpenMPIs(), testjob.Uncounted()...)
	}
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		job := startDeadlock(t, build, "mpi/random_queues.c", testjob.Launch{Ranks: 3, Command: []string{"1", "200"}})
		var want []string
		number := strings.NewReplacer("any", "-1", "?", "-1").Replace
		// The interface shows one process at a time, so no peer completes it.
		for _, pid := range job.PIDs {
			document, _ := ask[queuesDocument](t, "queues", "--internal", "--only", fmt.Sprint(pid))
			want = append(want, document.rows(func(i item) string {
				words := []string{strings.Replace(i.Status, "cancelled", "complete", 1), number(i.Peer.String()), number(i.PeerWorld.String()), strings.Replace(i.Tag.String(), "?", "any", 1), number(i.Bytes.String())}
				// Nor is a send to the process itself joined with its message.
				for n, key := range []string{"status", "peer", "peer_world", "tag", "bytes"} {
					if i.Kind == "send" && slices.Contains(i.Inferred, key) {
						words[n] += "/" + []string{"-1", "-1", "-1", "any", "-1"}[n]
					}
				}
				return strings.Join(words, " ")
			})...)
		}
		entries, others := newQueueHost(t).look(job)
		if len(entries) < 100 {
			t.Errorf("there are only %d entries", len(entries))
		}
		want = slices.DeleteFunc(want, func(row string) bool {
			return strings.Contains(row, " inactive ") || strings.Contains(row, "in-flight")
		})
		got, isSend := briefs(entries), func(row string) bool { return strings.Contains(row, " sends ") }
		// The command puts sends in order by their peers, so only their set is compared.
		spare := having(got, " sends ")
		for _, row := range slices.Concat(slices.DeleteFunc(having(want, " sends "), func(row string) bool { return strings.Contains(row, "/") }), having(want, "/")) {
			i := slices.IndexFunc(spare, func(entry string) bool {
				return slices.EqualFunc(strings.Fields(row), strings.Fields(entry), func(choices, word string) bool { return slices.Contains(strings.Split(choices, "/"), word) })
			})
			if i >= 0 {
				spare = slices.Delete(spare, i, i+1)
			} else if isSend(row) {
				t.Errorf("the library lacks %s", row)
			}
		}
		same(t, "sends that the command lacks", nil, spare)
		same(t, "other entries", slices.DeleteFunc(want, isSend), slices.DeleteFunc(got, isSend))
		gaps := having(others, "no-information")
		if build.UCX {
			contains(t, strings.Join(gaps, "\n"), "UCX keeps a blocking send on its thread's stack")
			gaps = slices.DeleteFunc(gaps, func(line string) bool { return strings.Contains(line, " sends: ") })
		}
		same(t, "queues without information", nil, gaps)
	})
}

func TestBothQueueLibrariesAgreeWhereTheStockOneIsRight(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		job := startDeadlock(t, build, "hangs/mpi/queues.c", testjob.Launch{Ranks: 3})
		describe := func(h queueHost) (rows []string) {
			entries, others := h.look(job)
			for _, entry := range entries {
				if entry.queue != "unexpected" {
					// The stock library does not extend the sign of a wildcard.
					rows = append(rows, strings.Replace(entry.brief(), "4294967295", "-1", 1)+" "+entry.words[5])
				}
			}
			slices.Sort(rows)
			// Each library has its own ids.
			for _, line := range having(others, " communicator ") {
				rows = append(rows, strings.Join(slices.Delete(strings.Fields(line), 2, 3), " "))
			}
			return rows
		}
		host := newQueueHost(t)
		ours := describe(host)
		same(t, "sends and receives", 7, len(having(ours, " pending ")))
		stock := describe(host.stock(build))
		same(t, "the null communicators that the stock library lists", 3, len(having(stock, "MPI_COMM_NULL")))
		same(t, "communicators and operations", slices.DeleteFunc(stock, func(row string) bool { return strings.Contains(row, "MPI_COMM_NULL") }), ours)
	})
}

func TestTheStockLibrarysErrorsAreNotOurs(t *testing.T) {
	testjob.Each(t, []testjob.MPI{testjob.Debian(), testjob.OpenMPI5()}, func(t *testing.T, build testjob.MPI) {
		job, host := startDeadlock(t, build, pitfallsSource, testjob.Launch{Ranks: 4}), newQueueHost(t)
		ours, _ := host.look(job)
		stock, _ := host.stock(build).look(job)
		// Each operation of the program has a tag of its own.
		find := func(entries []hostEntry, tag string) (text, notes string) {
			for _, entry := range entries {
				if entry.words[3] == tag {
					return entry.queue + " " + strings.Join(entry.words[:3], " "), entry.notes
				}
			}
			return "", ""
		}
		for _, c := range []struct{ what, tag, stock, ours, stockNotes, ourNotes string }{
			{"a finished receive", "1", "receives matched 1 1", "receives complete 1 1", "", ""},
			{"a cancelled receive", "2", "receives complete 1 1", "receives complete 1 1", "Data transfer completed", "cancelled"},
			{"an inactive request", "3", "receives matched 1 1", "", "", ""},
			{"a receive in MPI_Waitall, and its data", "4", "receives complete 1 1", "receives pending 1 1", "8 instances of MPI datatype|MPI_", "3 x MPI_DOUBLE"},
			{"a peer across an intercommunicator", "5", "receives complete 1 2", "receives pending 1 3", "", ""},
			{"an unexpected message", "6", "", "unexpected pending 1 1", "", ""},
			{"a probe", "8", "", "receives pending 3 3", "", "probe"},
			{"a step of a broadcast", "-17", "", "receives pending 0 1", "", "the library's own"},
		} {
			stockText, stockNotes := find(stock, c.tag)
			// It takes the low byte of a waiter's address for the flag, and that is now and then 0.
			if c.tag == "4" || c.tag == "5" {
				stockText = strings.Replace(stockText, "pending", "complete", 1)
			}
			ourText, ourNotes := find(ours, c.tag)
			same(t, c.what, []string{c.stock, c.ours}, []string{stockText, ourText})
			contains(t, stockNotes, c.stockNotes)
			contains(t, ourNotes, c.ourNotes)
		}
	})
	t.Run("packed members", func(t *testing.T) {
		build := testjob.Debian()
		job, host := startDeadlock(t, build, "msgq/packed.c", testjob.Launch{Ranks: 4, TwoNodes: true}), newQueueHost(t)
		ours, _ := host.look(job)
		stock, _ := host.stock(build).look(job)
		same(t, "ours", []string{"0 receives reversed pending 0 3 1 4"}, briefs(ours)[:1])
		if contains(t, stock[0].brief(), "0 receives reversed pending 0 "); stock[0].words[2] == "3" {
			t.Error("the stock library has the right world rank")
		}
	})
	t.Run("sessions", func(t *testing.T) {
		build := testjob.OpenMPI5()
		job, host := startDeadlock(t, build, "mpi/sessions.c", testjob.Launch{Ranks: 3}), newQueueHost(t)
		_, ours := host.look(job)
		_, stock := host.stock(build).look(job)
		same(t, "ranks with the right members", 3, len(having(ours, " 2,1,0|reversed")))
		if len(having(stock, " 2,1,0|reversed")) == 3 || len(having(stock, "|reversed")) != 3 {
			t.Errorf("the stock library gives %q", stock)
		}
	})
	t.Run("UCX, and no types", func(t *testing.T) {
		build := testjob.Debian().OverUCX()
		job, host := startDeadlock(t, build, pitfallsSource, testjob.Launch{Ranks: 4}), newQueueHost(t)
		ours, _ := host.look(job)
		stock := host.stock(build)
		entries, others := stock.look(job)
		contains(t, strings.Join(briefs(ours), "\n"), "0 receives across pending 1 3 5 4", "2 unexpected MPI_COMM_WORLD pending 1 1 6 8")
		same(t, "the stock library's entries, and its complaints about receives", nil, append(briefs(entries), having(others, "receives")...))
		stock.types = nil
		contains(t, stock.output(job, 0), "error image")

		host.hidden = "_r_debug"
		contains(t, host.output(job, 0), "no-information receives: rankscope: unsupported: UCX is read with the help of its file")
	})
}

func TestTheQueueLibrarySaysWhyItHasNoInformation(t *testing.T) {
	host := newQueueHost(t)
	contains(t, host.output(testjob.RunConformance(t), 0), "no-information process: ", "message rankscope: the process has no MPI library")
	build := testjob.Debian()
	job := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{build.Compile(t, ringSource)}, Env: overOFI()})
	contains(t, host.output(job, 0), "MPI_COMM_WORLD", `no-information receives: rankscope: unsupported`, `PML "cm"`)
}

func TestTheQueueLibraryFollowsAProcessFromStopToStop(t *testing.T) {
	job := testjob.Debian().Run(t, "mpi/stepping.c", 3)
	debugger := testjob.Start(t, nil, newQueueHost(t).command(job, 0)...)
	for i, members := range []string{" 0,1|", " 0,1|", " 0,2|"} {
		job.AwaitOutput(fmt.Sprint("step ", i+1))
		testjob.Eventually(t, func() error {
			seen := len(debugger.Output())
			_, err := io.WriteString(debugger.Input, "again\n")
			must(t, err)
			testjob.Eventually(t, func() error { return differ(true, strings.Contains(debugger.Output()[seen:], "done")) })
			return differ(true, strings.Contains(debugger.Output()[seen:], members))
		})
		must(t, os.WriteFile(filepath.Join(job.Dir, fmt.Sprint("next.", i+1)), nil, 0o600))
	}
}
