package inspect_test

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/core"
)

// overwritten is a core of a program that has scribbled on its own heap, stacks and variables.
type overwritten struct {
	*core.File
	seed uint64
	// One word in this many is changed.
	rarity uint64
}

func (o overwritten) ReadMemory(p []byte, addr target.Address) error {
	err := o.File.ReadMemory(p, addr)
	for i := int(-addr % 8); err == nil && i+8 <= len(p); i += 8 {
		at, old := uint64(addr)+uint64(i), binary.LittleEndian.Uint64(p[i:])
		random := rand.NewPCG(o.seed, at)
		// Code and text hardly ever have so many zeros.
		if random.Uint64()%o.rarity != 0 || old>>47 != 0 && old != ^uint64(0) {
			continue
		}
		choices := []uint64{0, 1, ^uint64(0), 1<<31 - 1, 1 << 20, 1 << 40, at, at - 8*(random.Uint64()%16), old + 8, old ^ 1<<(random.Uint64()%64), random.Uint64()}
		binary.LittleEndian.PutUint64(p[i:], choices[random.Uint64()%uint64(len(choices))])
	}
	return err
}

func realCores(f *testing.F) (cores []*core.File) {
	add := func(job *testjob.Job) {
		file, err := core.Open(filepath.Join(job.KernelCores(), "rank-0"))
		if err != nil {
			f.Fatal(err)
		}
		f.Cleanup(func() { _ = file.Close() })
		cores = append(cores, file)
	}
	for _, build := range []testjob.MPI{testjob.Debian(), testjob.OpenMPI5().OverUCX(), testjob.MPICH("debian-mpich"), testjob.MPICH("mpich-4.3"), testjob.MPICH("mpich-3.4.3")} {
		add(build.Run(f, "mpi/random_queues.c", 2, "1", "40"))
	}
	for _, build := range []testjob.OpenMP{testjob.GCC(), testjob.Clang()} {
		for _, mode := range []string{"critical_order", "taskwait"} {
			job := testjob.RunAlone(f, testjob.Sleeping(), build.Compile(f, "openmp/waits.c"), mode)
			add(job)
		}
	}
	return cores
}

// FuzzWalks holds that no damage makes a reader fail, take long, or give a snapshot that cannot be shown and saved.
func FuzzWalks(f *testing.F) {
	cores := realCores(f)
	for i := range uint64(testjob.Rounds(16, 400) * len(cores)) {
		f.Add(uint8(i%uint64(len(cores))), i, uint8(i/uint64(len(cores))))
	}
	in := inspect.New(inspect.Options{Lines: inspect.NoLines})
	f.Cleanup(func() { _ = in.Close() })
	look := func(t testing.TB, damaged target.Target) *snapshot.Snapshot {
		defer time.AfterFunc(time.Minute, func() {
			debug.SetTraceback("all")
			panic("a look at damaged memory does not end")
		}).Stop()
		s, err := in.Look(t.Context(), []inspect.Member{{Target: damaged}})
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	for _, file := range cores {
		if p := look(f, file).Latest()[0]; len(p.Communicators()) == 0 && (p.OpenMP == nil || len(p.OpenMP.Threads) == 0) {
			f.Fatalf("there is nothing to damage in %s", p.Command)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, seed uint64, rarity uint8) {
		s := look(t, overwritten{cores[int(which)%len(cores)], seed, 8 << (rarity % 8)})
		var file strings.Builder
		_ = s.Write(&file)
		if _, err := snapshot.Read(strings.NewReader(file.String())); err != nil {
			t.Fatal(err)
		}
		_ = render.WhyText(io.Discard, s, diagnose.Explain(s), render.Options{})
		for _, show := range []func(io.Writer, *snapshot.Snapshot, render.Options) error{render.QueuesText, render.ThreadsText, render.ThreadsJSON, render.StacksText} {
			_ = show(io.Discard, s, render.Options{All: true, Logical: true})
		}
	})
}
