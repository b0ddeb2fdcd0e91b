package ucx

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// RANKSCOPE_TEST_UCX names more folders of libraries that have DWARF.
func TestDerivedLayoutsEqualDWARF(t *testing.T) {
	folders := filepath.SplitList(os.Getenv("RANKSCOPE_TEST_UCX"))
	for _, name := range []string{"ucx-1.13", "mpich-4.3", "mpich-5.0"} {
		folders = append(folders, filepath.Join(testjob.Installed(name), "lib"))
	}
	for _, folder := range folders {
		t.Run(filepath.Base(filepath.Dir(folder)), func(t *testing.T) {
			library := filepath.Join(folder, "libucp.so.0")
			if _, err := os.Stat(library); err != nil {
				testjob.Skip(t, library+" is not installed")
			}
			img, _ := testjob.Image(t, testjob.RunAlone(t, []string{"LD_PRELOAD=" + library}, testjob.Compile(t, "live/traps.c"), "signals").PIDs[0])
			r, _ := Load(reader.Process{Image: img, Layouts: &resolve.Sources{}})
			file, _ := r.module.File()
			derived, described := r.derive(), resolve.FromDWARF(file, declarations())
			for _, declared := range declarations() {
				want, got := described[declared.Name], derived[declared.Name]
				if want.Source, want.Basis = got.Source, got.Basis; got != want {
					t.Errorf("%s is derived as %+v, not %+v", declared.Name, got, want)
				}
			}
		})
	}
}

func TestACircleOrAnAbsurdSizeEndsTheWalkWithAnError(t *testing.T) {
	job := testjob.Debian().OverUCX().Run(t, "hangs/mpi/queues.c", 3)
	job.Stop()
	img, altered := testjob.Image(t, job.PIDs[0])
	r, _ := Load(reader.Process{Image: img, Layouts: &resolve.Sources{}})
	component, _ := img.Lookup("ompi_pml_ucx")
	var w Worker
	for i := 40; i >= 0 && w.Address == 0; i-- {
		w, _ = r.WorkerAt(r.at(component.Address).Element(i).Address())
	}
	whole, f := new(Reader).Read(w), r.fields
	if whole.Err != nil {
		t.Fatal(whole.Err)
	}
	wildcards, chunk := w.matcher.Add(f.Matcher.Wildcards.Offset), r.at(w.chunks).Element(0).Address()
	// The queue's head becomes a real receive that is followed by itself.
	link := whole.Receives[0].Request.Add(f.Receive.Link.Offset - f.Request.Whole.Size)
	for name, words := range map[string]map[target.Address]uint64{
		"queue":  {wildcards.Add(f.Queue.Head.Offset): uint64(link), wildcards.Add(f.Queue.Tail.Offset): 8, link: uint64(link)},
		"chunks": {chunk.Add(f.Chunk.Next.Offset): uint64(chunk)},
		"stride": {r.at(w.pool).Element(1).Address().Add(f.Pool.Size.Offset): 0},
	} {
		altered.Words = words
		img.Forget()
		if got := new(Reader).Read(w); !errors.Is(got.Err, mpi.ErrInconsistent) || len(got.Receives) > len(whole.Receives) || len(got.Sends) > len(whole.Sends) {
			t.Errorf("%s: %d receives, %d sends and the error %v", name, len(got.Receives), len(got.Sends), got.Err)
		}
	}
}
