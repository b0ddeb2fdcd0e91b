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

const (
	worldsSource    = "field/worlds.c"
	connectedSource = "field/connected.c"
)

// worldRank is a process as the JSON names it.
type worldRank struct{ World, Rank int }

type worldsDocument struct {
	Verdict       string
	Size          int
	Worlds        []struct{ Spawned bool }
	Culprits      []int
	CulpritPlaces []worldRank `json:"culprit_places"`
	Processes     []struct {
		worldRank
		PID int
	}
}

type worldJobs struct {
	Jobs []struct{ Processes []struct{ PID int } }
}

// betweenWorlds lets Open MPI reach another world, and start more processes than the node has processors.
func betweenWorlds() []string {
	return []string{
		"OMPI_MCA_btl=self,tcp",
		"OMPI_MCA_btl_tcp_if_include=lo",
		"OMPI_MCA_rmaps_base_oversubscribe=1",
		"PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
		"PRTE_ALLOW_RUN_AS_ROOT=1",
		"PRTE_ALLOW_RUN_AS_ROOT_CONFIRM=1",
	}
}

// worldsCommand starts one rank of a program.
func worldsCommand(t *testing.T, build testjob.MPI, source string, args ...string) (command, env []string) {
	program := build.Compile(t, source, "-I"+testjob.Source("hangs"))
	return build.Command(t, testjob.Launch{Ranks: 1, Command: append([]string{program}, args...), Env: betweenWorlds()})
}

// startTwins starts a parent with two spawned worlds, of which the second is in a cycle with it.
func startTwins(t *testing.T, command, env []string) *testjob.Job {
	job := testjob.Start(t, env, command...)
	job.AwaitReady(3)
	job.AwaitRest()
	return job
}

func expectTwins(t *testing.T, job *testjob.Job, args ...string) {
	t.Helper()
	document, _ := ask[worldsDocument](t, append([]string{"why"}, args...)...)
	same(t, "the verdict", "deadlock", document.Verdict)
	same(t, "the culprits", []worldRank{{World: 0}, {World: 2}}, document.CulpritPlaces)
	same(t, "the culprits of the first world", []int{0}, document.Culprits)
	same(t, "the size of the first world", 1, document.Size)
	same(t, "the worlds", []struct{ Spawned bool }{{false}, {true}, {true}}, document.Worlds)
	for world, process := range document.Processes {
		same(t, "the place", worldRank{World: world}, process.worldRank)
		same(t, "the pid", job.PIDs[world], process.PID)
	}
}

// pidsListedWith gives the processes of the job that `jobs` lists a process in.
func pidsListedWith(t *testing.T, pid int) []int {
	listing, _ := ask[worldJobs](t, "jobs")
	for _, job := range listing.Jobs {
		var pids []int
		for _, process := range job.Processes {
			pids = append(pids, process.PID)
		}
		if slices.Contains(pids, pid) {
			return slices.Sorted(slices.Values(pids))
		}
	}
	return nil
}

func TestSpawnedWorldsAreOneJobWhicheverWayTheyAreRead(t *testing.T) {
	builds := testjob.Tiered([]testjob.MPI{testjob.OpenMPI5()},
		testjob.MPICH("mpich-5.0"), testjob.Debian(), testjob.MPICH("mpich-4.0.3"))
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		command, env := worldsCommand(t, build, worldsSource, "twins")
		job := startTwins(t, command, env)
		expectTwins(t, job, job.Target())
		expectTwins(t, job, strconv.Itoa(job.PIDs[1]))
		same(t, "the processes listed", slices.Sorted(slices.Values(job.PIDs)), pidsListedWith(t, job.PIDs[2]))
		contains(t, rankscope(t, "queues", job.Target()).stdout, "0 of world 2")

		file := filepath.Join(t.TempDir(), "snapshot")
		same(t, "the status of capture", 0, rankscope(t, "capture", job.Target(), "-o", file).status)
		expectTwins(t, job, file)
		expectTwins(t, job, job.KernelCores())
	})
}

func TestASingletonIsOneJobWithWhatItSpawns(t *testing.T) {
	testjob.OnlyExhaustive(t)
	testjob.Each(t, []testjob.MPI{testjob.Debian(), testjob.MPICH("mpich-5.0")}, func(t *testing.T, build testjob.MPI) {
		command, env := worldsCommand(t, build, worldsSource, "twins")
		env = append(env, "PATH="+filepath.Join(build.Prefix, "bin")+":"+os.Getenv("PATH"))
		job := startTwins(t, command[len(command)-2:], env)
		expectTwins(t, job, job.Target())
		expectTwins(t, job, strconv.Itoa(job.PIDs[2]))
	})
}

func TestTheWatchdogEndsADeadlockBetweenWorlds(t *testing.T) {
	testjob.OnlyExhaustive(t)
	command, env := worldsCommand(t, testjob.OpenMPI5(), worldsSource, "twins")
	watchdog := []string{binary(t), "run", "--hang-after", "1s", "--kill", "--"}
	job := testjob.Start(t, env, append(watchdog, command...)...)
	job.Wait()
	same(t, "the number of reports", 1, strings.Count(job.Output(), "DEADLOCK  3 ranks in 3 worlds"))
}

