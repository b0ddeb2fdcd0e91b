package armguest

// This file runs a list of the project's tests in the guest.

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// insideVariable is set by init.sh.
const insideVariable = "RANKSCOPE_TEST_IN_GUEST"

// IsInside reports whether this process runs in the guest.
func IsInside() bool { return os.Getenv(insideVariable) != "" }

// List has the names of tests and subtests, by package.
type List map[string][]string

// ReadList reads the rows of this tier of tests from a file, whose own comment gives its format.
func ReadList(t testing.TB, path string) List {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	list := List{}
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		switch {
		case len(fields) == 0:
		case len(fields) != 3 || fields[0] != "L" && fields[0] != ".":
			t.Fatalf("%s: %q is not a tier, a package and a test", path, line)
		case fields[0] == "L" || testjob.Exhaustive():
			list[fields[1]] = append(list[fields[1]], fields[2])
		}
	}
	return list
}

// RunTests boots the guest, and wants each test of a list to pass there.
func (g *Guest) RunTests(ctx context.Context, list List) {
	g.t.Helper()
	script := "failed=0\n" + settings()
	for _, pkg := range slices.Sorted(maps.Keys(list)) {
		script += fmt.Sprintf("(cd %s && %s -test.v -test.run '%s') || failed=1\n",
			pkg, g.AddTests(pkg), patternOf(list[pkg]))
	}
	output, status := g.Run(ctx, script+"exit $failed")
	output = regexp.MustCompile(`(?m)^=== RUN .*\n`).ReplaceAllString(output, "")
	g.t.Log(output)
	if status != 0 {
		g.t.Error("tests have failed in the guest")
	}
	for _, name := range slices.Concat(slices.Collect(maps.Values(list))...) {
		passed := regexp.MustCompile(`--- PASS: ` + name + ` \(`)
		if !passed.MatchString(output) {
			g.t.Errorf("%s has not passed in the guest", name)
		}
	}
}

// settings are the variables of the tests in the guest.
func settings() string {
	// Whatever the list names must run.
	const noSkips = "export CI=1\n"
	if !testjob.Exhaustive() {
		return noSkips
	}
	// The soak is cut down to Debian's runtimes, and to what emulation allows.
	return noSkips + `export RANKSCOPE_TEST_ALL=1 RANKSCOPE_TEST_STALLS=120
export RANKSCOPE_TEST_PLATFORMS='^(debian[-a-z]*[+]?)+$'
`
}

// patternOf gives the argument of -run that selects just these tests. Go numbers subtests that have the same name.
func patternOf(names []string) string {
	var patterns []string
	for _, name := range names {
		patterns = append(patterns, "^"+strings.ReplaceAll(name, "/", `(#\d+)?$/^`)+`(#\d+)?$`)
	}
	return strings.Join(patterns, "|")
}

// AddTests compiles a package's tests, and gives the path at which the guest finds them.
func (g *Guest) AddTests(pkg string) string {
	g.t.Helper()
	name := strings.ReplaceAll(pkg, "/", "-") + ".test"
	g.run(goForARM64("test", "-vet=off", "-c", "-o", filepath.Join(g.Folder, name), "./"+pkg))
	return filepath.Join(Share, name)
}
