package discover

import (
	"strconv"
	"testing"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
)

// startPython starts an interpreter that has imported PyTorch.
func (s *fakeSystem) startPython(pid, parent int, variables map[string]string) *fakeProcess {
	p := s.start(pid, parent, "python3")
	p.library = "/lib/libgomp.so.1"
	p.offered = launchenv.Places(variables)
	return p
}

func ofScript(rank, size int) map[string]string {
	return map[string]string{
		"RANK":        strconv.Itoa(rank),
		"WORLD_SIZE":  strconv.Itoa(size),
		"MASTER_ADDR": "127.0.0.1",
		"MASTER_PORT": "29500",
	}
}

// ofTorchrun is for a job of two ranks.
func ofTorchrun(rank, localSize int) map[string]string {
	variables := ofScript(rank, 2)
	variables["TORCHELASTIC_RUN_ID"] = "none"
	variables["LOCAL_WORLD_SIZE"] = strconv.Itoa(localSize)
	return variables
}

// torchrunJob is a shell (5) with an agent (10), which has two ranks (11, 12). The first has a worker (13).
func torchrunJob(ofAgent map[string]string) fakeSystem {
	var s fakeSystem
	s.start(5, 1, "bash").offered = launchenv.Places(ofAgent)
	s.startPython(10, 5, ofAgent).idle = true
	s.startPython(11, 10, ofTorchrun(0, 2))
	s.startPython(12, 10, ofTorchrun(1, 2))
	s.startPython(13, 11, ofTorchrun(0, 2)).onlyForked = true
	return s
}

func TestNeitherTheAgentOfTorchrunNorAWorkerIsARank(t *testing.T) {
	for name, ofAgent := range map[string]map[string]string{"plain": nil, "numbered itself": ofScript(0, 1)} {
		finder := torchrunJob(ofAgent).finder(t)
		same(t, name, [][]int{{11, 12}}, pidsOf(finder.Launched()...))
		same(t, "other jobs", 0, len(finder.Unlaunched()))
		for _, pid := range []int{5, 10, 12, 13} {
			job, _ := finder.JobOf(pid)
			same(t, "the job of "+strconv.Itoa(pid), [][]int{{11, 12}}, pidsOf(job))
		}
	}
}

func TestWhatAnEarlierAttemptHasLeftIsNoRank(t *testing.T) {
	var s fakeSystem
	s.startPython(10, 1, nil)
	s.startPython(11, 1, ofTorchrun(0, 2))
	s.startPython(21, 10, ofTorchrun(0, 2))
	s.startPython(22, 10, ofTorchrun(1, 2))
	same(t, "ranks", [][]int{{21, 22}}, pidsOf(s.finder(t).Launched()...))
}

func TestARankOfTorchrunHasExitedThoughItsWorkerLives(t *testing.T) {
	var s fakeSystem
	agent := s.startPython(10, 1, nil)
	s.startPython(11, 10, ofTorchrun(0, 2))
	s.startPython(13, 1, ofTorchrun(1, 2)).onlyForked = true
	same(t, "exited while the agent is at work", 0, len(s.finder(t).Launched()[0].Exited))
	agent.idle = true
	same(t, "exited", []int{1}, s.finder(t).Launched()[0].Exited)
}

func TestTheOrphanedWorkersOfAScriptsRankAreNoRanks(t *testing.T) {
	var s fakeSystem
	s.start(5, 1, "bash")
	s.startPython(11, 5, ofScript(0, 3))
	s.startPython(13, 1, ofScript(1, 3)).onlyForked = true
	s.startPython(14, 1, ofScript(2, 3)).arguments = []string{"python3", "-c", "from multiprocessing.spawn import x"}
	same(t, "ranks", [][]int{{11}}, pidsOf(s.finder(t).Launched()...))
}

func TestRanksWithOneAddressAreOneJobUnlessANumberRepeats(t *testing.T) {
	var s fakeSystem
	for i := range 2 {
		s.startPython(10+10*i, 1, nil)
		s.startPython(11+10*i, 10+10*i, ofTorchrun(i, 1))
	}
	same(t, "two agents", [][]int{{11, 21}}, pidsOf(s.finder(t).Launched()...))

	s = nil
	for _, shell := range []int{10, 20} {
		s.start(shell, 1, "bash")
		s.startPython(shell+1, shell, ofScript(0, 2))
		s.startPython(shell+2, shell, ofScript(1, 2))
	}
	same(t, "two loops", [][]int{{11, 12}, {21, 22}}, pidsOf(s.finder(t).Launched()...))
}
