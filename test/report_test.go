package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/rankscope/rankscope/internal/dev/simjob"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func TestAReportOfARealHangWorksByMouseAndKeyboard(t *testing.T) {
	job, dir := testjob.Debian().Run(t, "hangs/mpi/early_return.c", 4), t.TempDir()
	verdict := awaitVerdict(t, hang{verdict: "deadlock", culprits: []int{1}}, job.Target())
	rankscope(t, "capture", job.Target(), "--sysfs", fakeSysfs(t).root, "-o", dir+"/saved")
	job.End()
	b := newBrowser(t)
	b.report(dir + "/saved")
	b.keep("small")
	same(t, "sections", "verdict,graph,map,stacks,queues,openmp,fabric,unread", b.value(`[...document.querySelectorAll("main > [id]")].map(e => e.id)`))
	contains(t, b.text("#verdict"), "DEADLOCK", verdict.Findings[0].Summary)
	contains(t, b.text("#stacks"), "MPI_Allreduce", "[0,2-3]")
	contains(t, b.text("#fabric"), "mlx5_0 port 1: ACTIVE", "saturated")
	same(t, "boxes, culprits and cells", "2 1 4", fmt.Sprint(b.count(".box"), " ", b.count(".box.culprit"), " ", b.count("#cells .cell")))

	for _, selector := range []string{"#verdict a", ".box.culprit", "#graph td a", "#cells .culprit", `#stacks a[href="#process-1"]`} {
		b.click(selector)
		contains(t, b.text("#details"), "Rank 1", "culprit", "pid "+strconv.Itoa(job.PIDs[1]), "MPI_Finalize")
		b.press(kb.Escape)
		b.await(`document.getElementById("details").hidden`, "true")
	}
	b.value(`document.querySelector("#cells .cell").focus()`)
	b.press(kb.ArrowRight + kb.ArrowRight + kb.Enter)
	contains(t, b.text("#details h2"), "Rank 2", "deadlocked")
	contains(t, b.text("#details .here"), strconv.Itoa(verdict.Processes[2].Site.Line), "MPI_Allreduce(")
	light := b.value("getComputedStyle(document.body).backgroundColor")
	b.press(kb.Escape)
	same(t, "the focus afterwards", "rank 2: deadlocked", b.value("document.activeElement.title"))
	if b.click("#theme"); b.value("getComputedStyle(document.body).backgroundColor") == light {
		t.Error("the theme does not change")
	}
	b.click("#cells .cell")
	b.keep("small-dark")
	b.search("finalize")
	same(t, "a filter by text", "1 of 4 match 3 1", fmt.Sprint(b.text("#matches"), " ", b.count("#cells .faded"), " ", b.count("#graph tbody:not([hidden])")))
	b.search("2-3" + kb.Enter)
	same(t, "a filter by ranks", "2 of 4 match", b.text("#matches"))
	contains(t, b.text("#details h2"), "Rank 2")

	b.report(dir+"/saved", "--no-source", "--ranks", "0")
	b.click("#cells .cell")
	same(t, "source lines", "0", b.count("#details pre"))
	b.press(kb.Escape)
	b.click("#legend [value=culprit]")
	same(t, "a filter by state", "1 of 4 match", b.text("#matches"))
}

func TestAReportShowsTeamsATimelineAndOddNames(t *testing.T) {
	dir := t.TempDir()
	job := testjob.Debian().Run(t, phasesSource, 2)
	testjob.Eventually(t, func() error {
		summary, _ := ask[traceStats](t, "watch", job.Target(), "--interval", "10ms", "--duration", "0.7", "-o", dir+"/job.paje")
		return differ(true, len(summary.Links) > 0)
	})
	job.End()
	job = testjob.Debian().Run(t, mishapsSource, 3, "named")
	awaitVerdict(t, ringOf(3), job.Target())
	rankscope(t, "capture", job.Target(), "--ranks", "0-1", "-o", dir+"/named")
	job.End()

	b := newBrowser(t)
	b.report(testjob.Source("format1/hybrid.snapshot"), dir+"/job.paje")
	b.keep("hybrid")
	contains(t, b.text("#openmp"), "critical")
	stats, _ := ask[traceStats](t, "trace", "stats", dir+"/job.paje")
	contains(t, b.text("#timeline"), fmt.Sprintf(" %d arrows", stats.Links[0].Count), "sampled", "rank-1.main", "MPI_Recv")
	same(t, "whether it is drawn", "true", b.value(`(c => c.getContext("2d").getImageData(0, 25, c.width, 20).data.some(v => v > 0))(document.getElementById("lanes"))`))
	whole := b.value(`document.getElementById("lanes").dataset.view`)
	if b.click("#zoom-in"); b.value(`document.getElementById("lanes").dataset.view`) == whole {
		t.Error("the timeline does not zoom")
	}
	b.click("#lane-names a")
	contains(t, b.text("#details"), "Rank 0", "OpenMP")
	b.report(dir + "/job.paje")
	same(t, "the sections of a trace alone", "1", b.count("section"))

	b.report(dir + "/named")
	b.click("#queues td a")
	contains(t, b.text("#queues")+b.text("#details"), "</script><img src=x>")
	contains(t, b.text("#unread"), "Missing: rank 2")
	same(t, "pictures, and missing ranks", "0 1", b.count("img")+" "+b.count("#cells .missing"))
}

// largeReport returns the page's path and its size in MB.
func largeReport(t testing.TB, b browser, shape simjob.Shape) (string, float64) {
	saved, _ := simulate(t, shape, 100_000)
	path := b.report(saved)
	info, err := os.Stat(path)
	must(t, err)
	if info.Size() >= 5e6 {
		t.Errorf("the page has %d bytes", info.Size())
	}
	return path, float64(info.Size()) / 1e6
}

func TestAReportOf100000RanksIsSmallAndHasEachRank(t *testing.T) {
	b, shapes := newBrowser(t), simjob.Shapes()
	if !testjob.Exhaustive() {
		shapes = shapes[:1]
	}
	for _, shape := range shapes {
		path, _ := largeReport(t, b, shape)
		b.keep("large-" + shape.Name)
		b.click("#cells .culprit")
		b.click("#details .culprit")
		contains(t, b.text("#details h2"), fmt.Sprint("Rank ", shape.Culprits(100_000)[0]))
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
		if b.ReportMetric(median(times).Seconds()*1000, shape.Name+"-ms"); median(times) > 2*time.Second {
			b.Errorf("%s opens in %v, and the limit is 2s", shape.Name, median(times))
		}
	}
	b.ReportMetric(0, "ns/op")
}
