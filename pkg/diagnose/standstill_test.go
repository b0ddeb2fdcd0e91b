package diagnose_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// watchOfSketch gives each pass of a sketch to a tally. Ten looks take a second.
type watchOfSketch struct {
	*sketch
	tally diagnose.Tally
}

func watching(job *sketch) *watchOfSketch {
	w := &watchOfSketch{sketch: job}
	for _, p := range job.procs {
		p.Usage = &snapshot.Usage{}
		for _, thread := range p.Threads {
			p.Usage.Threads = append(p.Usage.Threads, snapshot.ThreadUsage{ID: thread.ID, Fingerprint: 1})
		}
	}
	w.look(1, func() {})
	return w
}

// look calls change before each of some looks.
func (w *watchOfSketch) look(count int, change func()) {
	for range count {
		for _, p := range w.procs {
			p.Usage = new(*p.Usage)
			p.Usage.Threads = slices.Clone(p.Usage.Threads)
			for i := range p.Usage.Threads {
				// The look itself stops the thread.
				p.Usage.Threads[i].Sleeps += 2
			}
		}
		change()
		w.takePasses(1)
		w.tally.Add(w.lastPasses(1), w.now)
	}
}

func (w *watchOfSketch) wait(looks int) { w.look(looks, func() {}) }

func (w *watchOfSketch) exchange() {
	w.rank(0).channel(1).Sent++
	w.rank(1).channel(0).Received++
}

func (w *watchOfSketch) lastPasses(count int) *snapshot.Snapshot {
	s := w.builder.Snapshot()
	s.Passes = s.Passes[max(0, len(s.Passes)-count):]
	return s
}

func (w *watchOfSketch) sum() *snapshot.Watch { return w.tally.Watch(w.tally.Watch(0).Duration / 2) }

func (w *watchOfSketch) explain(end snapshot.WatchEnd) *diagnose.Report {
	s := w.lastPasses(4)
	s.Watch = w.sum()
	s.Watch.End = end
	return diagnose.Explain(s)
}

func expectEvidenceOfWatch(t *testing.T, report *diagnose.Report, want string) {
	t.Helper()
	if !strings.Contains(report.Evidence, want) {
		t.Errorf("want evidence with %q, got %q", want, report.Evidence)
	}
}

// behindRankZero has rank 1 wait for rank 0.
func behindRankZero(t *testing.T, activity target.Activity) *watchOfSketch {
	job := countedJob(t, 2)
	job.rank(0).Threads[0].Activity = activity
	job.rank(1).blockInReceive(0)
	return watching(job)
}

func TestAWatchTellsALongStepFromAHang(t *testing.T) {
	for name, c := range map[string]struct {
		activity target.Activity
		// pauses are in looks. A message moves between each two.
		pauses   []int
		want     outcome
		evidence string
	}{
		"steps of work":       {target.Runnable, []int{9, 29, 25}, running(), "pauses of up to 3 s"},
		"one step's end":      {target.Runnable, []int{1, 29}, running(), "made progress"},
		"steps of sleep":      {target.Sleeping, []int{9, 29, 25}, running(), "made progress"},
		"work throughout":     {target.Runnable, []int{300}, stalled(0), "for the whole 30 s, but rank 0 computes"},
		"sleep throughout":    {target.Sleeping, []int{300}, stalled(0), "stood still for the whole 30 s"},
		"a loop after steps":  {target.Runnable, []int{0, 0, 0, 47}, stalled(0), "last 4.7 s of the 5 s watched"},
		"sleep after steps":   {target.Sleeping, []int{4, 4, 4, 35}, stalled(0), "stood still for the last 3.5 s"},
		"sleep after one end": {target.Sleeping, []int{29, 20}, stalled(0), "stood still for the last 2 s"},
	} {
		t.Run(name, func(t *testing.T) {
			w := behindRankZero(t, c.activity)
			w.wait(c.pauses[0])
			for _, pause := range c.pauses[1:] {
				w.look(1, w.exchange)
				w.wait(pause)
			}
			report := w.explain("")
			if got := outcomeOf(report); got.Verdict != c.want.Verdict || !slices.Equal(got.Culprits, c.want.Culprits) {
				t.Errorf("want %+v, got %+v", c.want, got)
			}
			expectEvidenceOfWatch(t, report, c.evidence)
		})
	}
}

func TestAnImbalanceIsNamedWithItsShares(t *testing.T) {
	w := behindRankZero(t, target.Runnable)
	w.look(1, w.exchange)
	w.wait(9)
	report := w.explain("")
	expect(t, report, running(), diagnose.Imbalance)
	expectHeadline(t, report, "Rank 0 computes for 100% of the time, while rank 1 waits in MPI for 100% of it.")
	expectCulpritThreads(t, report)
}

func TestEarlierProgressDoesNotExcuseADeadlockOrAStoppedRank(t *testing.T) {
	afterLongSteps := func(t *testing.T, fault func(*proc)) *diagnose.Report {
		w := behindRankZero(t, target.Runnable)
		for range 2 {
			w.wait(30)
			w.look(1, w.exchange)
		}
		fault(w.rank(0))
		w.wait(5)
		return w.explain("")
	}
	expect(t, afterLongSteps(t, func(p *proc) { p.blockInReceive(1) }), confirmedDeadlock(0, 1), diagnose.Cycle)
	expect(t, afterLongSteps(t, func(p *proc) { p.State = snapshot.Stopped }), stalled(0), diagnose.StoppedRank)
}

