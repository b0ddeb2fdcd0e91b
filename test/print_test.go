package test

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

type printedValue struct {
	State, Value, Reason, Place string
	Thread                      *int
}

type printDocument struct {
	Processes []struct{ Values []printedValue }
}

// printed gives the answers of all processes.
func printed(t testing.TB, args ...string) []printedValue {
	t.Helper()
	document, _ := ask[printDocument](t, append([]string{"print"}, args...)...)
	var values []printedValue
	for _, process := range document.Processes {
		values = append(values, process.Values...)
	}
	return values
}

// expectPrinted takes the text of each expression, or its state and a part of the reason.
func expectPrinted(t *testing.T, target string, want map[string]string) {
	t.Helper()
	for expression, text := range want {
		got := printed(t, expression, target)[0]
		state, reason, _ := strings.Cut(text, ": ")
		isSameFailure := got.State == state && got.Value == "" && strings.Contains(got.Reason, reason)
		if !isSameFailure && (got.State != "value" || got.Value != text) {
			t.Errorf("%s should be %s, and is %+v", expression, text, got)
		}
	}
}

func sleeping(t *testing.T, command ...string) *testjob.Job {
	job := testjob.RunAlone(t, nil, command...)
	job.AwaitState(job.PIDs[0], 'S')
	return job
}

func TestPrintShowsTheValuesOfC(t *testing.T) {
	want := map[string]string{
		"step":                       "4",
		"::step":                     "7",
		"'variables.c'::hidden_step": "-9000000000",
		"counted::calls":             "41",
		"shadowed":                   "41",
		"passed":                     "3",
		"huge":                       "-3802951800684688204490109616128",
		"single":                     "0.1",
		"extended":                   "1.25",
		"impedance":                  "1.5 + -2i",
		"letter":                     "120 'x'",
		"bytes":                      "{0, 200, 7}",
		"title":                      `"heat \"2D\"\n"`,
		"options":                    "(VERBOSE | DUMP)",
		"matrix":                     "{{1, 2, 3}, {4, 5, 6}}",
		"matrix[i][grid.cells->id]":  "5",
		"long_array":                 "{" + strings.Repeat("0, ", 32) + "... 1000 in all}",
		"long_array[999]":            "4",
		"grid.name":                  `"coarse"`,
		"grid.negative":              "-7",
		"*grid.cells->next":          "{mass = -0.125, id = 2, next = 0x0}",
		"*pair":                      "{kept = 3, also = 4}",
		"message->items[1]":          "77",
		"per_thread":                 "12",
		"nothing->id":                "unreadable: null pointer",
		"*wild":                      "unreadable: not readable",
		"nosuch":                     "not-found",
		"main":                       "not-found: function",
		"counted(1)":                 "not-found: function",
		"matrix[2]":                  "not-found: from 0 to 1",
		"matrix[nosuch]":             "not-found: the index nosuch",
		"grid.x":                     "not-found: grid_t has no member x",
		"*opaque":                    "not-found: void",
		"*step":                      "not-found: int is no pointer",
	}
	for _, level := range []string{"-O0", "-O2"} {
		t.Run(level, func(t *testing.T) {
			job := sleeping(t, testjob.Compile(t, "values/variables.c", level))
			if level == "-O2" {
				want["lost"] = "optimized-out"
				want["pair"] = "optimized-out: only the pointer"
			}
			expectPrinted(t, job.Target(), want)
			expectPrinted(t, job.KernelCores(), want)
		})
	}
}

// The C library has a function of the name step.
func TestAGlobalThatTheLinkerHasDroppedIsOptimizedOut(t *testing.T) {
	job := sleeping(t, testjob.Compile(t, "values/variables.c", "-flto"))
	expectPrinted(t, job.Target(), map[string]string{"::step": "optimized-out", "grid.n": "{64, 32}", "shadowed": "41"})
}

func TestPrintShowsTheValuesOfCPlusPlus(t *testing.T) {
	const name = `"a name that is too long for the object itself"`
	job := sleeping(t, testjob.CompileWith(t, "g++", "values/variables.cpp", "-O0"))
	expectPrinted(t, job.Target(), map[string]string{
		"level":                      "2",
		"::level":                    "1",
		"physics::unnamed":           "3",
		"physics::Solver::instances": "1",
		"order":                      "4",
		"iteration":                  "41",
		"this->model":                "Stokes",
		"solver.uses":                "17",
		"name":                       name,
		"words":                      `{"one", ""}`,
		"residuals":                  "{0.5, 0.25}",
		"residuals[2]":               "not-found: from 0 to 1",
		"shape[2]":                   "6",
		"*box":                       "{content = 2.5}",
		"box->content":               "2.5",
		"*shared":                    "8",
		"done":                       "6",
	})
}

func TestPrintShowsTheValuesOfFortran(t *testing.T) {
	job := sleeping(t, testjob.CompileWith(t, "gfortran", "values/variables.f90"))
	expectPrinted(t, job.Target(), map[string]string{
		"STEP":                    "7",
		"level":                   "1",
		"other::level":            "2",
		"renamed":                 "33",
		"converged":               ".TRUE.",
		"shift":                   "(1.5,-2)",
		"precise":                 "0.1",
		"table(-1,2)":             "4",
		"field":                   "((10, 11, 12), (20, 21, 22))",
		"field(3,1)":              "not-found: from 0 to 2",
		"field(1)":                "not-found: rank 2",
		"row":                     "(11, 21)",
		"assumed":                 "(12, 22)",
		"unused":                  "<not allocated>",
		"unused(1)":               "not-found: not allocated",
		"unset":                   "<not associated>",
		"counter":                 "21",
		"title":                   `'it\'s hot'`,
		"label":                   "'red-black'",
		"names":                   "('abc', 'de ')",
		"blocks(1)%next%corner":   "(x = 2, y = 3)",
		"blocks(1)%weights(sink)": "1",
		"anything%y":              "5",
		"shared_count":            "12",
		"argv":                    "not-found",
	})
}

