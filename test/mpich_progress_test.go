package test

import (
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// Progress passes the other pending requests through the registers of a thread that waits, so each look finds it
// holding different ones.
func TestASendAmongManyPendingRequestsIsStalledAtEveryLook(t *testing.T) {
	const looks = 8
	testjob.Each(t, testjob.Tiered(nil, testjob.MPICH("mpich-4.3")), func(t *testing.T, build testjob.MPI) {
		job := build.Run(t, legalMPISource, 3, "extremes", "types", "huge", "inter", "persistent", "abandoned",
			"probed", "self", "windows", "collectives", "partitioned", "freed", "idup",
			"halfway", "flood", "asleep", "blocked")
		job.AwaitRest()
		for range looks {
			expectVerdict(t, answer{Verdict: "stalled", Culprits: []int{0}}, job.Target())
		}
	})
}
