package inspect_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/live"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inspector(t *testing.T) *inspect.Inspector {
	in := inspect.New(inspect.Options{})
	t.Cleanup(func() { _ = in.Close() })
	return in
}

func withLibrary(t *testing.T, process *inspect.Process, use func(mpi.Library)) {
	t.Helper()
	err := process.Read(t.Context(), func(view *inspect.View) error {
		use(must(view.MPI()))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestCommunicatorsChangeOnlyWhenTheProgramChangesThem(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		job := build.Run(t, "mpi/stepping.c", 3)
		process := must(inspector(t).Open(must(live.Open(job.PIDs[0]))))
		var list []mpi.Communicator
		for i, want := range []struct {
			changed bool
			partner mpi.Value
		}{
			{changed: true, partner: 1},
			{changed: false, partner: 1},
			{changed: true, partner: 2},
			{changed: true, partner: 2},
		} {
			job.AwaitOutput(fmt.Sprintf("step %d", i+1))
			var changed bool
			withLibrary(t, process, func(library mpi.Library) {
				changed = must(library.CommunicatorsChanged())
				list = must(reader.Collect(library.Communicators()))
			})
			partner := list[len(list)-1].Local.WorldRank(1)
			if changed != want.changed || partner != want.partner {
				t.Errorf("step %d: changed %v, partner %v; want %+v", i+1, changed, partner, want)
			}
			_ = must(os.Create(filepath.Join(job.Dir, fmt.Sprintf("next.%d", i+1)))).Close()
		}
		if len(list) != 4 || list[2].Local != list[3].Local {
			t.Errorf("a communicator and its duplicate do not share their group: %+v", list)
		}
	})
}

// counting notes how often each file is opened, in a map that all processes share.
type counting struct {
	*live.Process
	mu     *sync.Mutex
	opened map[string]int
}

func (c counting) OpenModule(module target.Module) (target.File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opened[filepath.Base(module.Path)]++
	return c.Process.OpenModule(module)
}

func TestEachLibraryIsParsedOnceForTheJob(t *testing.T) {
	job := testjob.Debian().Run(t, "hangs/mpi/recv_ring.c", 4)
	job.AwaitRest()
	shared := counting{mu: &sync.Mutex{}, opened: map[string]int{}}
	var members []inspect.Member
	for _, pid := range job.PIDs {
		members = append(members, inspect.Member{Open: func() (target.Target, error) {
			return counting{Process: must(live.Open(pid)), mu: shared.mu, opened: shared.opened}, nil
		}})
	}
	report := diagnose.Explain(must(inspector(t).Capture(t.Context(), members)))
	if diff := cmp.Diff([]int{0, 1, 2, 3}, report.Culprits); diff != "" {
		t.Errorf("culprits: %s", diff)
	}
	delete(shared.opened, "[vdso]")
	for name, times := range shared.opened {
		if times != 1 {
			t.Errorf("%s was opened %d times", name, times)
		}
	}
	if shared.opened["recv_ring"] != 1 {
		t.Errorf("the program is not among %v", shared.opened)
	}
}

// bare is the least that a debugger can supply, with its own symbols.
type bare struct {
	target.Target
	lookup func(string) (target.Address, bool)
}

func (b bare) LookupSymbol(name string) (target.Address, bool) { return b.lookup(name) }

func TestMemoryAndSymbolsAreEnoughForTheQueues(t *testing.T) {
	job := testjob.Debian().Run(t, "hangs/mpi/queues.c", 3)
	job.AwaitRest()
	process := must(live.Open(job.PIDs[1]))
	lookup := symbolsOf(t, process)
	withoutLibraryList := func(name string) (target.Address, bool) {
		address, ok := lookup(name)
		return address, ok && name != "_r_debug"
	}
	opened := must(inspector(t).Open(bare{Target: process, lookup: withoutLibraryList}))
	withLibrary(t, opened, func(library mpi.Library) {
		if info := library.Info(); info.Rank != 1 || info.Size != 3 {
			t.Errorf("the process is %+v", info)
		}
		world := must(reader.Collect(library.Communicators()))[0]
		messages := must(reader.Collect(library.Unexpected(world)))
		want := mpi.Envelope{Peer: 2, PeerWorld: 2, Tag: 22, Bytes: 20}
		if len(messages) != 2 || messages[1].Envelope != want {
			t.Errorf("the messages are %+v", messages)
		}
	})
}

func symbolsOf(t *testing.T, process *live.Process) func(string) (target.Address, bool) {
	files := &image.Files{}
	t.Cleanup(func() { _ = files.Close() })
	img := must(image.New(process, files))
	return func(name string) (target.Address, bool) {
		symbol, ok := img.Lookup(name)
		return symbol.Address, ok
	}
}
