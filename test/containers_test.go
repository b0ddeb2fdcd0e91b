package test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const containedSource = "containers/ranks.c"

// sandbox is the root folder of a container. It takes /usr and /etc from the host, and only it has its /mnt.
type sandbox string

// newSandbox has a program as /mnt/app, whose debug information is in a file beside it.
func newSandbox(t *testing.T, program string) sandbox {
	testjob.Need(t, "objcopy")
	const fill = `
		mkdir -p usr etc tmp proc sys dev var/tmp mnt
		for folder in bin sbin lib lib64; do ln -s usr/$folder $folder; done
		objcopy --only-keep-debug "$1" mnt/app.debug
		objcopy -S --add-gnu-debuglink=mnt/app.debug "$1" mnt/app
		chmod -R a+rX .`
	root := openFolder(t, "rs")
	shell(t, root, fill, program)
	return sandbox(root)
}

// enclosure gives the start of a command line that runs the rest in a sandbox.
// Each bind is SOURCE:DESTINATION, or a path of the host that keeps its place.
type enclosure func(root sandbox, binds ...string) []string

// unshared leaves two parents above the program, as runtimes do. The program is pid 2 in every container.
func unshared(t *testing.T, flags ...string) enclosure {
	testjob.Need(t, "unshare")
	if os.Getuid() != 0 {
		flags = append(flags, "--map-root-user")
	}
	const enter = `
		for bind in $0; do mount --bind "${bind%:*}" "${bind#*:}"; done
		exec unshare --pid --fork --mount-proc sh -c '"$@"; exit' init "$@"`
	return func(root sandbox, binds ...string) []string {
		mounts := strings.Join(append(binds, string(root)+"/mnt:/mnt"), " ")
		return slices.Concat([]string{"unshare", "--mount"}, flags, []string{"sh", "-ec", enter, mounts})
	}
}

// apptainer always has a user namespace, as it must where it is installed without setuid.
func apptainer(t *testing.T, prefix string, flags ...string) enclosure {
	testjob.OnlyExhaustive(t)
	program := filepath.Join(prefix, "bin", "apptainer")
	testjob.Need(t, program)
	return func(root sandbox, binds ...string) []string {
		mounts := strings.Join(append([]string{"/usr", "/etc"}, binds...), ",")
		return slices.Concat([]string{program, "exec", "--userns", "--bind", mounts}, flags, []string{string(root)})
	}
}

func installedApptainer(t *testing.T, flags ...string) enclosure {
	return apptainer(t, testjob.Installed("apptainer"), flags...)
}

// inEachPIDNamespace runs a test with each runtime.
func inEachPIDNamespace(t *testing.T, test func(*testing.T, enclosure)) {
	t.Run("unshare", func(t *testing.T) { test(t, unshared(t)) })
	t.Run("apptainer", func(t *testing.T) { test(t, installedApptainer(t, "--pid")) })
}

// acrossContainers lets MPI start where its ranks have the same pids, and cannot open each other's descriptors.
func acrossContainers() []string {
	return []string{
		"OMPI_MCA_btl=self,tcp",
		"OMPI_MCA_btl_tcp_if_include=lo",
		"PMIX_MCA_psec=none",
		"UCX_TLS=self,tcp",
		"UCX_NET_DEVICES=lo",
	}
}

func startInContainers(t *testing.T, build testjob.MPI, ranks int, command ...[]string) *testjob.Job {
	job := build.Start(t, testjob.Launch{Ranks: ranks, Command: slices.Concat(command...), Env: acrossContainers()})
	job.AwaitRest()
	return job
}

func app(arguments ...string) []string { return append([]string{"/mnt/app"}, arguments...) }

// expectRingOfApps checks that the processes which were read are the programs, and not what lies above them.
func expectRingOfApps(t *testing.T, r result) {
	t.Helper()
	same(t, "warnings", "", r.stderr)
	for _, p := range checkVerdict(t, ringOf(2), r).Processes {
		same(t, "the line", testjob.LineOf(t, containedSource, "first build"), p.Site.Line)
		same(t, "the command", "app\n", readFile(t, "/proc/"+strconv.Itoa(p.PID)+"/comm"))
	}
}

