package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// user is an account without privileges: another one if the tests run as root.
type user struct {
	t *testing.T
	// home is a folder that it can use, and prefix what runs a command as it.
	home   string
	prefix []string
}

func ordinaryUser(t *testing.T, programs ...string) user {
	home, err := os.MkdirTemp("", "rs ü")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	u := user{t: t, home: home}
	if os.Getuid() == 0 {
		testjob.Need(t, "setpriv")
		u.prefix = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}
	}
	shell(t, home, `cp "$@" .; chmod -R a+rwx .`, append(programs, binary(t, "cmd/rankscope"))...)
	return u
}

func (u user) rankscope(args ...string) result {
	words := slices.Concat(u.prefix, []string{u.home + "/rankscope"}, args)
	return execute(u.t, exec.Command(words[0], words[1:]...))
}

func (u user) start(build testjob.MPI, ranks int, command ...string) *testjob.Job {
	scratch, err := os.MkdirTemp("", "rs")
	must(u.t, err)
	u.t.Cleanup(func() { _ = os.RemoveAll(scratch) })
	must(u.t, os.Chmod(scratch, 0o777))
	words, env := build.Command(u.t, testjob.Launch{Ranks: ranks, Command: command, Env: []string{"TMPDIR=" + scratch, "HOME=" + scratch, "OMPI_MCA_btl_vader_backing_directory=" + scratch}})
	job := testjob.Start(u.t, env, slices.Concat([]string{"env", "-C", u.home}, u.prefix, words)...)
	job.AwaitReady(ranks)
	return job
}

func (u user) awaitVerdict(want hang, target string) (document whyDocument, r result) {
	testjob.Eventually(u.t, func() error {
		r = u.rankscope("why", target, "--format", "json")
		document = decode[whyDocument](u.t, r)
		if err := want.check(document, r.status); err != nil {
			return fmt.Errorf("%w\n%+v\n%s", err, document.Findings, r.stderr)
		}
		return nil
	})
	return document, r
}

func TestAnOrdinaryUserReadsAJobWhoseFilesHaveSinceChanged(t *testing.T) {
	testjob.Each(t, []testjob.MPI{testjob.Debian(), testjob.MPICH("debian-mpich")}, func(t *testing.T, build testjob.MPI) {
		library := "/usr/lib/x86_64-linux-gnu/libmpi.so.40"
		if build.MPICH {
			library = "/usr/lib/x86_64-linux-gnu/libmpich.so.12"
		}
		u := ordinaryUser(t, build.Compile(t, ringSource), library, "/lib/x86_64-linux-gnu/libc.so.6")
		job := u.start(build, 2, "env", "LD_LIBRARY_PATH=.", "LD_PRELOAD=libc.so.6 "+filepath.Base(library), "./recv_ring")
		before, r := u.awaitVerdict(ringOf(2), job.Target())
		same(t, "warnings", "", r.stderr)
		same(t, "the line", testjob.LineOf(t, ringSource, "MPI_Recv"), before.Processes[0].Site.Line)
		queues := u.rankscope("queues", job.Target()).stdout

		shell(t, u.home, `rm recv_ring libc.so.6; cp rankscope next; mv next "$1"`, filepath.Base(library))
		after, r := u.awaitVerdict(ringOf(2), job.Target())
		same(t, "the verdict", before, after)
		same(t, "the queues", queues, u.rankscope("queues", job.Target()).stdout)
		contains(t, r.stderr, filepath.Base(library), "libc.so.6", "had to be read from memory")
	})
}

func TestARefusalNamesItsCauseAndARemedy(t *testing.T) {
	build := testjob.Debian()
	u := ordinaryUser(t, build.Compile(t, mishapsSource), testjob.Compile(t, "live/noptrace.c"))
	foreign := 1
	if os.Getuid() == 0 {
		foreign = testjob.Start(t, nil, "sleep", "3600").Launcher
	}
	fails := func(r result, parts ...string) {
		t.Helper()
		same(t, "status", 1, r.status)
		contains(t, r.stderr, parts...)
	}
	fails(u.rankscope("why", strconv.Itoa(foreign)), "it belongs to user root. Run rankscope as that user")

	job := u.start(build, 2, "./mishaps", "private", "0")
	fails(u.rankscope("why", job.Target()), "it is not dumpable", "sudo")
	job.End()
	job = u.start(build, 2, "./mishaps", "private", "1")
	document, r := u.awaitVerdict(hang{verdict: "unknown"}, job.Target())
	same(t, "missing ranks", []int{1}, document.MissingRanks)
	contains(t, r.stderr, fmt.Sprintf("pid %d: it is not dumpable", job.PIDs[1]))
	job.End()

	// A filter denies ptrace as Yama would, which this kernel may lack, and a mount shows Yama's setting.
	job = build.Run(t, ringSource, 2)
	if os.Getuid() != 0 {
		testjob.Skip(t, "only root can mount over /proc/sys and still see its own job")
	}
	for scope, want := range map[string]string{"1": "start it with `rankscope run`", "2": "only root", "3": "nobody", "0": "a security policy"} {
		fails(execute(t, exec.Command("unshare", "-m", "sh", "-ec", `mount -t tmpfs none /proc/sys/kernel; mkdir /proc/sys/kernel/yama; echo $0 >/proc/sys/kernel/yama/ptrace_scope; exec "$@"`,
			scope, u.home+"/noptrace", u.home+"/rankscope", "why", job.Target())), want)
	}
}

