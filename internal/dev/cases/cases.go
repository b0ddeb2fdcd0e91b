// Package cases reads the tables of testdata that say how each test program
// hangs, and on which runtimes the tests run it.
package cases

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// Case is a program with the answer that `why` must give for it.
type Case struct {
	// Name is the program's mode or, if it has none, its file. A twin's name ends in "-twin".
	Name string
	// Source is a path below testdata.
	Source string
	Args   []string
	// Ranks is 0 for a program without MPI.
	Ranks int
	// Twin marks the variant of a deadlock in which the awaited rank or thread is only slow.
	Twin bool
	Answer
}

// Answer is what `why` must say. Zero fields are not checked.
type Answer struct {
	Verdict string
	// Finding is a kind that must be among the findings.
	Finding  string
	Culprits []int
	// Calls has each rank's call without "MPI_": "-" outside MPI, and "*" for any.
	Calls []string
	// Threads are the OpenMP numbers of the culprit threads.
	Threads []int
}

// The columns of a cases.tsv. The last is optional.
const (
	programColumn = iota
	ranksColumn
	verdictColumn
	culpritsColumn
	findingColumn
	callsColumn
	threadsColumn
	twinColumn
)

// Reference returns the hangs that users commonly meet, one program each.
func Reference(t testing.TB) []Case { return read(t, "hangs") }

// Waits returns a deadlock and its twin for each kind of wait.
func Waits(t testing.TB) []Case { return read(t, ".") }

// All returns both lists.
func All(t testing.TB) []Case { return append(Reference(t), Waits(t)...) }

// OfMPI returns the cases that have ranks.
func OfMPI(t testing.TB) []Case {
	return slices.DeleteFunc(All(t), func(c Case) bool { return c.Ranks == 0 })
}

// OfThreads returns the cases that have only threads.
func OfThreads(t testing.TB) []Case {
	return slices.DeleteFunc(All(t), func(c Case) bool { return c.Ranks > 0 })
}

// Find returns the case of a name.
func Find(t testing.TB, name string) Case {
	t.Helper()
	for _, c := range All(t) {
		if c.Name == name {
			return c
		}
	}
	t.Fatalf("there is no case %s", name)
	return Case{}
}

// ShowsInCores is false if only movement, or the lack of it, gives the answer.
func (c Case) ShowsInCores() bool {
	// The only thread of this case waits with a time limit. A core cannot tell that from a pause.
	hasTimeLimit := c.Name == "mutex_twice-twin"
	return c.Finding != "polling" && c.Verdict != "running" && !hasTimeLimit
}

// StartOn runs the case on an MPI, and waits until the job has come to rest.
func (c Case) StartOn(t testing.TB, build testjob.MPI, env ...string) *testjob.Job {
	t.Helper()
	command := append([]string{build.Compile(t, c.Source)}, c.Args...)
	job := build.Start(t, testjob.Launch{Ranks: c.Ranks, Command: command, Env: env})
	job.AwaitRest()
	return job
}

// StartAlone runs the case on an OpenMP runtime, and waits until the job has come to rest.
func (c Case) StartAlone(t testing.TB, build testjob.OpenMP, env ...string) *testjob.Job {
	t.Helper()
	command := append([]string{build.Compile(t, c.Source)}, c.Args...)
	job := testjob.RunAlone(t, append(build.Nesting(), env...), command...)
	job.AwaitRest()
	return job
}

// StartBelowShell is [Case.StartAlone] by way of [testjob.RunBelowShell].
func (c Case) StartBelowShell(t testing.TB, build testjob.OpenMP, env ...string) *testjob.Job {
	t.Helper()
	command := append([]string{build.Compile(t, c.Source)}, c.Args...)
	job := testjob.RunBelowShell(t, append(build.Nesting(), env...), command...)
	job.AwaitRest()
	return job
}

func read(t testing.TB, folder string) []Case {
	t.Helper()
	var list []Case
	for _, row := range readTable(t, testjob.Source(folder+"/cases.tsv")) {
		c := parseCase(t, folder, row)
		list = append(list, c)
		if len(row) > twinColumn && row[twinColumn] != "-" {
			list = append(list, parseTwin(t, c, row[twinColumn]))
		}
	}
	return list
}

func parseCase(t testing.TB, folder string, row []string) Case {
	command := strings.Fields(row[programColumn])
	last := filepath.Base(command[len(command)-1])
	return Case{
		Name:   strings.TrimSuffix(last, filepath.Ext(last)),
		Source: filepath.Join(folder, command[0]),
		Args:   command[1:],
		Ranks:  numbers(t, row[ranksColumn])[0],
		Answer: Answer{
			Verdict:  row[verdictColumn],
			Finding:  strings.Join(words(row[findingColumn]), ""),
			Culprits: numbers(t, row[culpritsColumn]),
			Calls:    words(row[callsColumn]),
			Threads:  numbers(t, row[threadsColumn]),
		},
	}
}

// parseTwin reads a verdict and then the culprits: ranks if the case has any, else threads.
func parseTwin(t testing.TB, original Case, field string) Case {
	verdict, culprits, _ := strings.Cut(field, " ")
	twin := Case{
		Name:   original.Name + "-twin",
		Source: original.Source,
		Args:   append(slices.Clone(original.Args), "twin"),
		Ranks:  original.Ranks,
		Twin:   true,
		Answer: Answer{Verdict: verdict},
	}
	if original.Ranks > 0 {
		twin.Culprits = numbers(t, culprits)
	} else {
		twin.Threads = numbers(t, culprits)
	}
	return twin
}

func words(field string) []string {
	if field == "" || field == "-" || field == "*" {
		return nil
	}
	return strings.Split(field, ",")
}

func numbers(t testing.TB, field string) []int {
	var list []int
	for _, word := range words(field) {
		number, err := strconv.Atoi(word)
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, number)
	}
	return list
}
