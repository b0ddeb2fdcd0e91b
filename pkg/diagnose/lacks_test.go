package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
)

func TestAProcessThatShowsNoThreadsIsNotSaidToRun(t *testing.T) {
	job, p := threadedProcess(t, 1)
	p.Threads = nil
	report := job.fromCores()
	expect(t, report, unknown(), diagnose.Incomplete)
	expectHeadline(t, report, "it shows no threads")
}

func TestAThreadThatLacksRegistersIsNotSaidToWork(t *testing.T) {
	job, p := threadedProcess(t, 1)
	p.Threads[0].LacksRegisters = true
	report := job.fromCores()
	expect(t, report, unknown(), diagnose.Incomplete)
	expectHeadline(t, report, "does not give all of its registers")
}