func whyAsJSON(t *testing.T, args ...string) result {
	return rankscope(t, append([]string{"why", "--format", "json"}, args...)...)
}

func buildsForContainers() []testjob.MPI {
	return []testjob.MPI{testjob.Debian(), testjob.OpenMPI5(), testjob.MPICH("debian-mpich")}
}

// bindsFor has what a build needs beside /usr.
func bindsFor(build testjob.MPI) []string {
	if strings.HasPrefix(build.Prefix, testjob.Installed("")) {
		return []string{build.Prefix}
	}
	return nil
}

func TestRanksThatApptainerStartsAreOneJob(t *testing.T) {
	testjob.OnlyExhaustive(t)
	ways := map[string][]string{
		"plain":   nil,
		"pid":     {"--pid"},
		"contain": {"--contain", "--bind", os.TempDir()},
	}
	testjob.Each(t, buildsForContainers(), func(t *testing.T, build testjob.MPI) {
		root := newSandbox(t, build.Compile(t, containedSource, "-fopenmp"))
		for name, flags := range ways {
			if build.MPICH && name == "contain" {
				// Its ranks do not start without one /dev/shm.
				continue
			}
			t.Run(name, func(t *testing.T) {
				enter := installedApptainer(t, flags...)
				job := startInContainers(t, build, 2, enter(root, bindsFor(build)...), app("ring"))
				expectRingOfApps(t, whyAsJSON(t, job.Target()))
				expectRingOfApps(t, whyAsJSON(t))
				rank := pidsRead(t, job.Target())[1]
				expectRingOfApps(t, whyAsJSON(t, strconv.Itoa(rank)))
				expectRingOfApps(t, whyAsJSON(t, strconv.Itoa(parentOf(t, rank))))
			})
		}
	})
}

func TestRanksBehindCleanenvAreOneJobIfTheyGetTheirVariables(t *testing.T) {
	enter := installedApptainer(t, "--cleanenv")
	build := testjob.MPICH("debian-mpich")
	root := newSandbox(t, build.Compile(t, containedSource, "-fopenmp"))
	const passOn = `export $(env | grep -E '^(PMI|MPI|UCX)_' | sed s/^/APPTAINERENV_/); exec "$@"`
	job := startInContainers(t, build, 2, []string{"sh", "-c", passOn, "sh"}, enter(root), app("ring"))
	expectRingOfApps(t, whyAsJSON(t, job.Target()))
}

func TestJobsThatAreWhollyInsideContainersAreKeptApart(t *testing.T) {
	builds := buildsForContainers()
	inEachPIDNamespace(t, func(t *testing.T, enter enclosure) {
		testjob.Each(t, testjob.Tiered(builds[:1:1], builds[1:]...), func(t *testing.T, build testjob.MPI) {
			root := newSandbox(t, build.Compile(t, containedSource, "-fopenmp"))
			start := func() *testjob.Job {
				command, env := build.Command(t, testjob.Launch{Ranks: 2, Command: app("ring")})
				job := testjob.Start(t, env, append(enter(root, bindsFor(build)...), command...)...)
				job.AwaitReady(2)
				job.AwaitRest()
				return job
			}
			first := start()
			expectRingOfApps(t, whyAsJSON(t))
			second := start()
			expectRingOfApps(t, whyAsJSON(t, first.Target()))
			expectRingOfApps(t, whyAsJSON(t, second.Target()))
			fails(t, rankscope(t, "why"), statusFailed, "2 jobs are running")
		})
	})
}

func TestAnOrdinaryUserReadsRanksInUserNamespaces(t *testing.T) {
	build := testjob.MPICH("debian-mpich")
	verify := func(t *testing.T, enter enclosure) {
		u := ordinaryUser(t)
		root := newSandbox(t, build.Compile(t, containedSource, "-fopenmp"))
		job := u.start(build, slices.Concat([]string{"env"}, acrossContainers(), enter(root), app("ring"))...)
		expectRingOfApps(t, u.why(job))
		expectRingOfApps(t, u.rankscope("why", "--format", "json"))
		expectRingOfApps(t, whyAsJSON(t, job.Target()))
	}
	t.Run("unshare", func(t *testing.T) { verify(t, unshared(t, "--map-root-user")) })
	t.Run("apptainer", func(t *testing.T) {
		testjob.OnlyExhaustive(t)
		// The installation may lie in a folder that the user cannot enter.
		prefix := openFolder(t, "rs")
		const install = `cd "$1"
			cp -a --parents bin/apptainer libexec/apptainer etc/apptainer var lib/libseccomp* "$2"`
		shell(t, ".", install, testjob.Installed("apptainer"), prefix)
		verify(t, apptainer(t, prefix, "--pid"))
	})
}

