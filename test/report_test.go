package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/simjob"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func TestAReportOfARealHangWorksByMouseAndKeyboard(t *testing.T) {
	c := cases.Find(t, "early_return")
	job := c.StartOn(t, testjob.Debian())
	saved := capture(t, job.Target(), "--sysfs", fakeSysfs(t).root)
	job.End()
	verdict := expectVerdict(t, c.Answer, saved)

	b := newBrowser(t)
	b.report(saved)
	b.keep("small")
	b.expectEverySection(verdict)
	b.expectLinksToTheCulprit(job.PIDs[1])
	b.expectTheMapToFollowKeys(verdict)
	b.expectAnotherTheme()
	b.expectFilters()

	b.report(saved, "--no-source", "--ranks", "0")
	b.click("#cells .cell")
	same(t, "source lines", "0", b.count("#details pre"))
	b.press(kb.Escape)
	b.click("#legend [value=culprit]")
	same(t, "a filter by state", "1 of 4 match", b.text("#matches"))
}

func (b browser) expectEverySection(verdict cases.Why) {
	sections := b.value(`[...document.querySelectorAll("main > [id]")].map(e => e.id)`)
	same(b.t, "sections", "verdict,graph,map,stacks,queues,openmp,fabric,unread", sections)
	contains(b.t, b.text("#verdict"), "DEADLOCK", verdict.Findings[0].Summary)
	contains(b.t, b.text("#stacks"), "MPI_Allreduce", "[0,2-3]")
	contains(b.t, b.text("#fabric"), "mlx5_0 port 1: ACTIVE", "saturated")
	same(b.t, "boxes", "2", b.count(".box"))
	same(b.t, "boxes of culprits", "1", b.count(".box.culprit"))
	same(b.t, "cells", "4", b.count("#cells .cell"))
}

func (b browser) expectLinksToTheCulprit(pid int) {
	links := []string{"#verdict a", ".box.culprit", "#graph td a", "#cells .culprit", `#stacks a[href="#process-1"]`}
	for _, selector := range links {
		b.click(selector)
		contains(b.t, b.text("#details"), "Rank 1", "culprit", "pid "+strconv.Itoa(pid), "MPI_Finalize")
		b.press(kb.Escape)
		b.await(`document.getElementById("details").hidden`, "true")
	}
}

func (b browser) expectTheMapToFollowKeys(verdict cases.Why) {
	b.value(`document.querySelector("#cells .cell").focus()`)
	b.press(kb.ArrowRight + kb.ArrowRight + kb.Enter)
	contains(b.t, b.text("#details h2"), "Rank 2", "deadlocked")
	contains(b.t, b.text("#details .here"), strconv.Itoa(verdict.Processes[2].Site.Line), "MPI_Allreduce(")
	b.press(kb.Escape)
	same(b.t, "the focus afterwards", "rank 2: deadlocked", b.value("document.activeElement.title"))
}

func (b browser) expectAnotherTheme() {
	const background = "getComputedStyle(document.body).backgroundColor"
	light := b.value(background)
	b.click("#theme")
	if b.value(background) == light {
		b.t.Error("the theme does not change")
	}
	b.click("#cells .cell")
	b.keep("small-dark")
}

func (b browser) expectFilters() {
	b.search("finalize")
	same(b.t, "a filter by text", "1 of 4 match", b.text("#matches"))
	same(b.t, "faded cells", "3", b.count("#cells .faded"))
	same(b.t, "rows that are left", "1", b.count("#graph tbody:not([hidden])"))
	b.search("2-3" + kb.Enter)
	same(b.t, "a filter by ranks", "2 of 4 match", b.text("#matches"))
	contains(b.t, b.text("#details h2"), "Rank 2")
}

