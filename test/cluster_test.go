package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const ringSource = "hangs/mpi/recv_ring.c"

// login runs commands on a cluster's login node.
type login struct {
	*testjob.Cluster
	t *testing.T
	// program is the rankscope that it runs.
	program string
}

func newLogin(t *testing.T) *login {
	return &login{testjob.StartCluster(t), t, binary(t, "cmd/rankscope")}
}

func (l *login) rankscope(args ...string) result {
	l.t.Helper()
	return execute(l.t, l.Exec(append([]string{l.program}, args...)...))
}

func (l *login) shell(script string) string {
	l.t.Helper()
	r := execute(l.t, l.Exec("sh", "-ec", script))
	if r.status != 0 {
		l.t.Fatalf("%s: %s", script, r.stderr)
	}
	return strings.TrimSpace(r.stdout)
}

func (l *login) awaitVerdict(want hang, args ...string) (document whyDocument, r result) {
	l.t.Helper()
	testjob.Eventually(l.t, func() error {
		r = l.rankscope(slices.Concat([]string{"why", "--format", "json"}, args)...)
		document = decode[whyDocument](l.t, r)
		if document.Verdict == "deadlock" && want.verdict != "deadlock" {
			l.t.Fatalf("a false deadlock:\n%s", r.stdout)
		}
		if err := want.check(document, r.status); err != nil {
			return fmt.Errorf("%w\n%v\n%s", err, document.Findings, r.stderr)
		}
		return nil
	})
	return document, r
}

// awaitQuiet waits until nothing of rankscope's is left, and no process is traced.
func (l *login) awaitQuiet() {
	l.t.Helper()
	testjob.Eventually(l.t, func() error {
		return differ("", l.shell(`grep -la 'agent.rankscop[e]' /proc/[0-9]*/cmdline 2>/dev/null || true
			grep -l 'TracerPid:.[1-9]' /proc/[0-9]*/status 2>/dev/null || true; squeue -h -s -o %j | grep rankscope || true`))
	})
}

func ringOf4() hang { return hang{verdict: "deadlock", culprits: []int{0, 1, 2, 3}, finding: "cycle"} }

func srun(mpi string, command ...string) []string {
	return append([]string{"srun", "--mpi=" + mpi, "--nodes=2", "--ntasks=4", "--ntasks-per-node=2"}, command...)
}

func overSSH(t *testing.T, command ...string) []string {
	return append([]string{testjob.Debian().Tool(t, "mpirun"), "--host", "n1:2,n2:2", "-n", "4"}, command...)
}

func TestACycleAcrossSlurmNodesIsFoundHoweverItWasStarted(t *testing.T) {
	openMPI, mpich := testjob.Debian(), testjob.MPICH("debian-mpich")
	inAllocation := func(launcher, program string) []string {
		return []string{"salloc", "--quiet", "--nodes=2", "--ntasks=4", "--ntasks-per-node=2", launcher, "-n", "4", program}
	}
	for name, c := range map[string]struct {
		build   testjob.MPI
		command func(program string) []string
	}{
		"srun with PMIx":  {openMPI, func(program string) []string { return srun("pmix", program) }},
		"srun with PMI-2": {mpich, func(program string) []string { return srun("pmi2", program) }},
		"mpirun":          {openMPI, func(program string) []string { return inAllocation(openMPI.Tool(t, "mpirun"), program) }},
		"Hydra":           {mpich, func(program string) []string { return inAllocation(mpich.Tool(t, "mpiexec"), program) }},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLogin(t)
			job := l.Launch(4, c.command(c.build.Compile(t, ringSource))...)
			document, r := l.awaitVerdict(ringOf4(), "--slurm", "1")
			same(t, "confirmed, and warnings", fmt.Sprint(!c.build.MPICH, ""), fmt.Sprint(document.Confirmed, r.stderr))
			for rank, p := range document.Processes {
				same(t, "process", fmt.Sprintf("n%d %d main", 1+rank/2, job.PIDs[rank]), fmt.Sprintf("%s %d %s", p.Host, p.PID, p.Site.Function))
			}
			l.awaitQuiet()
		})
	}
}

