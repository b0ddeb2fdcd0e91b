package test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const trainSource = "torch/train.py"

type torchDocument struct {
	Processes []struct {
		userLine
		TorchCall string `json:"torch_call"`
		TorchSite site   `json:"torch_site"`
	} `json:"processes"`
}

// withEachPyTorch puts Debian's first in the path, and then a release that wraps its calls in decorators.
func withEachPyTorch(t *testing.T, test func(*testing.T)) {
	testjob.OnlyExhaustive(t)
	for _, prefix := range []string{"/usr", testjob.Installed("pytorch-2")} {
		t.Run(filepath.Base(prefix), func(t *testing.T) {
			testjob.Need(t, prefix+"/bin/torchrun")
			t.Setenv("PATH", prefix+"/bin:"+os.Getenv("PATH"))
			test(t)
		})
	}
}

// training gives the arguments of an interpreter that takes some steps, one on each rank.
func training(t *testing.T, steps ...string) []string {
	testjob.OnlyExhaustive(t)
	testjob.Need(t, "torchrun")
	return append([]string{testjob.Source(trainSource)}, steps...)
}

// torchrun has flags without which that of PyTorch 1.13 fails on Python 3.11.
func torchrun(t *testing.T, ranks int, flags ...string) []string {
	command := []string{"torchrun", "--redirects=1", "--tee=1", "--log_dir=" + t.TempDir()}
	return slices.Concat(command, []string{"--nproc_per_node=" + strconv.Itoa(ranks)}, flags)
}

// startTraining gives each job a network of its own, in which the default port is free.
func startTraining(t *testing.T, ranks int, command ...[]string) *testjob.Job {
	testjob.Need(t, "unshare", "ip")
	env := []string{"GLOO_SOCKET_IFNAME=lo", "OMP_NUM_THREADS=1"}
	network := []string{testjob.Source("mpi/private-network")}
	job := testjob.Start(t, env, append(network, slices.Concat(command...)...)...)
	job.AwaitReady(ranks)
	return job
}

func hangInTraining(t *testing.T, steps ...string) *testjob.Job {
	script := training(t, steps...)
	job := startTraining(t, len(steps), torchrun(t, len(steps)), script)
	job.AwaitRest()
	return job
}

// byShellLoop starts two ranks without a launcher.
func byShellLoop() []string {
	const loop = `
		export WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=29500
		for rank in 0 1; do RANK=$rank /usr/bin/python3 "$@" & done
		wait`
	return []string{"sh", "-c", loop, "sh"}
}

func stalledBy(finding string, culprits ...int) answer {
	return answer{Verdict: "stalled", Finding: finding, Culprits: culprits}
}

func TestEachRankOfTorchrunShowsItsCall(t *testing.T) {
	withEachPyTorch(t, verifyEachTorchCall)
}

func verifyEachTorchCall(t *testing.T) {
	steps := []string{"all_reduce", "barrier", "broadcast", "all_gather_object", "send", "recv", "wait", "future"}
	calls := append(slices.Clone(steps[:6]), "Work.wait", "Future.wait")
	job := hangInTraining(t, append(steps, "sleep")...)
	saved := capture(t, job.Target())
	expectVerdict(t, stalledBy("slow-rank", len(steps)), saved)
	why, _ := ask[torchDocument](t, "why", saved)
	threads, _ := ask[torchDocument](t, "threads", saved)
	text := rankscope(t, "threads", "--all", saved).stdout
	for rank, step := range steps {
		line := lineWith(t, trainSource, step, "# in "+step)
		same(t, "the call", calls[rank], why.Processes[rank].TorchCall)
		same(t, "the library call", calls[rank], why.Processes[rank].LibraryCall)
		same(t, "the line", line, why.Processes[rank].Site)
		same(t, "the line in threads", line, threads.Processes[rank].TorchSite)
		contains(t, text, calls[rank]+" at train.py:"+strconv.Itoa(line.Line))
	}
}

func TestTheOddRankOfTorchrunIsNamedByAnyOfItsProcesses(t *testing.T) {
	withEachPyTorch(t, verifyOddRank)
}

func verifyOddRank(t *testing.T) {
	job := hangInTraining(t, "backward", "barrier", "backward")
	want := stalledBy("collective-mismatch", 1)
	expectVerdict(t, want)
	expectVerdict(t, want, firstRank(job))
	same(t, "the ranks", job.PIDs, pidsRead(t, job.Target()))
	same(t, "the lines of `jobs`", 2, strings.Count(rankscope(t, "jobs").stdout, "\n"))
	expectPatterns(t, rankscope(t, "why").stdout, `torch\.distributed \(gloo\)`, `Rank 1 is in barrier at train\.py`)
	stacks := rankscope(t, "stacks").stdout
	expectPatterns(t, stacks, `<module> +train\.py:\d+ +\[0-2\]`, `backward +train\.py:\d+ +\[0,2\]`)
	expectVerdict(t, want, "--for", "2s")
	expectVerdict(t, want, job.Gcore())
}

func TestStallsOfTorchDistributed(t *testing.T) {
	withEachPyTorch(t, verifyTorchStalls)
}

