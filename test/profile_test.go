package test

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const slowSource = "profile/slow.c"

type profileDocument struct {
	Samples  int
	Findings []struct {
		Kind, Function string
		Processes      []struct{ Rank int }
	}
}

// blamed gives the ranks of all findings of one kind, and the function of the first.
func (d profileDocument) blamed(kind string) (ranks []int, function string) {
	for _, finding := range slices.Backward(d.Findings) {
		if finding.Kind != kind {
			continue
		}
		function = finding.Function
		for _, process := range finding.Processes {
			ranks = append(ranks, process.Rank)
		}
	}
	slices.Sort(ranks)
	return ranks, function
}

func (d profileDocument) expect(t *testing.T, kind, function string, ranks ...int) {
	t.Helper()
	gotRanks, gotFunction := d.blamed(kind)
	same(t, "the ranks that are "+kind, ranks, gotRanks)
	same(t, "their function", function, gotFunction)
}

// profileFlags give so many samples that no finding of these tests is a matter of chance.
func profileFlags() []string { return []string{"--for", "2s", "--interval", "10ms"} }

func profileOf(t *testing.T, job *testjob.Job) profileDocument {
	t.Helper()
	document, _ := ask[profileDocument](t, append([]string{"stacks", job.Target()}, profileFlags()...)...)
	return document
}

func TestAProfileNamesTheSlowRankAndItsFunction(t *testing.T) {
	job := startOnDebian(t, "field/imbalance.c", 3)
	r := rankscope(t, append([]string{"stacks", job.Target()}, profileFlags()...)...)
	same(t, "status", 0, r.status)
	contains(t, r.stdout, "TIME   OWN", "MPI_Barrier", "The others wait most for rank 0, in main at imbalance.c:13")
}

func TestAProfileBlamesOnlyTheRankThatCausesTheDelay(t *testing.T) {
	builds := testjob.Tiered([]testjob.MPI{testjob.Debian()}, testjob.OpenMPI5(), testjob.MPICH("debian-mpich"))
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		for mode, slow := range map[string]int{"pipeline": 2, "bystander": 1, "polling": 3} {
			job := build.Run(t, slowSource, 4, mode)
			profileOf(t, job).expect(t, "awaited", "refine", slow)
			job.End()
		}
	})
}

func TestAProfileNamesRanksThatShareACore(t *testing.T) {
	profileOf(t, testjob.Debian().Run(t, slowSource, 2, "one_core")).expect(t, "shared-cores", "", 0, 1)
}

func TestAProfileNamesARankThatWaitsForItsPages(t *testing.T) {
	// The temporary folder must be on a disk, and not in memory.
	testjob.OnlyExhaustive(t)
	path := filepath.Join(t.TempDir(), "pages")
	shell(t, ".", `head -c 1M /dev/urandom >"$1" && sync "$1"`, path)
	profileOf(t, testjob.Debian().Run(t, slowSource, 2, "paging", path)).expect(t, "paging", "", 1)
}

func TestWatchSaysWhichRankTheOthersWaitFor(t *testing.T) {
	job := testjob.Debian().Run(t, slowSource, 3, "pipeline")
	watch := []string{"watch", job.Target(), "--duration", "2s", "--interval", "10ms"}
	document, _ := ask[struct{ Profile profileDocument }](t, watch...)
	document.Profile.expect(t, "awaited", "refine", 2)
}

func TestSavedSamplesOpenAsTextInFlameGraphToolsAndInTheReport(t *testing.T) {
	job := testjob.Debian().Run(t, slowSource, 3, "pipeline")
	saved := capture(t, job.Target(), "--for", "3s")
	job.End()
	stacks := func(format string) string {
		return rankscope(t, "stacks", "--sampled", "--format", format, saved).stdout
	}
	contains(t, stacks("text"), "The others wait most for rank 2, in refine at slow.c:")
	inRefine := foldedCount(t, stacks("folded"), ";refine")
	if inRefine == 0 {
		t.Fatalf("no sample is in refine:\n%s", stacks("folded"))
	}
	same(t, "the samples in refine, by rank", map[string]int64{"2": inRefine},
		pprofCounts(t, stacks("pprof"), "refine"))

	b := newBrowser(t)
	b.report(saved)
	contains(t, b.text("#time"), "The others wait most for rank 2", "WAITS IN MPI")
	const refine = `#flame button[title^="refine"]`
	b.click(refine)
	const width = `document.querySelector('` + refine + `').offsetWidth`
	b.await(width+` > 0.95 * document.querySelector("#flame").clientWidth`, "true")
	contains(t, b.text("#flame-pointed"), "refine")
}

// foldedCount adds up the lines that have some text.
func foldedCount(t *testing.T, folded, text string) int64 {
	var sum int64
	for line := range strings.Lines(folded) {
		number := strings.TrimSpace(line[strings.LastIndex(line, " ")+1:])
		count, err := strconv.ParseInt(number, 10, 64)
		must(t, err)
		if strings.Contains(line, text) {
			sum += count
		}
	}
	return sum
}

// pprofCounts gives each rank's samples in a function.
func pprofCounts(t *testing.T, data, function string) map[string]int64 {
	profile, err := pprof.ParseData([]byte(data))
	must(t, err)
	counts := map[string]int64{}
	isFunction := func(location *pprof.Location) bool { return location.Line[0].Function.Name == function }
	for _, sample := range profile.Sample {
		if slices.ContainsFunc(sample.Location, isFunction) {
			counts[sample.Label["rank"][0]] += sample.Value[0]
		}
	}
	return counts
}

func TestSamplingRefusesWhatItCannotDo(t *testing.T) {
	fails(t, rankscope(t, "stacks", "--interval", "1s"), statusUsage, "--interval needs --for")
	fails(t, rankscope(t, "stacks", "--for", "1s", "--locals"), statusUsage, "samples have no variables")
	fails(t, rankscope(t, "stacks", "--sampled", shippedSnapshot()), statusFailed, "no saved samples")
}

func TestValuesAndProfilesComeFromEveryNode(t *testing.T) {
	l := newLogin(t)
	l.hang(4, append(srun("pmix"), testjob.Debian().Compile(t, slowSource), "pipeline")...)
	contains(t, l.rankscope("print", "rank", "--slurm", "1").stdout, "0 [0]", "3 [3]")
	r := l.rankscope(append([]string{"stacks", "--slurm", "1", "--format", "json"}, profileFlags()...)...)
	decode[profileDocument](t, r).expect(t, "awaited", "refine", 2)
	l.awaitQuiet()
}
