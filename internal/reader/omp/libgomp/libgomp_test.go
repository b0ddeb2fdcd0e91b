package libgomp

import (
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
)

func TestDerivedLayoutsEqualDWARF(t *testing.T) {
	for _, version := range []string{"9", "11", "13", "16"} {
		t.Run(version, func(t *testing.T) {
			img, _ := testjob.Image(t, testjob.RunAlone(t, nil, testjob.Libgomp(version).Compile(t, "openmp/report.c"), "nested").PIDs[0])
			symbol, _ := img.Lookup("GOMP_parallel")
			opened, _ := Open(reader.Process{Image: img}, symbol.Module)
			file, _ := symbol.Module.File()
			derived, described := opened.(*runtime).derive(), resolve.FromDWARF(file, declarations())
			implicit, _, _ := file.Member("gomp_team", "implicit_task")
			described["implicit_task"] = layout.Entry{Value: implicit}
			for _, declared := range declarations() {
				want, got := described[declared.Name], derived[declared.Name]
				if want.Source = got.Source; got != want {
					t.Errorf("%s is derived as %+v, not %+v", declared.Name, got, want)
				}
			}
		})
	}
}