// startPair launches a server and a client of connectedSource apart.
func startPair(t *testing.T, build testjob.MPI, shape string) *testjob.Job {
	command, env := worldsCommand(t, build, connectedSource, shape)
	script := `"$@" server & "$@" client & wait`
	switch {
	case build.MPICH:
		// A port's name has no room for an address of UCX.
		env = append(env, "MPIR_CVAR_CH4_NETMOD=ofi")
	case build.Major == 4:
		testjob.Need(t, "ompi-server")
		script = `ompi-server --no-daemonize -r uri & until [ -s uri ]; do sleep 0.05; done
			export OMPI_MCA_pmix_server_uri=file:uri; ` + script
	default:
		prun := []string{build.Tool(t, "prun"), "--dvm-uri", "file:uri", "-n", "1"}
		command = append(prun, command[len(command)-2:]...)
		script = build.Tool(t, "prte") + ` --report-uri uri >dvm &
			until grep -qs ready dvm; do sleep 0.05; done; ` + script
	}
	job := testjob.Start(t, env, append([]string{"sh", "-c", script, "sh"}, command...)...)
	job.AwaitReady(2)
	job.AwaitRest()
	return job
}

func TestJobsThatHaveConnectedAreReadTogether(t *testing.T) {
	verdicts := map[string]string{"cycle": "deadlock", "slow": "stalled"}
	builds := testjob.Tiered([]testjob.MPI{testjob.MPICH("mpich-5.0")},
		testjob.MPICH("mpich-4.0.3"), testjob.Debian(), testjob.OpenMPI5())
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		for _, shape := range testjob.Tiered([]string{"cycle"}, "slow") {
			t.Run(shape, func(t *testing.T) {
				job := startPair(t, build, shape)
				for _, pid := range []int{job.Launcher, job.PIDs[1]} {
					document, _ := ask[worldsDocument](t, "why", strconv.Itoa(pid))
					same(t, "the verdict", verdicts[shape], document.Verdict)
					same(t, "the number of worlds", 2, len(document.Worlds))
				}
				same(t, "the processes listed", slices.Sorted(slices.Values(job.PIDs)), pidsListedWith(t, job.PIDs[0]))
				alone, _ := ask[worldsDocument](t, "why", "--only", strconv.Itoa(job.PIDs[0]))
				same(t, "the verdict on one side", "stalled", alone.Verdict)
			})
		}
	})
}

func TestJobsThatSpawnStayApartFromEachOther(t *testing.T) {
	testjob.OnlyExhaustive(t)
	builds := []testjob.MPI{testjob.OpenMPI5(), testjob.MPICH("mpich-5.0")}
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		var jobs []*testjob.Job
		for range 2 {
			command, env := worldsCommand(t, build, worldsSource, "twins")
			jobs = append(jobs, startTwins(t, command, env))
		}
		for _, job := range jobs {
			expectTwins(t, job, strconv.Itoa(job.PIDs[1]))
		}
		contains(t, rankscope(t, "why", jobs[0].Target(), jobs[1].Target()).stderr, "not of one job")
	})
}

// spawnOnOtherNode gives a command whose two parents run on n1, and spawn their two children on n2.
func spawnOnOtherNode(t *testing.T, build testjob.MPI) []string {
	launch := []string{build.Tool(t, "mpiexec"), "-hosts", "n1:2,n2:2"}
	spawnHost := "SPAWN_HOST=n2"
	if !build.MPICH {
		launch = []string{build.Tool(t, "mpirun"), "--host", "n1:2,n2:2"}
		spawnHost += ":2"
	}
	program := build.Compile(t, worldsSource, "-I"+testjob.Source("hangs"))
	return append(launch, "-n", "2", "env", spawnHost, program, "receive")
}

func TestWorldsOnDifferentNodesAreReadTogether(t *testing.T) {
	testjob.OnlyExhaustive(t)
	const headline = "DEADLOCK  4 ranks in 2 worlds on 2 nodes"
	cluster := testjob.StartCluster(t)
	onLoginNode := func(args ...string) string {
		output, _ := cluster.Exec(append([]string{binary(t)}, args...)...).CombinedOutput()
		return string(output)
	}
	testjob.Each(t, []testjob.MPI{testjob.Debian(), testjob.MPICH("mpich-5.0")}, func(t *testing.T, build testjob.MPI) {
		job := cluster.Launch(4, spawnOnOtherNode(t, build)...)
		defer job.End()
		cluster.AwaitRest()
		contains(t, onLoginNode("why", "--hosts", "n1,n2"), headline)
		contains(t, onLoginNode("why", "--hosts", "n1"), "STALLED  2 ranks on 1 node")
		contains(t, onLoginNode("jobs", "--hosts", "n1,n2"), "[0-1] of world 0, [0-1] of world 1")
	})
	t.Run("an allocation", func(t *testing.T) {
		allocate := []string{"salloc", "-N2", "--overcommit"}
		job := cluster.Launch(4, append(allocate, spawnOnOtherNode(t, testjob.MPICH("mpich-5.0"))...)...)
		cluster.AwaitRest()
		job.AwaitRest()
		contains(t, onLoginNode("why", "--slurm", "1"), headline)
		must(t, cluster.Exec("scancel", "1").Run())
	})
	t.Run("run in an allocation", func(t *testing.T) {
		watchdog := []string{"salloc", "-N2", "--overcommit", binary(t), "run", "--hang-after", "1s", "--"}
		job := cluster.Launch(4, append(watchdog, spawnOnOtherNode(t, testjob.MPICH("mpich-5.0"))...)...)
		job.AwaitOutput("DEADLOCK")
		contains(t, job.Output(), headline)
	})
}
