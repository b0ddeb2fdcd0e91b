package test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/legalgen"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// CONTRIBUTING.md describes these variables.
const (
	seedVariable      = "RANKSCOPE_TEST_SEED"
	stallsVariable    = "RANKSCOPE_TEST_STALLS"
	platformsVariable = "RANKSCOPE_TEST_PLATFORMS"
	keepVariable      = "RANKSCOPE_TEST_KEEP"
	binaryVariable    = "RANKSCOPE_TEST_BINARY"
)

// generatedPlatforms are taken in turn, one for each seed.
func generatedPlatforms() []legalgen.Platform {
	if !testjob.Exhaustive() {
		return []legalgen.Platform{
			{MPI: testjob.Debian(), OpenMP: testjob.GCC()},
			{MPI: testjob.MPICH("debian-mpich"), OpenMP: testjob.Clang()},
			{MPI: testjob.OpenMPI5()},
			{MPI: testjob.MPICH("mpich-5.0")},
			{MPI: testjob.OpenMPI5().OverUCX()},
			{MPI: testjob.MPICH("mvapich")},
			{OpenMP: testjob.GCC()},
			{OpenMP: testjob.Clang()},
		}
	}
	var platforms []legalgen.Platform
	for _, openMP := range []testjob.OpenMP{{}, testjob.GCC(), testjob.Clang()} {
		for _, mpi := range testjob.MPIs() {
			platforms = append(platforms, legalgen.Platform{MPI: mpi, OpenMP: openMP})
		}
	}
	for _, openMP := range testjob.OpenMPs() {
		// Each program has a shared library, which would need a runtime of its own.
		if len(openMP.Links) == 0 {
			platforms = append(platforms, legalgen.Platform{OpenMP: openMP})
		}
	}
	for _, mpi := range slices.Concat(testjob.OverLibfabric(), testjob.ByCallsAlone()) {
		platforms = append(platforms, legalgen.Platform{MPI: mpi})
		if mpi.Provider == testjob.ProviderTCP || mpi.Provider == testjob.ProviderRxM {
			platforms = append(platforms, legalgen.Platform{MPI: mpi, Throttled: true})
		}
	}
	wanted := regexp.MustCompile(os.Getenv(platformsVariable))
	platforms = slices.DeleteFunc(platforms, func(p legalgen.Platform) bool { return !wanted.MatchString(p.String()) })
	// Any slice of the soak then has a mix.
	fixed := rand.New(rand.NewPCG(0, 0))
	fixed.Shuffle(len(platforms), func(i, j int) { platforms[i], platforms[j] = platforms[j], platforms[i] })
	return platforms
}

func numberFrom(t *testing.T, variable string, otherwise int) int {
	number, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(otherwise)))
	must(t, err)
	return number
}

func TestGeneratedProgramsThatEndAreNeverDeadlocked(t *testing.T) {
	platforms := generatedPlatforms()
	keeper := legalgen.BuildKeeper(t)
	asked := os.Getenv(binaryVariable)
	if asked == "" {
		asked = binary(t)
	}
	perJob := testjob.Rounds(5, legalgen.MaxStalls)
	seed := numberFrom(t, seedVariable, 0)
	counts := newStallCounts()
	for left := numberFrom(t, stallsVariable, testjob.Rounds(40, 2000)); left > 0; left -= perJob {
		program, err := legalgen.Generate(uint64(seed), platforms[seed%len(platforms)], min(left, perJob))
		must(t, err)
		j := generatedJob{seed: seed, program: program, asked: asked, keeper: keeper, counts: counts}
		t.Run(fmt.Sprintf("%d-%s", j.seed, program.Platform), j.run)
		seed++
	}
	t.Logf("the next seed is %d\n%s", seed, counts)
	counts.check(t)
}

// generatedJob takes one program through its stalls.
type generatedJob struct {
	seed    int
	program *legalgen.Program
	asked   string
	keeper  legalgen.Keeper
	counts  *stallCounts

	t   *testing.T
	dir string
	job *testjob.Job
	// doubted is set by a verdict that someone will want to look into.
	doubted bool
}

func (j *generatedJob) run(t *testing.T) {
	j.t = t
	j.dir = t.TempDir()
	gates := j.keeper.NewGates(t)
	doing := "the build"
	defer func() { j.report(doing) }()
	j.timed("compile", func() { j.program.Build(j.t, j.dir) })
	j.timed("wait for the machine", func() { j.job = j.program.Start(j.t, j.dir, gates) })
	for _, stall := range j.program.Stalls {
		doing += fmt.Sprintf("\nstall %d: %s", stall.Number, stall)
		j.timed("start, and run to a hold", func() { j.awaitHold(stall) })
		j.timed("come to rest", j.job.AwaitRest)
		why := j.ask(stall)
		j.record(stall, why, gates.Open(j.t, stall))
	}
	j.timed("end", func() {
		status := j.job.Wait()
		if status != 0 {
			j.t.Fatalf("the job exited with %d:\n%s", status, j.job.Output())
		}
	})
	doing = ""
}