func TestRanksInNamespacesOfTheirOwnAreRead(t *testing.T) {
	testjob.Need(t, "unshare", "objcopy")
	// The program and its debug file are at a path that only the container has, and each rank is pid 1.
	const enter = `mount -t tmpfs none /mnt; objcopy --only-keep-debug "$0" /mnt/app.debug; objcopy -S --add-gnu-debuglink=/mnt/app.debug "$0" /mnt/app; exec /mnt/app "$@"`
	namespaces := "-mpf"
	if os.Getuid() != 0 {
		namespaces += "r"
	}
	container := []string{"unshare", namespaces, "--mount-proc", "sh", "-ec", enter}
	build := testjob.Debian()
	job := build.Start(t, testjob.Launch{Ranks: 2, Command: append(container, build.Compile(t, ringSource)), Env: []string{"OMPI_MCA_btl_vader_single_copy_mechanism=none", "PMIX_MCA_psec=none"}})
	same(t, "the pids that the ranks see", []int{1, 1}, job.PIDs)
	same(t, "the line", testjob.LineOf(t, ringSource, "MPI_Recv"), awaitVerdict(t, ringOf(2), job.Target()).Processes[1].Site.Line)
	job.End()

	job = testjob.Start(t, nil, append(container, testjob.GCC().Compile(t, waitsSource), "mutex_order")...)
	awaitVerdict(t, hang{verdict: "deadlock", finding: "lock-cycle"}, job.Target())
}

func TestStaticProgramsGetWhatTheirSymbolsAllow(t *testing.T) {
	program := testjob.Compile(t, "stacks/mutexes.cpp", "-static")
	job := testjob.RunAlone(t, nil, program)
	awaitVerdict(t, hang{verdict: "deadlock", finding: "self-lock"}, job.Target())
	job.End()
	shell(t, ".", `strip "$1"`, program)
	job = testjob.RunAlone(t, nil, program)
	job.AwaitState(job.PIDs[0], 'S')
	awaitVerdict(t, hang{verdict: "unknown"}, job.Target())
	contains(t, rankscope(t, "why", job.Target()).stderr, "static and stripped")
	job.End()

	job = testjob.RunAlone(t, testjob.Sleeping(), testjob.Compile(t, waitsSource, "-static", "-fopenmp", "-s"), "critical_order")
	contains(t, rankscope(t, "threads", job.Target()).stdout, "linked statically")
	job.End()

	build := testjob.MPICH("debian-mpich")
	program = testjob.Compile(t, ringSource, "-I/usr/include/x86_64-linux-gnu/mpich", "-l:libmpich.a", "-l:libucp.so.0", "-l:libucs.so.0", "-l:libhwloc.so.15", "-lm")
	job = build.Start(t, testjob.Launch{Ranks: 2, Command: []string{program}})
	contains(t, awaitVerdict(t, hang{verdict: "unknown", calls: []string{"Recv", "Recv"}}, job.Target()).Findings[0].Summary, "recv_ring.c:", "no layout is known")
	job.End()
	shell(t, ".", `strip "$1"`, program)
	job = build.Start(t, testjob.Launch{Ranks: 2, Command: []string{program}})
	contains(t, awaitVerdict(t, hang{verdict: "unknown"}, job.Target()).Findings[0].Summary, "linked into a stripped program")
}

func TestLooksDoNoHarmEvenWhenTheyAreKilled(t *testing.T) {
	looks := testjob.Rounds(200, 1000)
	job, random := testjob.Debian().Run(t, "mpi/checked.c", 2), rand.New(rand.NewPCG(1, 2))
	const firstRealTime = syscall.Signal(34)
	var usual time.Duration
	killed := 0
	for done := 0; done < looks || killed < looks/10; done++ {
		look, start := exec.Command(binary(t, "cmd/rankscope"), "queues", job.Target()), time.Now()
		must(t, look.Start())
		job.Signal(firstRealTime, job.PIDs[0])
		// The pause picks a moment; nothing depends on its length.
		toKill := killed < (done+1)/10
		if toKill {
			time.Sleep(time.Duration(random.Float64() * float64(usual)))
			_ = look.Process.Kill()
		}
		switch err := look.Wait(); {
		case err == nil:
			usual = time.Since(start)
		case toKill && look.ProcessState.ExitCode() < 0:
			killed++
		default:
			t.Fatalf("look %d: %v", done, err)
		}
		looks = max(looks, done+1)
	}
	testjob.Eventually(t, func() error {
		status, _ := os.ReadFile(procfs.Path(job.PIDs[0], "status"))
		return differ(true, strings.Contains(string(status), "ShdPnd:\t0000000000000000"))
	})
	must(t, os.WriteFile(filepath.Join(job.Dir, "stop"), nil, 0o600))
	same(t, "status", 0, job.Wait())
	contains(t, job.Output(), fmt.Sprintf("0 wrong, %d signals\n", looks))
	t.Logf("%d looks, of which %d were killed", looks, killed)
}

func TestRanksThatExitWhileTheyAreReadCauseNoFalseVerdict(t *testing.T) {
	build := testjob.Debian()
	program := build.Compile(t, "mpi/steady.c")
	for range 4 {
		job := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{program, "0.3"}})
		for !job.Ended() {
			if r := rankscope(t, "why", job.Target()); r.status == 3 || r.status == 2 || strings.Contains(r.stderr, "rankscope has failed") {
				t.Fatalf("status %d:\n%s%s", r.status, r.stdout, r.stderr)
			}
		}
		same(t, "status", 0, job.Wait())
	}
}