func TestEveryCommandReadsASlurmJobWhoseNodesLackTheBinary(t *testing.T) {
	l := newLogin(t)
	copied := filepath.Join(l.LoginOnly(), "it's a copy")
	must(t, exec.Command("cp", l.program, copied).Run())
	l.program = copied
	// The batch script, and so mpirun, runs beside the first ranks.
	script := testjob.Debian().Tool(t, "mpirun") + " -n 3 " + testjob.Debian().Compile(t, "hangs/mpi/queues.c")
	l.Launch(3, "sh", "-c", `sbatch -Q -J solver -N2 -n3 -o out --wrap "$0"; touch out; tail -f out`, script)
	testjob.Eventually(t, func() error {
		return differ(knownQueues(), decode[queuesDocument](t, l.rankscope("queues", "--slurm", "1", "--format", "json")).rows(brief))
	})
	saved := filepath.Join(t.TempDir(), "saved")
	contains(t, l.rankscope("capture", "--slurm", "1", "-o", saved).stdout, "3 ranks on 2 nodes")
	same(t, "confirmed", true, awaitVerdict(t, hang{verdict: "deadlock", culprits: []int{0, 1, 2}}, saved).Confirmed)
	contains(t, l.rankscope("stacks", "--slurm", "1").stdout, "queues.c:", "[0-2]")
	contains(t, l.rankscope("threads", "--slurm", "1").stdout, "3 ranks on 2 nodes")
	contains(t, l.rankscope("layout", "show", "--slurm", "1").stdout, "ompi_communicator_t")
	contains(t, l.rankscope("jobs").stdout, "SLURM", "n[1-2]  solver")
	contains(t, l.rankscope("why", "--hosts", "n[1-2]").stdout, "DEADLOCK  3 ranks on 2 nodes")
	contains(t, l.rankscope("why", "--slurm", "77").stderr, "there is no Slurm job 77")
	l.awaitQuiet()
}

func TestOneOfSeveralStepsIsChosen(t *testing.T) {
	l, build := newLogin(t), testjob.Debian()
	l.shell("salloc --quiet --no-shell --nodes=2 --ntasks=8")
	step := func(program string) []string {
		return []string{"srun", "--jobid=1", "--overlap", "--mpi=pmix", "-N2", "-n2", program}
	}
	l.Launch(2, step(build.Compile(t, ringSource))...)
	// A step without MPI is no rival.
	l.Launch(1, "srun", "--jobid=1", "--overlap", "--mpi=pmi2", "-N1", "-n1", "sh", "-c", "echo ready 0 $$; exec sleep 1000")
	l.awaitVerdict(hang{verdict: "deadlock", culprits: []int{0, 1}}, "--slurm", "1")
	l.Launch(2, step(build.Compile(t, "hangs/mpi/healthy.c"))...)
	choices := l.rankscope("why", "--slurm", "1")
	contains(t, choices.stderr, "2 jobs are running there", "recv_ring", "healthy")
	l.awaitVerdict(hang{verdict: "deadlock", culprits: []int{0, 1}}, "--slurm", "1.0")
	lines := strings.Split(strings.TrimSpace(l.rankscope("jobs", "--slurm", "1").stdout), "\n")
	healthy := lines[slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "healthy") })]
	l.awaitVerdict(hang{verdict: "running"}, "--slurm", "1", "--job", strings.Fields(healthy)[0])
}

func TestARankThatHasExitedOnAnotherNodeIsTheCulprit(t *testing.T) {
	l := newLogin(t)
	l.Launch(4, srun("pmi2", "--wait=0", testjob.MPICH("debian-mpich").Compile(t, mpiWaits), "exited")...)
	l.awaitVerdict(hang{verdict: "deadlock", culprits: []int{1}, finding: "peer-gone"}, "--slurm", "1")
}

func TestAJobIsReadOverSSHAndFromPartsThatUsersGather(t *testing.T) {
	testjob.Need(t, "pdsh")
	l, dir, program := newLogin(t), t.TempDir(), testjob.Debian().Compile(t, ringSource)
	job := l.Launch(4, overSSH(t, program)...)
	hostfile := filepath.Join(dir, "hosts")
	must(t, os.WriteFile(hostfile, []byte("# two nodes\r\nn1 slots=2\r\nn2:2\r\nn1\r\n10.77.0.2\r\n"), 0o600))
	for _, args := range [][]string{{"--hosts", "n[1-2],ctl", "--fanout", "1"}, {"--hostfile", hostfile}} {
		document, r := l.awaitVerdict(ringOf4(), args...)
		same(t, "confirmed, and warnings", "true", fmt.Sprint(document.Confirmed, r.stderr))
	}
	watched := l.rankscope("watch", "--hosts", "n[1-2]", "--duration", "0.1", "-o", dir+"/job.paje")
	contains(t, watched.stdout, "4 ranks on 2 nodes", "DEADLOCK")
	contains(t, strings.Join(pajeDump(t, dir+"/job.paje"), ""), "Container, n1, rank, ", "Container, n2, rank, ")
	gather := func(name string) {
		l.shell(fmt.Sprintf(`pdsh -S -R ssh -w 'n[1-2]' '%s capture -o %s/%s-$(hostname)'`, l.program, dir, name))
	}
	gather("first")
	awaitVerdict(t, ringOf4(), dir+"/first-n1", dir+"/first-n2")
	l.shell("kill -9 " + strings.Trim(fmt.Sprint(job.PIDs), "[]"))
	job.Wait()
	l.Launch(4, overSSH(t, program)...)
	gather("second")
	contains(t, rankscope(t, "why", dir+"/first-n1", dir+"/second-n2").stderr, "not of one job")
}