func TestPrintShowsTheSimpleValuesOfEachPython(t *testing.T) {
	for _, version := range pythonsWithGIL() {
		t.Run(version, func(t *testing.T) {
			job := sleeping(t, pythonCommand(t, version), testjob.Source("values/variables.py"))
			expectPrinted(t, job.Target(), map[string]string{
				"step":             "-1180591620717411303424",
				"::step":           "7",
				"count":            "3",
				"rest":             "(4.5,)",
				"ratio":            "2.0",
				"flags":            "(True, False)",
				"wide":             "'größe ✓'",
				"empty":            "''",
				"raw":              `b'a\x00'`,
				"many[count]":      "3",
				"many[-1]":         "99",
				"many[100]":        "not-found: length 100",
				"settings":         "{'name': 'heat', 3: [1.0, None]}",
				"settings['name']": "'heat'",
				"os.sep":           "'/'",
				"later":            "not-found: assigned",
				"thing":            "unreadable: Opaque",
				"impostor":         "unreadable: complex",
			})
			contains(t, rankscope(t, "stacks", "--locals", job.Target()).stdout, "\n    step = 7\n",
				"\n    ratio = 2.0\n")
		})
	}
}

func TestPrintFindsTheVariablesThatALibraryUses(t *testing.T) {
	const source = "values/library.c"
	library := func(name, twin string) string {
		return testjob.Compile(t, source, "-shared", "-fPIC", "-DNAME(x)="+name+"_##x", "-DTWIN="+twin)
	}
	program := testjob.Compile(t, source, "-DPROGRAM", library("linked", "100"), "-ldl")
	job := sleeping(t, program, library("opened", "200"))
	expectPrinted(t, job.Target(), map[string]string{
		"linked_copied": "5",
		"linked_local":  "22",
		"opened_copied": "1",
		"opened_local":  "42",
		"twin":          "not-found: 2 variables have that name",
	})
}

func TestPrintSaysThatAProgramLacksDebugInformation(t *testing.T) {
	job := sleeping(t, testjob.Compile(t, "values/variables.c", "-g0"))
	expectPrinted(t, job.Target(), map[string]string{"step": "unreadable: with -g", "count": "not-found: with -g"})
}

const valuesOfRanksSource = "values/ranks.c"

func expectFoldedValues(t *testing.T, command func(args ...string) result) {
	t.Helper()
	same(t, "a global", "42 [2]\n41 [0-1,3]\n\nstep: int, global.\n", command("print", "step").stdout)
	contains(t, command("print", "work").stdout, "{size = 8, buffer = 0x0} [2]\n{size = 8, buffer = 0x…} [0-1,3]\n")
	contains(t, command("print", "only_here").stdout, "6 [2]\n<not found> [0-1,3]\n")
	contains(t, command("print", "mark", "--thread", "2").stdout, "120 [2]\n")
}

func TestPrintFoldsTheRanksLiveAndFromCores(t *testing.T) {
	build := testjob.Debian()
	job := build.Start(t, testjob.Launch{Ranks: 4, Command: []string{build.Compile(t, valuesOfRanksSource, "-O0")}})
	job.AwaitRest()
	on := func(target string) func(args ...string) result {
		return func(args ...string) result { return rankscope(t, append(args, target)...) }
	}
	live := on(job.Target())
	expectFoldedValues(t, live)
	contains(t, live("print", "mine", "--thread", "all", "--ranks", "2").stdout, "10 [2]  thread 1\n",
		"20 [2]  thread 2\n")
	contains(t, live("print", "parity", "--frame", "ahead").stdout, "<not found> [0-1,3]  it has no frame of ahead")
	contains(t, live("print", "parity", "--frame", "main").stdout, "0 [0,2]\n1 [1,3]\n")
	same(t, "the lines of --all", 4, strings.Count(live("print", "work", "--all").stdout, "size = 8"))
	fails(t, live("print", "nosuch"), statusFailed, "no process has nosuch")
	contains(t, live("stacks", "--locals").stdout, "    parity = 0 [0]; 1 [1,3]\n", "    extra = 5\n", "    mine = ")

	t.Run("values are saved only on request", func(t *testing.T) {
		plain := capture(t, job.Target())
		fails(t, rankscope(t, "stacks", "--locals", plain), statusFailed, "capture --locals")
		fails(t, rankscope(t, "print", "step", plain), statusUsage, "no memory")
		withLocals := on(capture(t, "--locals", job.Target()))
		contains(t, withLocals("stacks", "--locals").stdout, "extra = 5")
		contains(t, withLocals("report", "--locals", "-o", "-").stdout, "extra = 5")
		lacks(t, withLocals("report", "-o", "-").stdout, "extra = 5")
		copied := on(capture(t, capture(t, "--locals", job.Target())))
		fails(t, copied("stacks", "--locals"), statusFailed, "capture --locals")
		lacks(t, withLocals("stacks", "--format", "json").stdout, "extra")
	})
	expectFoldedValues(t, on(job.KernelCores()))
}

func TestABadExpressionGetsAClearError(t *testing.T) {
	fails(t, rankscope(t, "print"), statusUsage, "name the variable")
	fails(t, rankscope(t, "print", "step = 3"), statusUsage, "nothing is computed or assigned")
	fails(t, rankscope(t, "print", "abort()"), statusUsage, "no code of the program is ever run")
	fails(t, rankscope(t, "print", "step", "--thread", "main"), statusUsage, "a thread's number")
}
