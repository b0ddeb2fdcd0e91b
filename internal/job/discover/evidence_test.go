package discover

import (
	"testing"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
)

const proxy = "hydra_pmi_proxy"

// startContained starts a rank of Hydra's job of two, below a parent without variables whose pid is one less.
func (s *fakeSystem) startContained(pid, launcher, rank int) *fakeProcess {
	s.start(pid-1, launcher, "starter")
	return s.startRank(pid, pid-1, "", rank, 2)
}

// loseVariables leaves a rank with only what its MPI library knows.
func (p *fakeProcess) loseVariables() *fakeProcess {
	p.world = MPIState{Rank: p.place.Rank, Size: p.place.Size}
	p.launched = false
	p.place = launchenv.Place{}
	return p
}

func TestRanksAreSortedIntoTheirJobs(t *testing.T) {
	cases := map[string]struct {
		// start adds to a node with two proxies of Hydra, 10 and 20.
		start func(s *fakeSystem)
		want  [][]int
	}{
		"two copies of a job in containers": {
			start: func(s *fakeSystem) {
				s.startContained(12, 10, 0)
				s.startContained(22, 20, 0)
				s.startContained(14, 10, 1)
				s.startContained(24, 20, 1)
			},
			want: [][]int{{12, 14}, {22, 24}},
		},
		"orphans, by their sockets": {
			start: func(s *fakeSystem) {
				s.startRank(11, 10, "", 0, 2)
				s.startRank(12, initPID, "", 1, 2).socketMaker = 20
				s.startRank(21, 20, "", 0, 2)
				s.startRank(22, initPID, "", 1, 2).socketMaker = 10
			},
			want: [][]int{{11, 22}, {21, 12}},
		},
		"orphans, by their pipes": {
			start: func(s *fakeSystem) {
				s.startRank(11, initPID, "", 0, 2).errorReader = 10
				s.startRank(12, initPID, "", 1, 2).loseVariables().errorReader = 10
			},
			want: [][]int{{11, 12}},
		},
		"orphans of launchers that have ended": {
			start: func(s *fakeSystem) {
				s.startRank(31, initPID, "", 0, 2).socketMaker = 30
				s.startRank(32, initPID, "", 1, 2).socketMaker = 30
				s.startRank(42, initPID, "", 1, 2).socketMaker = 40
			},
			want: [][]int{{31, 32}, {42}},
		},
		"orphans that nothing relates": {
			start: func(s *fakeSystem) {
				s.startRank(31, initPID, "", 0, 2)
				s.startRank(32, initPID, "", 1, 2)
			},
			want: [][]int{{31}, {32}},
		},
		"containers of a launcher that is not known": {
			start: func(s *fakeSystem) {
				s.start(30, initPID, "shell")
				s.startContained(32, 30, 0).socketMaker = 30
				s.startContained(34, 30, 1).socketMaker = 30
			},
			want: [][]int{{32, 34}},
		},
		"halves of two jobs with one name": {
			start: func(s *fakeSystem) {
				s.start(30, initPID, "prterun")
				s.startRank(31, 30, "job", 0, 2)
				s.start(40, initPID, "prterun")
				s.startRank(42, 40, "job", 1, 2)
			},
			want: [][]int{{31}, {42}},
		},
		"an orphan of an earlier job with the same name": {
			start: func(s *fakeSystem) {
				s.startRank(29, initPID, "job", 1, 2)
				s.start(30, initPID, "mpirun")
				s.startRank(31, 30, "job", 0, 2)
			},
			want: [][]int{{29}, {31}},
		},
		"worlds that one proxy has spawned": {
			start: func(s *fakeSystem) {
				for i := range 6 {
					s.startRank(11+i, 10, "", i%2, 2).place.Spawned = i >= 2
				}
			},
			want: [][]int{{11, 12}, {13, 14}, {15, 16}},
		},
		"a rank whose variables only its C library has": {
			start: func(s *fakeSystem) {
				s.startRank(11, 10, "", 0, 2)
				orphan := s.startRank(12, initPID, "", 1, 2).loseVariables()
				orphan.variables = launchenv.Pick([]string{"PMI_RANK=1", "PMI_SIZE=2", "MPI_LOCALNRANKS=2", "PMI_FD=7"})
				orphan.socketMaker = 10
			},
			want: [][]int{{11, 12}},
		},
		"the last rank, in a container that is starting": {
			start: func(s *fakeSystem) {
				s.start(11, 10, "starter").errorReader = 10
				s.startContained(14, 10, 1)
			},
			want: [][]int{{11, 14}},
		},
		"not the last rank, if two children could be it": {
			start: func(s *fakeSystem) {
				s.start(11, 10, "starter").errorReader = 10
				s.start(12, 10, "starter").errorReader = 10
				s.startContained(14, 10, 1)
			},
			want: [][]int{{14}},
		},
		"ranks without any variables": {
			start: func(s *fakeSystem) {
				s.startContained(12, 10, 0)
				s.startContained(14, 10, 1).loseVariables()
				s.startRank(21, 20, "", 0, 2).loseVariables()
				s.startRank(22, 20, "", 1, 2).loseVariables()
			},
			want: [][]int{{12, 14}, {21, 22}},
		},
	}
	for name, c := range cases {
		var s fakeSystem
		s.start(10, initPID, proxy)
		s.start(20, initPID, proxy)
		c.start(&s)
		same(t, name, c.want, pidsOf(s.finder(t).Launched()...))
	}
}

