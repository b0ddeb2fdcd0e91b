package test

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// valueOfGDB is a line that testdata/values/oracle.py prints.
type valueOfGDB struct {
	Function, Expression, Value string
}

// valuesOfGDB takes the arguments that name a process or a core.
func valuesOfGDB(t *testing.T, process ...string) []valueOfGDB {
	testjob.Need(t, "gdb")
	command := []string{
		"gdb",
		"-nx",
		"-batch",
		"-iex",
		"set debug-file-directory",
		"-x",
		testjob.Source("values/oracle.py"),
	}
	r := run(t, append(command, process...)...)
	var values []valueOfGDB
	for _, line := range having(strings.Split(r.stdout, "\n"), `{"function"`) {
		var value valueOfGDB
		must(t, json.Unmarshal([]byte(line), &value))
		values = append(values, value)
	}
	if len(values) < 12 {
		t.Fatalf("gdb has only %d values:\n%s%s", len(values), r.stdout, r.stderr)
	}
	return values
}

// isSameNumber compares as a float of either size, and else as text.
func isSameNumber(theirs, ours string) bool {
	ours, _, _ = strings.Cut(ours, " '")
	if theirs == ours || "."+strings.ToUpper(theirs)+"." == ours {
		return true
	}
	want, wantErr := strconv.ParseFloat(theirs, 64)
	got, gotErr := strconv.ParseFloat(ours, 64)
	if wantErr != nil || gotErr != nil || !strings.ContainsAny(theirs, ".en") {
		return false
	}
	return want == got || want == float64(float32(got)) || math.IsNaN(want) && math.IsNaN(got)
}

func expectValuesOfGDB(t *testing.T, values []valueOfGDB, target string) {
	for _, want := range values {
		got := printed(t, want.Expression, target, "--frame", want.Function)[0]
		if !isSameNumber(want.Value, got.Value) {
			t.Errorf("%s in %s is %s for gdb, and %+v for rankscope", want.Expression, want.Function, want.Value, got)
		}
	}
	t.Logf("%d values", len(values))
}

func TestEachValueThatGDBHasIsTheSame(t *testing.T) {
	type build struct{ source, compiler, flags string }
	builds := testjob.Tiered([]build{
		{source: "c", compiler: "gcc", flags: "-O0"},
		{source: "c", compiler: "gcc", flags: "-O2"},
		{source: "c", compiler: testjob.Clang().Compiler, flags: "-O2"},
		{source: "cpp", compiler: "g++", flags: "-O0"},
		{source: "cpp", compiler: "g++", flags: "-O2"},
		{source: "f90", compiler: "gfortran", flags: "-O0"},
		{source: "f90", compiler: "gfortran", flags: "-O2"},
	},
		build{source: "c", compiler: "gcc", flags: "-O2 -gdwarf-4"},
		build{source: "c", compiler: "gcc", flags: "-O1 -gdwarf-3 -gz -no-pie"},
		build{source: "c", compiler: "gcc", flags: "-Os -static"},
		build{source: "c", compiler: testjob.Clang().Compiler, flags: "-O0"},
		build{source: "c", compiler: testjob.Clang().Compiler, flags: "-O0 -gdwarf-4"},
		build{source: "cpp", compiler: "g++", flags: "-O2 -gdwarf-4"},
		build{source: "cpp", compiler: testjob.Clang().Compiler, flags: "-O0 --driver-mode=g++"},
		build{source: "cpp", compiler: testjob.Clang().Compiler, flags: "-O2 --driver-mode=g++"},
		build{source: "f90", compiler: "gfortran", flags: "-O2 -gdwarf-4"},
		build{source: "f90", compiler: "gfortran", flags: "-O3 -flto"},
	)
	for _, b := range builds {
		t.Run(fmt.Sprintf("%s %s %s", b.source, b.compiler, b.flags), func(t *testing.T) {
			program := testjob.CompileWith(t, b.compiler, "values/variables."+b.source, strings.Fields(b.flags)...)
			job := testjob.RunAlone(t, nil, program)
			job.AwaitState(job.PIDs[0], 'S')
			job.Stop()
			expectValuesOfGDB(t, valuesOfGDB(t, "-p", job.Target()), job.Target())
		})
	}
}

func TestValuesInTheRegistersOfAComputingFunctionAreGDBs(t *testing.T) {
	program := testjob.Compile(t, "values/variables.c")
	job := testjob.RunAlone(t, nil, program, "spin")
	job.AwaitRest()
	job.Stop()
	var values []valueOfGDB
	for _, value := range valuesOfGDB(t, "-p", job.Target()) {
		if value.Function == "spin" && !strings.Contains(value.Expression, "::") {
			values = append(values, value)
		}
	}
	contains(t, fmt.Sprint(values), "spin scaled", "spin rest", "spin rounds")
	expectValuesOfGDB(t, values, job.Target())
	expectValuesOfGDB(t, values, job.KernelCores())
}
