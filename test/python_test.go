package test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const (
	debianPython = "3.11"
	freeThreaded = "3.14t"
)

func pythonCommand(t *testing.T, version string) string {
	python := "/usr/bin/python3"
	if version != debianPython {
		python = filepath.Join(testjob.Installed("python-"+version), "bin", "python")
	}
	testjob.Need(t, python)
	return python
}

func pythonsWithGIL() []string {
	return testjob.Tiered([]string{debianPython, "3.9", "3.14"}, "3.10", "3.12", "3.13")
}

// scriptCase is a run of a script in testdata/python, without MPI.
type scriptCase struct {
	// command is the script and its arguments.
	command string
	verdict string
	// text has patterns that the text of `why` must match, or after a ! must not.
	text []string
	// varies says that each generation keeps what the case needs in another way.
	varies bool
}

func runScriptCases(t *testing.T, list []scriptCase) {
	for _, c := range list {
		for _, version := range pythonsWithGIL() {
			if version == debianPython || c.varies || testjob.Exhaustive() {
				t.Run(c.command+"/"+version, func(t *testing.T) { c.verify(t, c.start(t, version)) })
			}
		}
	}
}

func (c scriptCase) start(t *testing.T, version string, env ...string) *testjob.Job {
	words := strings.Fields(c.command)
	command := slices.Concat([]string{pythonCommand(t, version), "-B", testjob.Source("python/" + words[0])}, words[1:])
	return testjob.RunAlone(t, env, command...)
}

// verify judges the job, and then its core, which ends it.
func (c scriptCase) verify(t *testing.T, job *testjob.Job) {
	job.AwaitRest()
	c.verifyText(t, rankscope(t, "why", job.Target()).stdout)
	fromCore := rankscope(t, "why", job.KernelCores()).stdout
	switch {
	case c.verdict == "deadlock":
		c.verifyText(t, fromCore)
	case strings.HasPrefix(fromCore, "DEADLOCK"):
		t.Errorf("the core gives:\n%s", fromCore)
	}
}

func (c scriptCase) verifyText(t *testing.T, text string) {
	t.Helper()
	for _, wanted := range append([]string{"^" + strings.ToUpper(c.verdict)}, c.text...) {
		pattern, forbidden := strings.CutPrefix(wanted, "!")
		if regexp.MustCompile(pattern).MatchString(text) == forbidden {
			t.Errorf("%q does not hold for:\n%s", wanted, text)
		}
	}
}

func TestTheGILIsWaitedForAndItsHolderNamed(t *testing.T) {
	const keeps = "It keeps the GIL"
	runScriptCases(t, []scriptCase{
		{"gil.py join", "deadlock", []string{`the GIL, held by tid \d+, and that thread waits in pthread_join`}, true},
		{"gil.py mutex", "deadlock", []string{"for mutex", "for the GIL", "must release the GIL"}, false},
		{"gil.py sleep", "stalled", []string{`(?m)^>.*gil.py:\d+ sleep `, keeps}, false},
		{"gil.py compute", "stalled", []string{`(?m)^>.*gil.py:\d+ compute `, keeps}, false},
		{"gil.py share", "running", nil, false},
	})
}

func TestTheGILIsFoundInOtherInterpreters(t *testing.T) {
	t.Run("sub-interpreter", func(t *testing.T) {
		c := scriptCase{command: "gil.py subinterpreter", verdict: "stalled", text: []string{"It keeps the GIL"}}
		c.verify(t, c.start(t, "3.14"))
	})
	t.Run("free-threaded with the GIL", func(t *testing.T) {
		c := scriptCase{command: "gil.py join", verdict: "deadlock", text: []string{"the GIL, held by"}}
		c.verify(t, c.start(t, freeThreaded, "PYTHON_GIL=1"))
	})
	t.Run("free-threaded", func(t *testing.T) {
		c := scriptCase{command: "gil.py join", verdict: "(STALLED|RUNNING)", text: []string{"!GIL"}}
		c.verify(t, c.start(t, freeThreaded, "PYTHON_GIL=0"))
	})
	t.Run("embedded", func(t *testing.T) {
		const config = "/usr/bin/python3-config"
		testjob.Need(t, config)
		flags, err := exec.Command(config, "--includes", "--embed", "--ldflags").Output()
		must(t, err)
		program := testjob.CompileWith(t, "gcc", "python/embedded.c", strings.Fields(string(flags))...)
		c := scriptCase{verdict: "deadlock", text: []string{`embedded.c:6 for the GIL, held by tid \d+ \(inferred\)`}}
		c.verify(t, testjob.RunAlone(t, nil, program))
	})
}

func TestPythonsLocksAreNamedAndJudged(t *testing.T) {
	eachWait := []string{
		"Future.result .* a future", "ThreadPoolExecutor .* a task", "Condition.wait .* threading.Condition changed",
		"Event.wait .* threading.Event stop", "Semaphore.acquire .* threading.Semaphore slots",
		"Barrier.wait .* threading.Barrier never_full", "Queue.get .* queue.Queue jobs",
		"SimpleQueue.get .* queue.SimpleQueue results",
	}
	runScriptCases(t, []scriptCase{
		{"locks.py lock_order", "deadlock", []string{`threading.Lock field, held by tid \d+ \(inferred\)`}, true},
		{"locks.py lock_order_beside_free_thread", "stalled", []string{"A deadlock, unless"}, false},
		{"locks.py rlock_order", "deadlock", []string{`threading.RLock inner, held by tid \d+;`}, true},
		{"locks.py everything", "deadlock", eachWait, true},
		{"locks.py join", "deadlock", []string{`Thread.join .* tid \d+ to end`}, true},
		{"locks.py shutdown", "deadlock", []string{"Queue.get", "has ended with status 0, and Python waits"}, false},
		{"locks.py imports", "deadlock", []string{"a module that another thread imports"}, false},
		{"locks.py timed", "stalled", []string{"time is up"}, false},
		{"locks.py alarm", "stalled", []string{"a handler for SIGALRM"}, true},
		{"locks.py interrupt", "stalled", []string{"a handler for SIGINT"}, false},
		{"locks.py handler_for_other_thread", "deadlock", nil, false},
		{"locks.py shared", "stalled", []string{"another process could do"}, false},
		{"locks.py idle_pool", "running", nil, false},
	})
}

func TestAnEndedScriptIsSaidToHaveEnded(t *testing.T) {
	const (
		noCaughtOne = "!ValueError"
		inferred    = `has ended with status 1, as after an uncaught exception \(inferred`
	)
	from := func(mark string) string {
		return " from ends.py:" + strconv.Itoa(testjob.LineOf(t, "python/ends.py", mark))
	}
	runScriptCases(t, []scriptCase{
		{"ends.py key thread", "stalled", []string{`KeyError \(4711\)` + from("# no such key") + ", and Python"}, true},
		{"ends.py library atexit", "stalled", []string{"uncaught BrokenBarrierError" + from("# times out")}, false},
		{"ends.py long atexit", "stalled", []string{`MeshError \(cell 9{115}\.\.\.\)`, "!secret"}, false},
		{"ends.py key finalized", "stalled", []string{inferred, noCaughtOne}, true},
		{"ends.py key destructor", "stalled", []string{inferred, noCaughtOne}, false},
		{"ends.py exit finalized", "stalled", []string{"has ended .*with status 3", noCaughtOne}, false},
		{"ends.py exit1 atexit", "stalled", []string{"has ended .*with status 1", noCaughtOne}, true},
		{"ends.py plain atexit", "stalled", []string{"has ended with status 0", noCaughtOne}, false},
	})
}
