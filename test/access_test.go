package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// user is an account without privileges: another one if the tests run as root.
type user struct {
	t *testing.T
	// home is a folder that it can use.
	home string
	// prefix runs a command as it.
	prefix []string
}

// ordinaryUser has rankscope and some more programs in its home.
func ordinaryUser(t *testing.T, programs ...string) user {
	u := user{t: t, home: openFolder(t, "rs ü")}
	if os.Getuid() == 0 {
		testjob.Need(t, "setpriv")
		u.prefix = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}
	}
	shell(t, u.home, `cp "$@" .; chmod -R a+rwx .`, append(programs, binary(t))...)
	return u
}

// openFolder is a temporary folder that any user can reach and write.
func openFolder(t *testing.T, name string) string {
	dir, err := os.MkdirTemp("", name)
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o777))
	return dir
}

func (u user) rankscope(args ...string) result {
	return run(u.t, slices.Concat(u.prefix, []string{u.home + "/rankscope"}, args)...)
}

func (u user) why(job *testjob.Job) result {
	return u.rankscope("why", job.Target(), "--format", "json")
}

// start launches two ranks in the user's home, and waits until they are at rest.
func (u user) start(build testjob.MPI, program ...string) *testjob.Job {
	dir := openFolder(u.t, "rs")
	command, env := build.Command(u.t, testjob.Launch{
		Ranks:   2,
		Command: program,
		Env:     []string{"TMPDIR=" + dir, "HOME=" + dir, "OMPI_MCA_btl_vader_backing_directory=" + dir},
	})
	job := testjob.Start(u.t, env, slices.Concat([]string{"env", "-C", u.home}, u.prefix, command)...)
	job.AwaitReady(2)
	job.AwaitRest()
	return job
}

func TestAnOrdinaryUserReadsAJobWhoseFilesHaveSinceChanged(t *testing.T) {
	const libraries = "/usr/lib/x86_64-linux-gnu/"
	builds := []testjob.MPI{testjob.Debian(), testjob.MPICH("debian-mpich")}
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		library := "libmpi.so.40"
		if build.MPICH {
			library = "libmpich.so.12"
		}
		u := ordinaryUser(t, build.Compile(t, ringSource), libraries+library, libraries+"libc.so.6")
		job := u.start(build, "env", "LD_LIBRARY_PATH=.", "LD_PRELOAD=libc.so.6 "+library, "./recv_ring")
		r := u.why(job)
		before := checkVerdict(t, ringOf(2), r)
		same(t, "warnings", "", r.stderr)
		same(t, "the line", testjob.LineOf(t, ringSource, "MPI_Recv"), before.Processes[0].Site.Line)
		queues := u.rankscope("queues", job.Target()).stdout

		shell(t, u.home, `rm recv_ring libc.so.6; cp rankscope next; mv next "$1"`, library)
		r = u.why(job)
		same(t, "the verdict", before, checkVerdict(t, ringOf(2), r))
		contains(t, r.stderr, library, "libc.so.6", "had to be read from memory")
		same(t, "the queues", queues, u.rankscope("queues", job.Target()).stdout)
	})
}

func TestAnotherUsersProcessIsRefusedWithARemedy(t *testing.T) {
	foreign := 1
	if os.Getuid() == 0 {
		foreign = testjob.Start(t, nil, "sleep", "3600").Launcher
	}
	r := ordinaryUser(t).rankscope("why", strconv.Itoa(foreign))
	fails(t, r, statusFailed, "it belongs to user root. Run rankscope as that user")
}

func TestARankThatIsNotDumpableIsRefusedWithARemedy(t *testing.T) {
	build := testjob.Debian()
	u := ordinaryUser(t, build.Compile(t, mishapsSource))
	job := u.start(build, "./mishaps", "private", "0")
	fails(t, u.rankscope("why", job.Target()), statusFailed, "it is not dumpable", "sudo")
	job.End()

	job = u.start(build, "./mishaps", "private", "1")
	r := u.why(job)
	same(t, "missing ranks", []int{1}, checkVerdict(t, unknown(), r).MissingRanks)
	contains(t, r.stderr, fmt.Sprintf("pid %d: it is not dumpable", job.PIDs[1]))
}

// underYama comes before a command. A filter denies ptrace as Yama would, which this kernel may lack, and a mount shows
// Yama's setting.
func underYama(t *testing.T, scope int) []string {
	if os.Getuid() != 0 {
		testjob.Skip(t, "only root can mount over /proc/sys and still see its own job")
	}
	const withScope = `
		mount -t tmpfs none /proc/sys/kernel
		mkdir /proc/sys/kernel/yama
		echo $0 >/proc/sys/kernel/yama/ptrace_scope
		exec "$@"`
	return []string{"unshare", "-m", "sh", "-ec", withScope, strconv.Itoa(scope), testjob.Compile(t, "live/noptrace.c")}
}