func TestNodesReadAtDifferentTimesNeverConfirmADeadlock(t *testing.T) {
	for _, c := range []struct {
		build        testjob.MPI
		mpi, verdict string
	}{{testjob.Debian(), "pmix", "deadlock"}, {testjob.MPICH("debian-mpich"), "pmi2", "unknown"}} {
		t.Run(c.build.Name, func(t *testing.T) {
			l, dir := newLogin(t), t.TempDir()
			l.Launch(4, srun(c.mpi, c.build.Compile(t, ringSource))...)
			l.awaitVerdict(ringOf4(), "--slurm", "1")
			l.shell(fmt.Sprintf(`for node in n1 n2; do ssh $node %s capture -o %s/$node; done`, l.program, dir))
			same(t, "confirmed", false, awaitVerdict(t, hang{verdict: c.verdict}, dir).Confirmed)
		})
	}
}

func TestANodeThatFailsLeavesItsRanksMissing(t *testing.T) {
	l := newLogin(t)
	l.Launch(4, srun("pmix", testjob.Debian().Compile(t, ringSource))...)
	l.awaitVerdict(ringOf4(), "--slurm", "1")
	expectHalf := func(args ...string) {
		t.Helper()
		document, r := l.awaitVerdict(hang{verdict: "unknown"}, append(args, "--timeout", "10s")...)
		same(t, "missing ranks", []int{2, 3}, document.MissingRanks)
		contains(t, r.stderr, "n2 could not be read")
	}
	// This ssh cuts the answer of n2 short.
	cutting := filepath.Join(t.TempDir(), "ssh")
	must(t, os.WriteFile(cutting, []byte("#!/bin/sh\ncase \"$*\" in *' n2 '*) /usr/bin/ssh \"$@\" | head -c 1000;; *) exec /usr/bin/ssh \"$@\";; esac\n"), 0o700))
	t.Run("half an answer", func(t *testing.T) {
		t.Setenv("PATH", filepath.Dir(cutting)+":"+os.Getenv("PATH"))
		expectHalf("--hosts", "n[1-2]")
	})
	l.shell(`kill -STOP $(cat /run/slurmd-n2.pid)`)
	expectHalf("--slurm", "1")
	l.shell(`kill -CONT $(cat /run/slurmd-n2.pid); ip link set to-n2 down`)
	expectHalf("--slurm", "1")
	expectHalf("--hosts", "n[1-2]")
}

func TestAnInterruptLeavesNothingRunningOrStopped(t *testing.T) {
	l := newLogin(t)
	job := l.Launch(4, srun("pmix", testjob.Debian().Compile(t, "hangs/mpi/healthy.c"))...)
	// An agent waits for this lock, which keeps it there until the signal has come.
	holder := l.Launch(1, "sh", "-c", `exec 9<"/proc/$0"; flock 9; echo ready 0 $$; read -r line`, strconv.Itoa(job.PIDs[2]))
	for _, where := range []string{"--slurm 1", "--hosts n1,n2"} {
		for _, signal := range []string{"INT", "KILL"} {
			command := l.Launch(1, "sh", "-c", `echo ready 0 $$; exec "$0" why --timeout 1h `+where, l.program)
			testjob.Eventually(t, func() error {
				if l.shell(fmt.Sprintf("find /proc/[0-9]*/fd -lname /proc/%d 2>/dev/null | wc -l", job.PIDs[2])) != "2" {
					return errors.New("no agent waits yet")
				}
				return nil
			})
			l.shell(fmt.Sprintf("kill -%s %d", signal, command.PIDs[0]))
			command.Wait()
			l.awaitQuiet()
		}
	}
	holder.End()
	l.awaitVerdict(hang{verdict: "running"}, "--slurm", "1")
}

