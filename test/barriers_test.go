package test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const barriersSource = "field/barriers.c"

// barrierPattern makes libomp use one algorithm for all of its barriers.
func barrierPattern(name string) []string {
	var env []string
	for _, barrier := range []string{"PLAIN", "FORKJOIN", "REDUCTION"} {
		env = append(env, "KMP_"+barrier+"_BARRIER_PATTERN="+name+","+name)
	}
	return env
}

// barrierSetUp is a run of barriers.c.
type barrierSetUp struct {
	build                      testjob.OpenMP
	pattern, policy, construct string
	missing                    int
}

// everyBarrierSetUp has each pattern with each construct, while the policies, members and builds take turns.
func everyBarrierSetUp() []barrierSetUp {
	policies := []string{"KMP_BLOCKTIME=0", "KMP_BLOCKTIME=200", "KMP_BLOCKTIME=infinite", "KMP_LIBRARY=turnaround"}
	builds := []testjob.OpenMP{
		testjob.Clang(), testjob.Libomp("23", testjob.Clang().Compiler).Strip(), testjob.Libomp("23", "gcc"),
		testjob.Libomp("13", "gcc"), testjob.Clang(),
	}
	var list []barrierSetUp
	for _, pattern := range []string{"linear", "tree", "hyper", "hierarchical", "dist"} {
		for _, construct := range strings.Fields("barrier end reduction reducing copyprivate cancellable nested") {
			for _, policy := range policies {
				turn := len(list)
				list = append(list, barrierSetUp{builds[turn%len(builds)], pattern, policy, construct, turn % 6})
			}
		}
	}
	return list
}

func TestEachOfLibompsBarriersGivesTheSameVerdict(t *testing.T) {
	setUps := testjob.Tiered([]barrierSetUp{
		{testjob.Clang(), "dist", "KMP_BLOCKTIME=0", "barrier", 1},
		{testjob.Clang(), "hierarchical", "KMP_BLOCKTIME=infinite", "reduction", 5},
	}, everyBarrierSetUp()...)
	for _, s := range setUps {
		member := strconv.Itoa(s.missing)
		t.Run(strings.Join([]string{s.pattern, s.construct, s.policy, s.build.Name, member}, "/"), func(t *testing.T) {
			program := s.build.Compile(t, barriersSource, "-I"+testjob.Source("hangs"))
			env := append(barrierPattern(s.pattern), s.policy)
			t.Run("hang", func(t *testing.T) {
				// Any thread may unset a simple lock, so this takes a proof of each member's wait.
				job := testjob.RunAlone(t, env, program, s.construct, member)
				expectVerdictAtRest(t, answer{Verdict: "deadlock"}, job)
			})
			t.Run("slow", func(t *testing.T) {
				job := testjob.RunAlone(t, env, program, s.construct, member, "slow")
				expectVerdictAtRest(t, answer{Verdict: "stalled", Threads: []int{s.missing}}, job)
			})
		})
	}
}
