package ucx

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/pkg/layout"
)

// RANKSCOPE_TEST_UCX names more folders of libraries that have DWARF.
func TestDerivedLayoutsEqualDWARF(t *testing.T) {
	folders := filepath.SplitList(os.Getenv("RANKSCOPE_TEST_UCX"))
	for _, name := range []string{"ucx-1.13", "mpich-4.3", "mpich-5.0"} {
		folders = append(folders, filepath.Join(testjob.Installed(name), "lib"))
	}
	for _, folder := range folders {
		t.Run(filepath.Base(filepath.Dir(folder)), func(t *testing.T) {
			compareWithDWARF(t, filepath.Join(folder, "libucp.so.0"))
		})
	}
}

// compareWithDWARF covers every declared member, and every member that an assumed structure passes over.
func compareWithDWARF(t *testing.T, library string) {
	if _, err := os.Stat(library); err != nil {
		testjob.Skip(t, library+" is not installed")
	}
	program := testjob.Compile(t, "live/traps.c")
	job := testjob.RunAlone(t, []string{"LD_PRELOAD=" + library}, program, "signals")
	img, _ := testjob.Image(t, job.PIDs[0])
	symbol, _ := img.Lookup("ucp_tag_recv_nb")
	file, err := symbol.Module.File()
	if err != nil {
		t.Fatal(err)
	}
	built := derive(observe(img, symbol.Module))
	derived := maps.Clone(built.Entries)
	members := declarations()
	for name, entry := range built.Skipped {
		derived[name] = entry
		members = append(members, layout.Declaration{Name: name, Kind: layout.Member})
	}
	described := resolve.FromDWARF(file, members)
	for _, member := range members {
		got := derived[member.Name]
		want := described[member.Name]
		if got.Offset != want.Offset || got.Size != want.Size {
			t.Errorf("%s is derived as %+v, not %+v", member.Name, got, want)
		}
	}
}