func TestACutLinkIsAStallOfTheTransport(t *testing.T) {
	l := newLogin(t)
	l.Launch(2, "srun", "--mpi=pmix", "-N2", "-n2", testjob.Debian().Compile(t, "hangs/mpi/healthy.c"))
	l.awaitVerdict(hang{verdict: "running"}, "--slurm", "1")
	// The nodes still reach the login node, but not each other.
	l.shell(`bridge link set dev to-n1 isolated on; bridge link set dev to-n2 isolated on`)
	l.awaitVerdict(hang{verdict: "stalled", finding: "transport"}, "--hosts", "n[1-2]")
}

func TestTheWatchdogEndsADeadlockAcrossNodes(t *testing.T) {
	watch := func(l *login, command []string) []string {
		return append([]string{l.program, "run", "--hang-after", "1s", "--kill", "--"}, command...)
	}
	for name, command := range map[string]func(l *login, program string) []string{
		"srun by itself": func(l *login, program string) []string {
			return watch(l, srun("pmix", "--export=OMPI_MCA_pml,OMPI_MCA_btl,OMPI_MCA_mpi_yield_when_idle", program))
		},
		"mpirun in an allocation": func(l *login, program string) []string {
			return append([]string{"salloc", "-Q", "-N2", "-n4"}, watch(l, []string{testjob.Debian().Tool(t, "mpirun"), "-n", "4", program})...)
		},
		"mpirun over ssh": func(l *login, program string) []string { return watch(l, overSSH(t, program)) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLogin(t)
			job := l.Launch(4, command(l, testjob.Debian().Compile(t, ringSource))...)
			same(t, "status", 3, job.Wait())
			contains(t, job.Output(), "DEADLOCK  4 ranks on 2 nodes")
			testjob.Eventually(t, func() error {
				return differ("", l.shell(`for pid in `+strings.Trim(fmt.Sprint(job.PIDs), "[]")+`; do readlink /proc/$pid/exe || true; done`))
			})
		})
	}
}

func TestLoginsAreBoundedAndNamesAreNeverSyntax(t *testing.T) {
	dir := t.TempDir()
	// This ssh counts those that run beside it, and reaches no host.
	must(t, os.WriteFile(dir+"/ssh", []byte("#!/bin/sh\ncd "+dir+"; mkdir in.$$; ls -d in.* | wc -l >>counts; sleep 0.05; rmdir in.$$; echo refused >&2; exit 255\n"), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	r := rankscope(t, "why", "--hosts", "n[01-30]", "--fanout", "3")
	contains(t, r.stderr, "n01, n02, n03, n04, n05, n06 and 24 more could not be read: ssh: refused", "no node answered")
	for _, args := range [][]string{{"--hosts", "-oProxyCommand=x"}, {"--hosts", "n1;x"}, {"--hosts", ""}, {"--slurm", "1;x"}, {"--slurm", "--help"}, {"--slurm", ""}, {"--slurm", "1", "42"}} {
		same(t, fmt.Sprint("status of ", args), 2, rankscope(t, append([]string{"why"}, args...)...).status)
	}
	text, err := os.ReadFile(dir + "/counts")
	must(t, err)
	if counts := strings.Fields(string(text)); len(counts) != 30 || slices.ContainsFunc(counts, func(n string) bool { return len(n) > 1 || n > "3" }) {
		t.Errorf("the logins saw %v at once", counts)
	}
}

// mockSSH reaches this machine under any name but those that start with "dead", which hang.
func mockSSH(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/ssh", []byte("#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done\ncase $2 in dead*) touch "+dir+"/asked; exec cat;; esac\nexec sh -c \"$3\"\n"), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("ASKED", dir+"/asked")
}

func TestNodesThatHangLeaveTimeForTheRest(t *testing.T) {
	mockSSH(t)
	r := rankscope(t, "jobs", "--hosts", "dead1,dead2,alive", "--fanout", "1", "--timeout", "6s")
	same(t, "the result", "0 rankscope: warning: dead1, dead2 could not be read: no whole answer came in time\n", fmt.Sprint(r.status, " ", r.stderr))
}

func TestTheWatchdogLeavesALongLookWhenItsCommandEnds(t *testing.T) {
	mockSSH(t)
	launcher := filepath.Join(t.TempDir(), "mpirun")
	must(t, os.WriteFile(launcher, []byte("#!/bin/sh\nuntil [ -e \"$ASKED\" ]; do sleep 0.05; done\nexit 7\n"), 0o700))
	job := testjob.Start(t, nil, binary(t, "cmd/rankscope"), "run", "--hang-after", "0.2s", "--timeout", "1h", "--hosts", "dead1", "--", launcher)
	same(t, "status and output", "7", fmt.Sprint(job.Wait(), job.Output()))
}
