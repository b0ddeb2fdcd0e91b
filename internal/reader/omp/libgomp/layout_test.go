package libgomp

import (
	"maps"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
)

// conda-forge's builds have debug information, which is libgomp.h as their compiler saw it.
func TestDerivedLayoutsEqualDWARF(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a job")
	}
	for _, version := range []string{"9", "11", "13", "16"} {
		t.Run(version, func(t *testing.T) {
			program := testjob.Libgomp(version).Compile(t, "openmp/report.c")
			img, _ := testjob.Image(t, testjob.RunAlone(t, nil, program, "untouched").PIDs[0])
			symbol, _ := img.Lookup("GOMP_parallel")
			opened, _ := Open(reader.Process{Image: img}, symbol.Module)
			r := opened.(*runtime)
			r.statics = r.findStatics()
			derived := r.derive()
			table := layout.Table{Entries: derived.Entries}
			if err := table.Validate(declarations()); err != nil {
				t.Fatal(err)
			}
			if err := r.check(bindFields(table)); err != nil {
				t.Error(err)
			}
			file, _ := symbol.Module.File()
			maps.Copy(derived.Entries, derived.Skipped)
			for name, entry := range derived.Entries {
				got := layout.Entry{Offset: entry.Offset, Size: entry.Size, Value: entry.Value}
				if want := described(file, name); got != want {
					t.Errorf("%s is derived as %+v, not %+v", name, got, want)
				}
			}
		})
	}
}

func described(file *elffile.File, name string) layout.Entry {
	if name == "implicit_task" {
		offset, _, _ := file.Member("gomp_team", name)
		return layout.Entry{Value: offset}
	}
	typeName, member, _ := strings.Cut(name, ".")
	offset, size, _ := file.Member(typeName, member)
	return layout.Entry{Offset: offset, Size: size}
}