func TestYamasRefusalNamesARemedyForEachScope(t *testing.T) {
	job := testjob.Debian().Run(t, ringSource, 2)
	remedies := []string{"a security policy", "start it with `rankscope run`", "only root", "nobody"}
	for scope, remedy := range remedies {
		fails(t, run(t, append(underYama(t, scope), binary(t), "why", job.Target())...), statusFailed, remedy)
	}
}

// inContainer runs a program as pid 1, with it and its debug file at a path that only the container has.
func inContainer(t *testing.T, command ...string) []string {
	testjob.Need(t, "unshare", "objcopy")
	const enter = `
		mount -t tmpfs none /mnt
		objcopy --only-keep-debug "$0" /mnt/app.debug
		objcopy -S --add-gnu-debuglink=/mnt/app.debug "$0" /mnt/app
		exec /mnt/app "$@"`
	namespaces := "-mpf"
	if os.Getuid() != 0 {
		namespaces += "r"
	}
	return append([]string{"unshare", namespaces, "--mount-proc", "sh", "-ec", enter}, command...)
}

func TestRanksInNamespacesOfTheirOwnAreRead(t *testing.T) {
	build := testjob.Debian()
	job := build.Start(t, testjob.Launch{
		Ranks:   2,
		Command: inContainer(t, build.Compile(t, ringSource)),
		Env:     []string{"OMPI_MCA_btl_vader_single_copy_mechanism=none", "PMIX_MCA_psec=none"},
	})
	same(t, "the pids that the ranks see", []int{1, 1}, job.PIDs)
	document := expectVerdictAtRest(t, ringOf(2), job)
	same(t, "the line", testjob.LineOf(t, ringSource, "MPI_Recv"), document.Processes[1].Site.Line)
}

func TestTheOwnerOfAMutexIsFoundInAPIDNamespace(t *testing.T) {
	job := testjob.RunAlone(t, nil, inContainer(t, testjob.GCC().Compile(t, ompWaitsSource), "mutex_order")...)
	expectVerdictAtRest(t, answer{Verdict: "deadlock", Finding: "lock-cycle"}, job)
}

func stripped(t *testing.T, program string) string {
	path := filepath.Join(t.TempDir(), filepath.Base(program))
	shell(t, ".", `strip -o "$1" "$2"`, path, program)
	return path
}

func TestAStaticProgramGetsWhatItsSymbolsAllow(t *testing.T) {
	program := testjob.Compile(t, "stacks/mutexes.cpp", "-static")
	t.Run("with symbols", func(t *testing.T) {
		expectVerdictAtRest(t, answer{Verdict: "deadlock", Finding: "self-lock"}, testjob.RunAlone(t, nil, program))
	})
	t.Run("stripped", func(t *testing.T) {
		job := testjob.RunAlone(t, nil, stripped(t, program))
		expectVerdictAtRest(t, unknown(), job)
		contains(t, rankscope(t, "why", job.Target()).stderr, "static and stripped")
	})
	t.Run("stripped, with OpenMP", func(t *testing.T) {
		threaded := testjob.Compile(t, ompWaitsSource, "-static", "-fopenmp", "-s")
		job := testjob.RunAlone(t, testjob.Sleeping(), threaded, "critical_order")
		contains(t, rankscope(t, "threads", job.Target()).stdout, "linked statically")
	})
}

func withStaticMPICH(t *testing.T, source string) string {
	return testjob.Compile(t, source, "-I/usr/include/x86_64-linux-gnu/mpich",
		"-l:libmpich.a", "-l:libucp.so.0", "-l:libucs.so.0", "-l:libhwloc.so.15", "-lm")
}

func TestAStaticMPIGetsWhatItsSymbolsAllow(t *testing.T) {
	build := testjob.MPICH("debian-mpich")
	program := withStaticMPICH(t, ringSource)
	t.Run("with symbols", func(t *testing.T) {
		job := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{program}})
		document := expectVerdictAtRest(t, ringOf(2), job)
		contains(t, document.Findings[0].Summary, "recv_ring.c:")
		contains(t, rankscope(t, "queues", job.Target()).stdout, "no layout is known")
	})
	t.Run("stripped", func(t *testing.T) {
		job := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{stripped(t, program)}})
		contains(t, expectVerdictAtRest(t, unknown(), job).Findings[0].Summary, "linked into a stripped program")
	})
}