func (j *generatedJob) timed(phase string, work func()) {
	start := time.Now()
	work()
	j.counts.addTime(phase, time.Since(start))
}

func (j *generatedJob) awaitHold(stall legalgen.Stall) {
	testjob.Eventually(j.t, func() error {
		ended := j.job.Ended()
		output := j.job.Output()
		if strings.Contains(output, stall.Announcement()) {
			return nil
		}
		if ended {
			j.t.Fatalf("the job ended with %d before its stall:\n%s", j.job.Wait(), output)
		}
		return fmt.Errorf("the stall has not happened:\n%s", output)
	})
}

// ask runs `why` once, and saves the job's state before it goes on if the verdict is no stall.
func (j *generatedJob) ask(stall legalgen.Stall) cases.Why {
	var r result
	j.timed("ask", func() { r = run(j.t, j.asked, "why", "--format", "json", j.job.Target()) })
	if j.job.Ended() {
		j.t.Fatalf("the job ended with %d while a thread was held:\n%s", j.job.Wait(), j.job.Output())
	}
	why := decode[cases.Why](j.t, r)
	if why.Verdict == "stalled" || why.Verdict == "running" {
		return why
	}
	j.doubted = true
	if why.Verdict != "unknown" {
		j.t.Fail()
	}
	if os.Getenv(keepVariable) != "" {
		name := fmt.Sprintf("stall-%d", stall.Number)
		writeFile(j.t, j.dir, name+".json", r.stdout)
		j.saveSnapshot(name)
	}
	return why
}

// record counts an answer, and prints any but a stall behind what was held.
func (j *generatedJob) record(stall legalgen.Stall, why cases.Why, held legalgen.Held) {
	blamed := blames(why, j.program.Platform, held)
	j.counts.add(j.program.Platform, why.Verdict, blamed)
	if why.Verdict == "stalled" && blamed {
		return
	}
	where := fmt.Sprintf("seed %d on %s, stall %d", j.seed, j.program.Platform, stall.Number)
	text := fmt.Sprintf("%s at %s: %s", why.Verdict, where, stall)
	text += fmt.Sprintf("\ntid %d of rank %d was held; the culprits are %v", held.Thread, held.Rank, why.Culprits)
	for _, finding := range why.Findings {
		text += "\n" + finding.Kind + ": " + finding.Summary
	}
	j.t.Log(text)
}

func (j *generatedJob) saveSnapshot(name string) {
	run(j.t, j.asked, "capture", "-o", filepath.Join(j.dir, name+".snapshot"), j.job.Target())
}

// report says how to get the job again, if anything was wrong with it.
func (j *generatedJob) report(unfinished string) {
	if !j.t.Failed() && !j.doubted {
		return
	}
	if unfinished != "" {
		j.t.Logf("it got as far as the last of these:\n%s", unfinished)
	}
	repeat := fmt.Sprintf("%s=%d %s=%d", seedVariable, j.seed, stallsVariable, len(j.program.Stalls))
	if testjob.Exhaustive() {
		repeat = "RANKSCOPE_TEST_ALL=1 " + repeat
	}
	if platforms := os.Getenv(platformsVariable); platforms != "" {
		repeat = fmt.Sprintf("%s='%s' %s", platformsVariable, platforms, repeat)
	}
	j.t.Logf("%s\nrepeat: %s go test -count=1 -v ./test -run TestGeneratedPrograms", j.program.Setup(), repeat)
	folder := os.Getenv(keepVariable)
	if folder == "" {
		j.t.Logf("%s=FOLDER keeps the source and a snapshot", keepVariable)
		return
	}
	if j.job != nil && !j.job.Ended() {
		j.saveSnapshot("unfinished")
	}
	kept := filepath.Join(folder, filepath.Base(j.t.Name()))
	must(j.t, os.RemoveAll(kept))
	must(j.t, os.CopyFS(kept, os.DirFS(j.dir)))
	j.t.Logf("kept in %s", kept)
}

// blames reports whether the culprits include the rank that was held or, without MPI, the thread.
func blames(why cases.Why, platform legalgen.Platform, held legalgen.Held) bool {
	if platform.MPI.Name != "" {
		return slices.Contains(why.Culprits, held.Rank)
	}
	for _, culprit := range why.CulpritThreads {
		if culprit.OSThread == held.Thread {
			return true
		}
	}
	return false
}