func verifyTorchStalls(t *testing.T) {
	cases := map[string]answer{
		"all_reduce read compute":                           stalledBy("slow-rank", 1, 2),
		"all_reduce load":                                   stalledBy("slow-rank", 1),
		"all_reduce barrier":                                stalledBy("collective-mismatch"),
		"recv recv":                                         stalledBy("cycle"),
		"early_init early_sleep":                            stalledBy("slow-rank", 1),
		"early_sleep early_init":                            stalledBy("slow-rank", 0),
		"half_all_reduce sleep sleep sleep":                 stalledBy("slow-rank", 2),
		"all_reduce all_reduce all_reduce half_barrier":     stalledBy("collective-mismatch"),
		"all_reduce start_and_sleep sleep":                  stalledBy("slow-rank", 2),
		"half_wait half_wait half_barrier sleep all_reduce": stalledBy("slow-rank", 3),
	}
	for steps, want := range cases {
		t.Run(steps, func(t *testing.T) {
			job := hangInTraining(t, strings.Fields(steps)...)
			document := expectVerdict(t, want, job.Target())
			same(t, "the culprits", len(want.Culprits), len(document.Culprits))
			same(t, "the ranks", job.PIDs, pidsRead(t, job.Target()))
		})
	}
}

func TestARankOfTorchrunThatHasExitedIsTheCulprit(t *testing.T) {
	withEachPyTorch(t, verifyExitedRank)
}

func verifyExitedRank(t *testing.T) {
	script := training(t, "early_init", "early_leave")
	job := startTraining(t, 2, torchrun(t, 2), script)
	job.AwaitDeath(job.PIDs[1])
	expectVerdictAtRest(t, stalledBy("peer-gone", 1), job)
}

func TestHealthyTrainingRuns(t *testing.T) {
	withEachPyTorch(t, verifyHealthyTraining)
}

func verifyHealthyTraining(t *testing.T) {
	for _, step := range []string{"train", "paced", "exchange"} {
		t.Run(step, func(t *testing.T) {
			script := training(t, step)
			job := startTraining(t, 2, torchrun(t, 2), script)
			for range 5 {
				expectVerdict(t, answer{Verdict: "running"}, job.Target())
			}
			job.Stop(job.PIDs[1])
			expectVerdictAtRest(t, stalledBy("stopped-rank", 1), job)
			job.Signal(syscall.SIGCONT, job.PIDs[1])
			expectVerdict(t, answer{Verdict: "running"}, "--for", "2s", job.Target())
		})
	}
}

func TestRanksWithRANKAreOneJobHoweverTheyWereStarted(t *testing.T) {
	script := training(t, "barrier", "sleep")
	const twoAgents = `agent=$0; for node in 0 1; do $agent --node_rank=$node "$@" & done; wait`
	numberedAgent := []string{"env", "RANK=0", "WORLD_SIZE=1", "MASTER_ADDR=127.0.0.1", "MASTER_PORT=29500"}
	ways := map[string][]string{
		"a shell loop":     byShellLoop(),
		"two agents":       {"sh", "-c", twoAgents, strings.Join(torchrun(t, 1, "--nnodes=2"), " ")},
		"a numbered agent": append(numberedAgent, torchrun(t, 2)...),
		"wrappers":         append(torchrun(t, 2, "--no_python"), "sh", "-c", `/usr/bin/python3 "$@"; exit`, "sh"),
	}
	for name, launcher := range ways {
		t.Run(name, func(t *testing.T) {
			job := startTraining(t, 2, launcher, script)
			expectVerdictAtRest(t, stalledBy("slow-rank", 1), job)
			same(t, "the only job", job.PIDs, pidsRead(t))
			same(t, "the job of a rank", job.PIDs, pidsRead(t, firstRank(job)))
		})
	}
}

func TestAfterARestartOnlyTheNewRanksOfTorchrunAreRead(t *testing.T) {
	withEachPyTorch(t, verifyRestart)
}

func verifyRestart(t *testing.T) {
	script := training(t, "early_restart")
	job := startTraining(t, 2, torchrun(t, 2, "--max_restarts=1", "--monitor_interval=0.1"), script)
	same(t, "the ranks", job.PIDs, pidsRead(t))
}

func TestTwoTrainingJobsWithOneAddressStayApart(t *testing.T) {
	script := training(t, "barrier", "sleep")
	for name, launcher := range map[string][]string{"torchrun": torchrun(t, 2), "loops": byShellLoop()} {
		t.Run(name, func(t *testing.T) {
			first := startTraining(t, 2, launcher, script)
			second := startTraining(t, 2, launcher, script)
			for _, job := range []*testjob.Job{first, second} {
				same(t, "the job of its launcher", job.PIDs, pidsRead(t, job.Target()))
				same(t, "the job of a rank", job.PIDs, pidsRead(t, firstRank(job)))
			}
			fails(t, rankscope(t, "why"), statusFailed, "2 jobs are running")
		})
	}
}

func TestTrainingOnTwoSlurmNodesIsOneJob(t *testing.T) {
	script := training(t, "all_reduce", "all_reduce", "barrier", "all_reduce")
	const numbered = `RANK=$SLURM_PROCID WORLD_SIZE=4 MASTER_ADDR=n1 MASTER_PORT=29500 /usr/bin/python3 "$@"; exit`
	const agent = `exec $0 --node_rank=$SLURM_NODEID "$@"`
	agents := strings.Join(torchrun(t, 2, "--nnodes=2", "--master_addr=n1"), " ")
	ways := map[string][]string{
		"srun":     srun("none", "sh", "-c", numbered, "sh"),
		"torchrun": {"srun", "--mpi=pmix", "--nodes=2", "--ntasks=2", "sh", "-c", agent, agents},
	}
	for name, launcher := range ways {
		t.Run(name, func(t *testing.T) {
			l := newLogin(t)
			l.hang(4, append(launcher, script...)...)
			_, warnings := l.expectVerdict(stalledBy("collective-mismatch", 2), "--slurm", "1")
			same(t, "warnings", "", warnings)
		})
	}
}
