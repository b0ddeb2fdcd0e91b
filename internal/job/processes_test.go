package job

import (
	"errors"
	"os"
	"testing"

	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/pkg/target"
)

type fakeFinder struct{ launched, unlaunched []discover.Job }

func (f fakeFinder) Launched() []discover.Job { return f.launched }

func (f fakeFinder) Unlaunched() []discover.Job { return f.unlaunched }

func (f fakeFinder) JobOf(pid int) (discover.Job, error) {
	for _, job := range f.launched {
		for _, rank := range job.Ranks {
			if rank.PID == pid || job.Launcher == pid {
				return job, nil
			}
		}
	}
	return discover.Job{}, target.ErrGone
}

func (fakeFinder) SingleProcess(pid int) discover.Job { return ownJob(0, pid) }

func ownJob(launcher int, pids ...int) discover.Job {
	job := discover.Job{Launcher: launcher, Size: len(pids), User: os.Getuid()}
	for number, pid := range pids {
		job.Ranks = append(job.Ranks, discover.Rank{Number: number, PID: pid})
	}
	return job
}

func othersJob(launcher int, pids ...int) discover.Job {
	job := ownJob(launcher, pids...)
	job.User++
	return job
}

func memberPIDs(jobs []discover.Job) []int {
	var pids []int
	for _, job := range jobs {
		for _, member := range membersOf(job) {
			pids = append(pids, member.Known.PID)
		}
	}
	return pids
}

func TestTheDefaultJobIsLaunchedAndTheUsersOwnIfPossible(t *testing.T) {
	for name, finder := range map[string]fakeFinder{
		"own before another's": {launched: []discover.Job{othersJob(20, 21), ownJob(10, 11)}},
		"launched before any else": {
			launched:   []discover.Job{othersJob(10, 11)},
			unlaunched: []discover.Job{ownJob(0, 21)},
		},
		"not an idle shell": {
			launched:   []discover.Job{{Size: 1, Ranks: []discover.Rank{{PID: 21}}, IsOnlyShell: true}},
			unlaunched: []discover.Job{ownJob(0, 11)},
		},
		"without a launcher": {unlaunched: []discover.Job{ownJob(0, 11)}},
	} {
		jobs, err := defaultJob(finder)
		must(t, err)
		same(t, name, []int{11}, memberPIDs(jobs))
	}
}

func TestThereIsNoDefaultAmongNoJobsOrTwo(t *testing.T) {
	if _, err := defaultJob(fakeFinder{}); !errors.Is(err, errNoLocalJob) {
		t.Errorf("with no job, the error is %v", err)
	}
	_, err := defaultJob(fakeFinder{launched: []discover.Job{ownJob(10, 11), ownJob(20, 21)}})
	ambiguous, ok := errors.AsType[*AmbiguousError](withChoices(err))
	if !ok {
		t.Fatalf("with two jobs, the error is %v", err)
	}
	same(t, "message", "2 jobs are running. Name one by its pid", ambiguous.Message)
	same(t, "choices", 2, len(ambiguous.Choices.Jobs))
}

func TestAJobIsReadOnceHoweverOftenItIsNamed(t *testing.T) {
	finder := fakeFinder{launched: []discover.Job{ownJob(10, 11, 12)}}
	jobs, err := namedJobs(finder, []int{12, 10, 11}, false)
	must(t, err)
	same(t, "pids", []int{11, 12}, memberPIDs(jobs))
}

func TestOnlyTakesJustTheNamedProcessesIfTheyLive(t *testing.T) {
	finder := fakeFinder{launched: []discover.Job{ownJob(10, 11, 12)}}
	jobs, err := namedJobs(finder, []int{12, 12}, true)
	must(t, err)
	same(t, "pids", []int{12}, memberPIDs(jobs))
	if _, err := namedJobs(finder, []int{99}, true); !errors.Is(err, target.ErrGone) {
		t.Errorf("the error is %v", err)
	}
}

func TestAnExitedRankIsAMemberThatIsGone(t *testing.T) {
	job := ownJob(10, 11)
	job.Exited = []int{1}
	exited := membersOf(job)[1]
	same(t, "rank", 1, exited.Known.Rank)
	if _, err := exited.Open(); !errors.Is(err, target.ErrGone) {
		t.Errorf("the error is %v", err)
	}
}

func TestAJobIsListedByItsLauncherUnlessThatIsSharedOrInit(t *testing.T) {
	jobs := []discover.Job{ownJob(10, 11), ownJob(20, 21), ownJob(20, 22), ownJob(1, 31)}
	var pids []int
	for _, job := range jobs {
		pids = append(pids, pidThatNames(job, jobs))
	}
	same(t, "pids", []int{10, 21, 22, 31}, pids)
}

func TestAJobsKeyDependsOnTheNodeOnlyIfNothingElseNamesIt(t *testing.T) {
	named := ownJob(10, 11, 12)
	named.Namespace = "prterun-n1-10@1"
	unlaunched := discover.Job{Ranks: []discover.Rank{{Number: discover.NoRank, PID: 11}}}
	inStep := unlaunched
	inStep.SlurmJob = "4711"
	inStep.Step = "0"
	for want, job := range map[string]discover.Job{
		"prterun-n1-10@1": named,
		"solver:2":        ownJob(10, 11, 12),
		"4711.0":          inStep,
		"n1:11":           unlaunched,
	} {
		same(t, "key", want, clusterKey(&job, "/opt/solver --fast", "n1"))
	}
}
