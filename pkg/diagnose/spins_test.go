package diagnose_test

import (
	"testing"
	"time"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

func (p *proc) spin(thread int, name string) *snapshot.Wait {
	p.Threads[thread].Wait = &snapshot.Wait{Kind: snapshot.Spinning, Object: 0x100, Name: name}
	return p.Threads[thread].Wait
}

func TestThreadsThatAllSpinAreToldEachWithItsVariables(t *testing.T) {
	job, p := openMPProcess(t, 3)
	p.spin(0, "").Others = 1
	p.spin(1, "packed")
	p.spin(2, "packed")
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowThread)
	expectCulpritThreads(t, report, 100, 101, 102)
	expectHeadline(t, report, "Thread 0 is at main.c:41, spinning on the variable at 0x100 and 1 more; "+
		"threads [1-2] are at main.c:41, spinning on packed.")
}

func TestASpinOfAnotherRoundIsMovement(t *testing.T) {
	job, p := threadedProcess(t, 1)
	p.spin(0, "turn")
	job.takePasses(1)
	p.spin(0, "turn").Turn++
	expect(t, job.afterPasses(1), running())
}

func TestASpinnerPassesItsBlameToAThreadThatIsLate(t *testing.T) {
	job, p := openMPProcess(t, 3)
	p.spin(0, "packed")
	p.waitAtBarrier(2, ompd.FinalBarrier)
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowThread, diagnose.SlowThread)
	expectCulpritThreads(t, report, 101)

	job, p = threadedProcess(t, 2)
	p.spin(0, "packed")
	p.Threads[1].Activity = target.Sleeping
	p.Threads[1].System = &snapshot.SystemCall{Name: "clock_nanosleep", Timed: true, Limit: time.Hour}
	expectCulpritThreads(t, job.afterPasses(2), 101)
}

func TestASpinnerIsBlamedBesideAThreadThatAwaitsAnEvent(t *testing.T) {
	job, p := threadedProcess(t, 2)
	p.Threads[0].Activity = target.Sleeping
	p.Threads[0].Wait = &snapshot.Wait{Kind: snapshot.Condition, Object: 0x200}
	p.spin(1, "packed")
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowThread)
	expectCulpritThreads(t, report, 101)
	expectHeadline(t, report, "spinning on packed")
}
