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

func countReceives(library mpi.Library) (count int, err error) {
	for comm, err := range library.Communicators() {
		if err != nil {
			return count, err
		}
		list, err := reader.Collect(library.Receives(comm))
		count += len(list)
		if err != nil {
			return count, err
		}
	}
	return count, nil
}

// cancelling counts reads, and ends a context at one of them.
type cancelling struct {
	*live.Process
	reads    int
	cancelAt int
	cancel   context.CancelFunc
}

func (c *cancelling) ReadMemory(p []byte, addr target.Address) error {
	c.reads++
	if c.reads == c.cancelAt {
		c.cancel()
	}
	return c.Process.ReadMemory(p, addr)
}

// cancelAfter starts the count anew. With 0 reads it never cancels.
func (c *cancelling) cancelAfter(reads int, cancel context.CancelFunc) {
	c.reads = 0
	c.cancelAt = reads
	c.cancel = cancel
}

type walk struct {
	receives int
	walkErr  error
	readErr  error
}

// walk lists all receives, and is cancelled at one of its reads.
func (c *cancelling) walk(t *testing.T, process *inspect.Process, cancelAt int) walk {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.cancelAfter(0, nil)
	var result walk
	result.readErr = process.Read(ctx, func(view *inspect.View) error {
		library := must(view.MPI())
		c.cancelAfter(cancelAt, cancel)
		result.receives, result.walkErr = countReceives(library)
		return nil
	})
	return result
}

func TestAContextEndsALongWalkAndLeavesNoTrace(t *testing.T) {
	job := testjob.Debian().Run(t, "mpi/random_queues.c", 2, "1", "20000")
	job.Stop()
	host := &cancelling{Process: must(live.Open(job.PIDs[0]))}
	in := inspector(t)
	process := must(in.Open(host))
	whole := host.walk(t, process, 0)
	allReads := host.reads
	if whole.receives < 1000 || errors.Join(whole.walkErr, whole.readErr) != nil {
		t.Fatalf("the whole walk gave %+v", whole)
	}

	for _, cancelAt := range []int{1, 5, allReads / 4} {
		cut := host.walk(t, process, cancelAt)
		bothCancelled := errors.Is(cut.walkErr, context.Canceled) && errors.Is(cut.readErr, context.Canceled)
		if !bothCancelled || host.reads > allReads/2 {
			t.Errorf("cancelled at read %d of %d, it made %d and gave %+v", cancelAt, allReads, host.reads, cut)
		}
		if next := host.walk(t, process, 0); next != whole {
			t.Errorf("the next walk gave %+v, want %+v", next, whole)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	host.cancelAfter(allReads/2, cancel)
	if _, err := in.Look(ctx, []inspect.Member{{Target: host}}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled Look gave %v", err)
	}
}

func TestAViewEndsWithItsCallAndAPanicReachesTheCaller(t *testing.T) {
	job := testjob.Debian().Run(t, "hangs/mpi/recv_ring.c", 2)
	process := must(inspector(t).Open(must(live.Open(job.PIDs[0]))))
	var kept mpi.Library
	withLibrary(t, process, func(library mpi.Library) { kept = library })
	if _, err := countReceives(kept); !errors.Is(err, inspect.ErrViewEnded) {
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

// runtimeOf gives an MPI's name and major version, or an OpenMP runtime's name and number of threads.
func runtimeOf(view *inspect.View) (string, error) {
	library, err := view.MPI()
	if errors.Is(err, inspect.ErrNoMPI) {
		runtime := must(view.OpenMP())
		threads, err := reader.Collect(runtime.Threads())
		return fmt.Sprint(runtime.Info().Implementation, " ", len(threads)), err
	}
	if count, err := countReceives(library); count < 3 {
		return "", fmt.Errorf("there are %d receives (%w)", count, err)
	}
	return library.Info().Implementation + " " + library.Info().Version[:1], nil
}

func TestDifferentRuntimesAreReadAtOnceThroughOneInspector(t *testing.T) {
	coresOfMPI := func(build testjob.MPI) string {
		return build.Run(t, "hangs/mpi/queues.c", 3).KernelCores()
	}
	coresOfOpenMP := func(build testjob.OpenMP) string {
		return testjob.RunAlone(t, nil, build.Compile(t, "openmp/report.c"), "tasks").KernelCores()
	}
	cores := map[string]string{
		"Open MPI 4": coresOfMPI(testjob.Debian()),
		"Open MPI 5": coresOfMPI(testjob.OpenMPI5()),
		"MPICH 4":    coresOfMPI(testjob.MPICH("debian-mpich")),
		"libgomp 2":  coresOfOpenMP(testjob.GCC()),
		"libomp 2":   coresOfOpenMP(testjob.Clang()),
	}
	in := inspector(t)
	check := func(want, dir string) {
		file := must(core.Open(filepath.Join(dir, "rank-0")))
		defer func() { _ = file.Close() }()
		var got string
		err := must(in.Open(file)).Read(t.Context(), func(view *inspect.View) (err error) {
			got, err = runtimeOf(view)
			return err
		})
		if got != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
	var readers sync.WaitGroup
	for want, dir := range cores {
		for range 3 {
			readers.Go(func() { check(want, dir) })
		}
	}
	readers.Wait()
}
