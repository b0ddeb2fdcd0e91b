package inspect_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/core"
	"github.com/rankscope/rankscope/pkg/target/live"
)

func receives(library mpi.Library) (count int, err error) {
	for comm, err := range library.Communicators() {
		if err != nil {
			return count, err
		}
		list, err := reader.Collect(library.Receives(comm))
		if count += len(list); err != nil {
			return count, err
		}
	}
	return count, nil
}

// metered calls a function before each read.
type metered struct {
	*live.Process
	onRead func()
}

func (m *metered) ReadMemory(p []byte, addr target.Address) error {
	m.onRead()
	return m.Process.ReadMemory(p, addr)
}

func TestAContextEndsALongWalkAndLeavesNoTrace(t *testing.T) {
	build := testjob.Debian()
	job := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{build.Compile(t, "mpi/random_queues.c"), "1", "20000"}})
	job.Stop()
	reads, cancelAt, cancel := 0, -1, func() {}
	host := &metered{must(live.Open(job.PIDs[0])), func() {
		if reads++; reads == cancelAt {
			cancel()
		}
	}}
	in := inspector(t)
	process := must(in.Open(host))
	walk := func(ctx context.Context) (count int, walkErr, readErr error) {
		readErr = process.Read(ctx, func(view *inspect.View) error {
			reads = 0
			if library, err := view.MPI(); err == nil {
				count, walkErr = receives(library)
			}
			return nil
		})
		return count, walkErr, readErr
	}
	whole, _, _ := walk(t.Context())
	allReads := reads
	for _, at := range []int{1, 5, allReads / 4} {
		var ctx context.Context
		ctx, cancel = context.WithCancel(t.Context())
		reads, cancelAt = allReads, at
		if _, walkErr, readErr := walk(ctx); !errors.Is(walkErr, context.Canceled) || !errors.Is(readErr, context.Canceled) || reads > allReads/2 {
			t.Errorf("cancelled at read %d of %d, it made %d and gave %v and %v", at, allReads, reads, walkErr, readErr)
		}
		cancelAt = -1
		if count, walkErr, readErr := walk(t.Context()); count != whole || whole < 1000 || errors.Join(walkErr, readErr) != nil {
			t.Errorf("the next look gave %d of %d receives, %v and %v", count, whole, walkErr, readErr)
		}
		cancel()
	}
	var ctx context.Context
	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	reads, cancelAt = 0, allReads/2
	if _, err := in.Look(ctx, []inspect.Member{{Target: host}}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled Look gave %v", err)
	}
}

func TestAViewEndsWithItsCallAndAPanicReachesTheCaller(t *testing.T) {
	job := testjob.Debian().Run(t, "hangs/mpi/recv_ring.c", 2)
	process := must(inspector(t).Open(must(live.Open(job.PIDs[0]))))
	var kept mpi.Library
	withLibrary(t, process, func(library mpi.Library) { kept = library })
	if _, err := receives(kept); !errors.Is(err, inspect.ErrViewEnded) {
		t.Errorf("a library that outlives its view gives %v", err)
	}
	func() {
		defer func() {
			if recover() == nil {
				t.Error("the panic was lost")
			}
		}()
		withLibrary(t, process, func(mpi.Library) { panic("in the callback") })
	}()
	// A process that was still traced could not be stopped again.
	withLibrary(t, process, func(mpi.Library) {})
}

func TestDifferentRuntimesAreReadAtOnceThroughOneInspector(t *testing.T) {
	cores := map[string]string{}
	for want, build := range map[string]testjob.MPI{"Open MPI 4": testjob.Debian(), "Open MPI 5": testjob.OpenMPI5(), "MPICH 4": testjob.MPICH("debian-mpich")} {
		cores[want] = build.Run(t, "hangs/mpi/queues.c", 3).KernelCores()
	}
	for want, build := range map[string]testjob.OpenMP{"libgomp 2": testjob.GCC(), "libomp 2": testjob.Clang()} {
		cores[want] = testjob.RunAlone(t, nil, build.Compile(t, "openmp/report.c"), "tasks").KernelCores()
	}
	describe := func(view *inspect.View) (string, error) {
		library, err := view.MPI()
		if errors.Is(err, inspect.ErrNoMPI) {
			teams := must(view.OpenMP())
			threads, err := reader.Collect(teams.Threads())
			return fmt.Sprint(teams.Info().Implementation, " ", len(threads)), err
		}
		if count, err := receives(library); count < 3 {
			return "", fmt.Errorf("there are %d receives (%w)", count, err)
		}
		return library.Info().Implementation + " " + library.Info().Version[:1], nil
	}
	in := inspector(t)
	var readers sync.WaitGroup
	for want, dir := range cores {
		for range 3 {
			readers.Go(func() {
				file := must(core.Open(filepath.Join(dir, "rank-0")))
				defer func() { _ = file.Close() }()
				_ = must(in.Open(file)).Read(t.Context(), func(view *inspect.View) error {
					if got, err := describe(view); got != want || err != nil {
						t.Errorf("got %q and %v, want %q", got, err, want)
					}
					return nil
				})
			})
		}
	}
	readers.Wait()
}
