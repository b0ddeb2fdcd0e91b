package inspect_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime/debug"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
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
	if err := o.File.ReadMemory(p, addr); err != nil {
		return err
	}
	firstWord := int(-addr % 8)
	for i := firstWord; i+8 <= len(p); i += 8 {
		word := o.damage(uint64(addr)+uint64(i), binary.LittleEndian.Uint64(p[i:]))
		binary.LittleEndian.PutUint64(p[i:], word)
	}
	return nil
}

// damage gives the same for one address every time.
func (o overwritten) damage(address, word uint64) uint64 {
	random := rand.NewPCG(o.seed, address)
	// Code and text hardly ever have so many zeros.
	isData := word>>47 == 0 || word == math.MaxUint64
	if random.Uint64()%o.rarity != 0 || !isData {
		return word
	}
	nearby := address - 8*(random.Uint64()%16)
	flipped := word ^ 1<<(random.Uint64()%64)
	choices := []uint64{
		0, 1, math.MaxUint64, math.MaxInt32, 1 << 20, 1 << 40, address, nearby, word + 8, flipped, random.Uint64(),
	}
	return choices[random.Uint64()%uint64(len(choices))]
}

func realCores(f *testing.F) (cores []*core.File) {
	add := func(job *testjob.Job) {
		file := must(core.Open(filepath.Join(job.KernelCores(), "rank-0")))
		f.Cleanup(func() { _ = file.Close() })
		cores = append(cores, file)
	}
	for _, build := range []testjob.MPI{
		testjob.Debian(),
		testjob.OpenMPI5().OverUCX(),
		testjob.MPICH("debian-mpich"),
		testjob.MPICH("mpich-4.3"),
		testjob.MPICH("mpich-3.4.3"),
	} {
		add(build.Run(f, "mpi/random_queues.c", 2, "1", "40"))
	}
	for _, build := range []testjob.OpenMP{testjob.GCC(), testjob.Clang()} {
		for _, mode := range []string{"critical_order", "taskwait"} {
			add(testjob.RunAlone(f, testjob.Sleeping(), build.Compile(f, "openmp/waits.c"), mode))
		}
	}
	return cores
}

// passOver panics with all stacks if the pass does not end.
func passOver(t testing.TB, in *inspect.Inspector, process target.Target) *snapshot.Snapshot {
	deadline := time.AfterFunc(time.Minute, func() {
		debug.SetTraceback("all")
		panic("a pass over damaged memory does not end")
	})
	defer deadline.Stop()
	s, err := in.Look(t.Context(), []inspect.Member{{Target: process}})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// FuzzWalks holds that no damage makes a reader fail, take long, or give a snapshot that cannot be shown and saved.
func FuzzWalks(f *testing.F) {
	cores := realCores(f)
	for round := range testjob.Rounds(16, 400) {
		for which := range cores {
			f.Add(uint8(which), uint64(round*len(cores)+which), uint8(round))
		}
	}
	in := inspect.New(inspect.Options{Lines: inspect.NoLines})
	f.Cleanup(func() { _ = in.Close() })
	for _, file := range cores {
		p := passOver(f, in, file).Latest()[0]
		hasOpenMP := p.OpenMP != nil && len(p.OpenMP.Threads) > 0
		if len(p.Communicators()) == 0 && !hasOpenMP {
			f.Fatalf("there is nothing to damage in %s", p.Command)
		}
	}

	f.Fuzz(func(t *testing.T, which uint8, seed uint64, rarity uint8) {
		s := passOver(t, in, overwritten{File: cores[int(which)%len(cores)], seed: seed, rarity: 8 << (rarity % 8)})
		var file bytes.Buffer
		if err := s.Write(&file); err != nil {
			t.Fatal(err)
		}
		if _, err := snapshot.Read(&file); err != nil {
			t.Fatal(err)
		}
		// A view may refuse a snapshot that lacks its subject, but must not panic.
		options := view.Options{All: true, Logical: true}
		_ = text.Why(io.Discard, s, diagnose.Explain(s), view.Options{})
		_ = text.Queues(io.Discard, s, options)
		_ = text.Threads(io.Discard, s, options)
		_ = json.Threads(io.Discard, s, options)
		_ = text.Stacks(io.Discard, s, options)
	})
}