func TestEachContainerHasItsOwnFilesAtOnePath(t *testing.T) {
	build := testjob.MPICH("debian-mpich")
	libgomp, err := filepath.EvalSymlinks("/usr/lib/x86_64-linux-gnu/libgomp.so.1")
	must(t, err)
	inEachPIDNamespace(t, func(t *testing.T, enter enclosure) {
		// The layouts of these two releases differ from each other, and from that of the host's.
		rank := func(version string, flags ...string) []string {
			root := newSandbox(t, build.Compile(t, containedSource, append(flags, "-fopenmp")...))
			return append(enter(root, testjob.Libgomp(version).Library+":"+libgomp), app("ring")...)
		}
		command, env := build.Command(t, testjob.Launch{
			Ranks:   1,
			Command: slices.Concat(rank("9"), []string{":", "-n", "1"}, rank("16", "-DOTHER_BUILD")),
			Env:     acrossContainers(),
		})
		job := testjob.Start(t, env, command...)
		job.AwaitReady(2)
		why := expectVerdictAtRest(t, ringOf(2), job)
		threads, r := ask[threadsDocument](t, "threads", job.Target())
		same(t, "warnings", "", r.stderr)
		for i, mark := range []string{"first build", "other build"} {
			same(t, "the line", testjob.LineOf(t, containedSource, mark), why.Processes[i].Site.Line)
			same(t, "the state of OpenMP", "complete", threads.Processes[i].State)
			same(t, "its threads", 2, len(threads.Processes[i].Threads))
		}
	})
}

func TestTheOwnerOfASharedMutexIsFoundAmongRanksWithOnePID(t *testing.T) {
	build := testjob.MPICH("debian-mpich")
	inEachPIDNamespace(t, func(t *testing.T, enter enclosure) {
		root := newSandbox(t, build.Compile(t, containedSource, "-fopenmp"))
		job := startInContainers(t, build, 3, enter(root), app("shared_mutex"))
		expectVerdict(t, answer{Verdict: "stalled", Culprits: []int{2}}, job.Target())
		expectPatterns(t, rankscope(t, "why", job.Target()).stdout, `rank 2( \(inferred\))? releases mutex`)
	})
}

func TestLocksAmongThreadsAreJudgedAlikeInAPIDNamespace(t *testing.T) {
	cycle := answer{Verdict: "deadlock", Finding: "lock-cycle"}
	inEachPIDNamespace(t, func(t *testing.T, enter enclosure) {
		verify := func(name string, root sandbox, want answer, command ...string) {
			t.Run(name, func(t *testing.T) {
				job := testjob.RunAlone(t, nil, append(enter(root, testjob.Source("python")), command...)...)
				expectVerdictAtRest(t, want, job)
			})
		}
		var root sandbox
		for _, build := range testjob.Tiered([]testjob.OpenMP{testjob.GCC()}, testjob.Clang()) {
			root = newSandbox(t, build.Compile(t, ompWaitsSource))
			for _, mode := range testjob.Tiered([]string{"join_holding"}, "mutex_order", "critical_order") {
				verify(build.Name+"/"+mode, root, answer{Verdict: "deadlock"}, app(mode)...)
				verify(build.Name+"/"+mode+"/twin", root, answer{Verdict: "stalled"}, app(mode, "twin")...)
			}
		}
		threaded := newSandbox(t, testjob.Compile(t, "stacks/mutexes.cpp"))
		verify("pthreads", threaded, answer{Verdict: "deadlock"}, app()...)
		verify("python", root, cycle, "/usr/bin/python3", testjob.Source("python/locks.py"), "rlock_order")
	})
}