func TestAReportShowsTeamsAndATimeline(t *testing.T) {
	job := testjob.Debian().Run(t, phasesSource, 2)
	trace := filepath.Join(t.TempDir(), "job.paje")
	watcher := startWatching(t, job, trace)
	watcher.Signal(syscall.SIGINT, watcher.Launcher)
	watcher.Wait()
	job.End()

	b := newBrowser(t)
	b.report(testjob.Source("format1/hybrid.snapshot"), trace)
	b.keep("hybrid")
	contains(t, b.text("#openmp"), "critical")
	stats, _ := ask[traceStats](t, "trace", "stats", trace)
	arrows := fmt.Sprintf(" %d arrows", stats.Links[0].Count)
	contains(t, b.text("#timeline"), arrows, "sampled", "rank-1.main", "MPI_Recv")

	const lanes = `document.getElementById("lanes")`
	const hasInk = `(canvas => canvas.getContext("2d").getImageData(0, 25, canvas.width, 20).data.some(v => v > 0))`
	same(t, "whether it is drawn", "true", b.value(hasInk+"("+lanes+")"))
	whole := b.value(lanes + ".dataset.view")
	b.click("#zoom-in")
	if b.value(lanes+".dataset.view") == whole {
		t.Error("the timeline does not zoom")
	}
	b.click("#lane-names a")
	contains(t, b.text("#details"), "Rank 0", "OpenMP")
	b.report(trace)
	same(t, "the sections of a trace alone", "1", b.count("section"))
}

func TestAReportKeepsOddNamesAsTextAndShowsMissingRanks(t *testing.T) {
	job := testjob.Debian().Run(t, mishapsSource, 3, "named")
	job.AwaitRest()
	saved := capture(t, job.Target(), "--ranks", "0-1")
	job.End()

	b := newBrowser(t)
	b.report(saved)
	b.click("#queues td a")
	contains(t, b.text("#queues")+b.text("#details"), "</script><img src=x>")
	contains(t, b.text("#unread"), "Missing: rank 2")
	same(t, "pictures", "0", b.count("img"))
	same(t, "missing ranks", "1", b.count("#cells .missing"))
}

const largeReportRanks = 100_000

// largeReport returns the page's path and its size in MB.
func largeReport(t testing.TB, b browser, shape simjob.Shape) (string, float64) {
	saved, _ := simulate(t, shape, largeReportRanks)
	path := b.report(saved)
	info, err := os.Stat(path)
	must(t, err)
	if info.Size() >= 5e6 {
		t.Errorf("the page has %d bytes", info.Size())
	}
	return path, float64(info.Size()) / 1e6
}

func TestAReportOf100000RanksIsSmallAndHasEachRank(t *testing.T) {
	b := newBrowser(t)
	shapes := simjob.Shapes()
	for _, shape := range shapes[:testjob.Rounds(1, len(shapes))] {
		path, _ := largeReport(t, b, shape)
		b.keep("large-" + shape.Name)
		b.click("#cells .culprit")
		b.click("#details .culprit")
		contains(t, b.text("#details h2"), fmt.Sprint("Rank ", shape.Culprits(largeReportRanks)[0]))
		b.search("98765" + kb.Enter)
		contains(t, b.text("#details"), "Rank 98765", "MPI_")
		same(t, "files", "job.html\n", shell(t, filepath.Dir(path), "ls"))
	}
}

func BenchmarkOpeningAReportOf100000Ranks(b *testing.B) {
	page := newBrowser(b)
	for _, shape := range simjob.Shapes() {
		path, size := largeReport(b, page, shape)
		var times []time.Duration
		for range 5 {
			page.open(path)
			painted, _ := strconv.Atoi(page.value("document.body.dataset.ready"))
			times = append(times, time.Duration(painted)*time.Millisecond)
		}
		b.ReportMetric(size, shape.Name+"-MB")
		b.ReportMetric(milliseconds(median(times)), shape.Name+"-ms")
		if median(times) > 2*time.Second {
			b.Errorf("%s opens in %v, and the limit is 2s", shape.Name, median(times))
		}
	}
	b.ReportMetric(0, "ns/op")
}