func TestARankHasNotExitedWhileAnyProcessCouldBeIt(t *testing.T) {
	// Each changes a job of two, whose proxy is 10 and whose rank 0 is 12.
	type change func(s *fakeSystem)
	reasonsForDoubt := map[string]change{
		"a container that is starting":   func(s *fakeSystem) { s.start(13, 10, "starter") },
		"a child that hidepid hides":     func(s *fakeSystem) { s.get(10).hidesChild = true },
		"a launcher that is not known":   func(s *fakeSystem) { s.get(12).place.Family = launchenv.NoFamily },
		"a spawned world":                func(s *fakeSystem) { s.get(12).place.Spawned = true },
		"a survivor in a world of one":   func(s *fakeSystem) { s.get(12).world.Size = 1 },
		"an orphan with its variables":   func(s *fakeSystem) { s.startRank(14, initPID, "", 1, 2) },
		"an orphan without them":         func(s *fakeSystem) { s.startRank(14, initPID, "", 1, 2).loseVariables() },
		"an orphan that is not dumpable": func(s *fakeSystem) { s.start(14, initPID, "other").unreadable = true },
		"the program below a daemon":     func(s *fakeSystem) { s.start(14, 5, "solver").unreadable = true },
	}
	unrelated := map[string]change{
		"nothing":                       func(*fakeSystem) {},
		"a helper beside a living rank": func(s *fakeSystem) { s.start(14, 11, "squashfuse").unreadable = true },
		"a login": func(s *fakeSystem) {
			s.start(14, 5, "sshd")
			s.start(15, 14, "sshd").unreadable = true
		},
		"a program without MPI":    func(s *fakeSystem) { s.start(14, initPID, "editor") },
		"a program alone with MPI": func(s *fakeSystem) { s.startRank(14, 5, "", 0, 1).loseVariables() },
		"another copy of the job": func(s *fakeSystem) {
			s.start(20, 5, proxy)
			s.start(21, 20, "solver").unreadable = true
			s.startContained(23, 20, 1)
		},
	}
	exitedAfter := func(apply change) []int {
		var s fakeSystem
		s.start(5, initPID, "daemon")
		s.start(10, 5, proxy)
		s.startContained(12, 10, 0)
		apply(&s)
		return s.finder(t).Launched()[0].Exited
	}
	for name, apply := range reasonsForDoubt {
		same(t, name, nil, exitedAfter(apply))
	}
	for name, apply := range unrelated {
		same(t, name, []int{1}, exitedAfter(apply))
	}
}