func TestARankThatStandsStillWhileOthersTalkIsNamed(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(2).blockInReceive(0)
	w := watching(job)
	w.look(20, w.exchange)
	report := w.explain("")
	expect(t, report, running(), diagnose.Standstill)
	expectHeadline(t, report,
		"Rank 2 stands still for the whole 2 s, in MPI_Recv at main.c:41, while ranks [0-1] talk.")
}

func TestAWatchThatIsCutShortSaysSo(t *testing.T) {
	w := behindRankZero(t, target.Sleeping)
	w.wait(20)
	expectEvidenceOfWatch(t, w.explain(snapshot.WatchInterrupted), "interrupted after 2 s")
	ended := w.explain(snapshot.JobEnded)
	expect(t, ended, running())
	expectEvidenceOfWatch(t, ended, "ended after about 2 s of the watch, having stood still for the whole 2 s")
}

func TestATeamThatPassesItsBarriersRuns(t *testing.T) {
	job, p := openMPProcess(t, 2)
	p.waitAtBarrier(1, ompd.InnerBarrier)
	w := watching(job)
	w.wait(10)
	expect(t, w.explain(""), stalled(), diagnose.SlowThread)
	w.look(1, func() { p.OpenMP.Threads[1].Progress++ })
	w.wait(10)
	expect(t, w.explain(""), running())
}

func TestOnlyEvidenceMakesAProcessStandStill(t *testing.T) {
	nap := func(p *proc, each time.Duration) {
		p.Usage.Threads[0].Sleeps += 10
		p.Threads[0].CPUTime += 10 * each
	}
	poll := func(p *proc) {
		p.Threads[0].Activity = target.Runnable
		p.enter("MPI_Test", mpi.CallPolling)
	}
	const glance = 20 * time.Microsecond
	for name, c := range map[string]struct {
		step func(*proc)
		want snapshot.Conduct
	}{
		"sleeps":             {func(*proc) {}, snapshot.StandsStill},
		"naps":               {func(p *proc) { nap(p, glance) }, snapshot.StandsStill},
		"polls":              {poll, snapshot.StandsStill},
		"computes":           {func(p *proc) { p.Threads[0].Activity = target.Runnable }, snapshot.Computes},
		"works between naps": {func(p *proc) { nap(p, time.Millisecond) }, snapshot.Works},
		"writes":             {func(p *proc) { p.Usage.Threads[0].Bytes++ }, snapshot.Works},
		"has a busy child":   {func(p *proc) { p.Usage.OffspringTime += passInterval }, snapshot.Works},
		"runs commands":      {func(p *proc) { p.Usage.OffspringTraces++ }, snapshot.Works},
		"sends":              {func(p *proc) { p.channel(0).Sent++ }, snapshot.Talks},
		"is stopped":         {func(p *proc) { p.State = snapshot.Stopped }, snapshot.IsStopped},
		"cannot be read":     {func(p *proc) { p.State = snapshot.Unreadable }, snapshot.NotJudged},
		"has exited":         {(*proc).exit, snapshot.HasExited},
		"gets no processor": {func(p *proc) {
			p.Threads[0].Activity = target.Runnable
			p.starved = true
		}, snapshot.Computes},
		"counts its naps": {func(p *proc) {
			nap(p, glance)
			p.Usage.Threads[0].Fingerprint++
		}, snapshot.Works},
		"works between tests": {func(p *proc) {
			poll(p)
			p.Threads[0].Fingerprint++
		}, snapshot.Works},
		"counts its tests": {func(p *proc) {
			poll(p)
			p.Threads[0].Fingerprint++
			p.Threads[0].Poll = &mpi.Poll{Work: mpi.NoWork}
		}, snapshot.StandsStill},
		"works on the heap between tests": {func(p *proc) {
			poll(p)
			p.Threads[0].Poll = &mpi.Poll{Work: mpi.SteadyWork}
		}, snapshot.Computes},
		"may work between tests": {func(p *proc) {
			poll(p)
			p.Threads[0].Poll = &mpi.Poll{Work: mpi.PossibleWork}
		}, snapshot.NotJudged},
		"tests in a script": {func(p *proc) {
			poll(p)
			p.setStack(snapshot.Stack{Frames: []snapshot.Frame{{Site: snapshot.Site{File: "solve.py"}}}})
		}, snapshot.NotJudged},
		"receives a trickle": {func(p *proc) {
			nap(p, glance)
			p.Threads[0].System = &snapshot.SystemCall{Name: "recvfrom"}
		}, snapshot.Works},
	} {
		t.Run(name, func(t *testing.T) {
			job := countedJob(t, 1)
			job.rank(0).Threads[0].Activity = target.Sleeping
			w := watching(job)
			w.look(20, func() { c.step(job.rank(0)) })
			got := w.sum().Processes[0]
			standsStill := c.want == snapshot.StandsStill || c.want == snapshot.IsStopped
			if got.Conduct != c.want || (got.Still >= time.Second) != standsStill {
				t.Errorf("want %q, got %+v", c.want, got)
			}
		})
	}
}

func TestAHeartbeatBesideAWaitIsNoWork(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(1).Threads[0].Activity = target.Sleeping
	p := job.rank(0)
	p.blockInReceive(1)
	p.addThread().Activity = target.Sleeping
	w := watching(job)
	w.look(10, func() {
		p.Usage.Threads[1].Sleeps++
		p.Usage.Threads[1].Fingerprint++
	})
	if got := w.sum().Work.Current; got != time.Second {
		t.Errorf("the job has stood still for %v", got)
	}
}
