package ucx

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rankscope/rankscope/internal/layoutsource"
	"github.com/rankscope/rankscope/internal/runtime"
	"github.com/rankscope/rankscope/internal/testjob"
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
			r := Open(runtime.Process{Image: img, Layouts: &layoutsource.Sources{}})
			file, _ := r.module.File()
			derived, described := r.derive(), layoutsource.FromDWARF(file, declarations())
			for _, declared := range declarations() {
				want, got := described[declared.Name], derived[declared.Name]
				if want.Source = got.Source; got != want {
					t.Errorf("%s is derived as %+v, not %+v", declared.Name, got, want)
				}
			}
		})
	}
}