func TestALauncherIsKnownByItsNameOrByWhatItDoes(t *testing.T) {
	cases := map[string]struct {
		program, file, firstArgument string
		readsErrors                  bool
		want                         []int
	}{
		"its file":           {program: "start", file: "/bin/orterun (deleted)", want: []int{2}},
		"a link":             {program: "orted", file: "/bin/daemon-4", firstArgument: "/bin/orted", want: []int{2}},
		"a script":           {program: "mpirun", file: "/bin/dash", firstArgument: "/bin/sh"},
		"its ranks' streams": {program: "start", file: "/bin/start", readsErrors: true, want: []int{2}},
		"only their parent":  {program: "start", file: "/bin/start"},
	}
	for name, c := range cases {
		var s fakeSystem
		launcher := s.start(10, initPID, c.program)
		launcher.file = c.file
		launcher.arguments = []string{c.firstArgument}
		for number := range 2 {
			rank := s.startRank(11+number, 10, "job", number, 3)
			if c.readsErrors {
				rank.errorReader = 10
			}
		}
		same(t, name, c.want, s.finder(t).Launched()[0].Exited)
	}
}

// growingSystem has one more process in its second scan.
type growingSystem struct {
	fakeSystem
	scans int
}

func (s *growingSystem) processes() ([]*process, error) {
	s.scans++
	if s.scans == 2 {
		s.startRank(14, initPID, "", 1, 2).socketMaker = 10
	}
	return s.fakeSystem.processes()
}

func TestARankThatOneScanHasMissedHasNotExited(t *testing.T) {
	var s growingSystem
	s.start(10, initPID, proxy)
	s.startRank(11, 10, "", 0, 2)
	finder, err := scan(&s, &s)
	if err != nil {
		t.Fatal(err)
	}
	same(t, "exited ranks", nil, finder.Launched()[0].Exited)
}

func TestALauncherNamesItsJobWhenAllRanksAreOrphans(t *testing.T) {
	var s fakeSystem
	s.start(5, initPID, "mpiexec")
	s.start(10, 5, proxy)
	s.startRank(11, initPID, "", 0, 1).socketMaker = 10
	job, err := s.finder(t).JobOf(5)
	if err != nil {
		t.Fatal(err)
	}
	same(t, "ranks", [][]int{{11}}, pidsOf(job))
}

func TestARankMayLiveOnAfterItsProcess(t *testing.T) {
	cases := map[string]struct {
		// leave adds what is there once the process of rank 1 has ended.
		leave                  func(s *fakeSystem)
		afterWrapper, afterMPI bool
	}{
		"nothing": {leave: func(*fakeSystem) {}},
		"a script": {
			leave:        func(s *fakeSystem) { s.startWrapper(13, 10, "job", 1, 2) },
			afterWrapper: true,
		},
		"a child of the launcher without variables": {
			leave:        func(s *fakeSystem) { s.start(13, 10, "starter") },
			afterWrapper: true,
		},
		"a daemon with MPI": {
			leave:        func(s *fakeSystem) { s.startRank(13, initPID, "job", 1, 2) },
			afterWrapper: true,
			afterMPI:     true,
		},
	}
	for name, c := range cases {
		var s fakeSystem
		s.start(10, initPID, "mpirun")
		s.startRank(11, 10, "job", 0, 2)
		s.startRank(12, 10, "job", 1, 2)
		job := s.finder(t).Launched()[0]
		s = s[:len(s)-1]
		c.leave(&s)
		same(t, name+", after a wrapper", c.afterWrapper, s.finder(t).MayLiveOn(&job, 1, false))
		same(t, name+", after a program with MPI", c.afterMPI, s.finder(t).MayLiveOn(&job, 1, true))
	}
}

func TestCopiesOfAJobAreNoPartsOfOne(t *testing.T) {
	for localSize, want := range map[int]bool{2: true, 1: false} {
		var s fakeSystem
		for rank, launcher := range []int{10, 20} {
			s.start(launcher, initPID, proxy)
			s.startRank(launcher+1, launcher, "", rank, 2).place.LocalSize = localSize
		}
		jobs := s.finder(t).Launched()
		same(t, "whether they are apart", want, jobs[0].IsApartFrom(jobs[1]))
	}
}

func TestTheLastMountOfProcSaysWhetherItHides(t *testing.T) {
	const plain, hiding = "proc /proc proc rw 0 0\n", "proc /proc proc rw,hidepid=invisible 0 0\n"
	same(t, "with hidepid on top", true, hidesProcesses(plain+hiding))
	same(t, "with hidepid covered", false, hidesProcesses(hiding+plain))
}
