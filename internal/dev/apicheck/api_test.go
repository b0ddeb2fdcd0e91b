// Package apicheck holds the exported API against api/rankscope.txt, and the command
// against what it promises of its build.
//
// The record is text, and not apidiff's export data, so that a review shows each change.
package apicheck

import (
	"flag"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const (
	module = "github.com/rankscope/rankscope/"
	record = "../../../api/rankscope.txt"
)

var update = flag.Bool("update", false, "rewrite "+record)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load fails on any error in the packages or in what they import.
func load(t *testing.T, pattern string, mode packages.LoadMode, env ...string) []*packages.Package {
	t.Helper()
	config := &packages.Config{Mode: mode | packages.NeedName, Env: append(os.Environ(), env...)}
	loaded, err := packages.Load(config, module+pattern)
	must(t, err)
	if packages.PrintErrors(loaded) > 0 || len(loaded) == 0 {
		t.Fatalf("cannot load %s", pattern)
	}
	return loaded
}

func exportedBy(t *testing.T, pkg *types.Package) []string {
	d := describer{qualify: func(other *types.Package) string {
		if strings.HasPrefix(other.Path(), module+"internal/") {
			t.Errorf("the API of %s shows %s", pkg.Path(), other.Path())
		}
		if other == pkg {
			return ""
		}
		return other.Name()
	}}
	var lines []string
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		for _, line := range d.object(pkg.Scope().Lookup(name)) {
			lines = append(lines, strings.TrimPrefix(pkg.Path(), module+"pkg/")+": "+line+"\n")
		}
	}
	return lines
}

func TestTheExportedAPIIsTheRecordedOne(t *testing.T) {
	var exported []string
	for _, pkg := range load(t, "pkg/...", packages.NeedTypes) {
		exported = append(exported, exportedBy(t, pkg.Types)...)
	}
	slices.Sort(exported)
	if *update {
		must(t, os.WriteFile(record, []byte(strings.Join(exported, "")), 0o644))
	}
	text, err := os.ReadFile(record)
	must(t, err)
	recorded := slices.Collect(strings.Lines(string(text)))
	for _, line := range recorded {
		if !slices.Contains(exported, line) {
			t.Errorf("this is gone or changed, which breaks programs: %s", line)
		}
	}
	for _, line := range exported {
		if !slices.Contains(recorded, line) {
			t.Errorf("this is new, and `make api` records it: %s", line)
		}
	}
}

func TestEachPackageHasADocCommentAndAnExample(t *testing.T) {
	for _, pkg := range load(t, "pkg/...", packages.NeedFiles) {
		if !anyContains(t, pkg.GoFiles, "// Package "+pkg.Name+" ") {
			t.Errorf("%s has no doc comment", pkg.PkgPath)
		}
		if !anyContains(t, []string{filepath.Join(pkg.Dir, "example_test.go")}, "\nfunc Example") {
			t.Errorf("%s has no example", pkg.PkgPath)
		}
	}
}

func anyContains(t *testing.T, paths []string, part string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		text, err := os.ReadFile(path)
		must(t, err)
		return strings.Contains(string(text), part)
	})
}
