package test

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const exchangeSource = "network/exchange.c"

// tcpSetup is a build, with the variables that make its ranks talk by TCP even within a node.
type tcpSetup struct {
	name  string
	build testjob.MPI
	env   []string
}

func overTCP(build testjob.MPI, env ...string) tcpSetup {
	always := []string{"UCX_TLS=tcp,self", "MPIR_CVAR_NOLOCAL=1", "OMPI_MCA_btl=self,tcp"}
	return tcpSetup{name: build.Name, build: build, env: append(always, env...)}
}

func (s tcpSetup) with(name string, env ...string) tcpSetup {
	return tcpSetup{name: s.name + "-" + name, build: s.build, env: slices.Concat(s.env, env)}
}

// privateJob has two ranks in a network of their own, which the test may spoil.
type privateJob struct {
	*testjob.Job
	t *testing.T
	// device carries what rank 0 sends.
	device string
}

func (s tcpSetup) onOneNode(t *testing.T, source string, args ...string) privateJob {
	return s.start(t, "lo", nil, source, args)
}

// onTwoNodes puts rank 1 into a second namespace, behind a veth pair. It is for Open MPI, whose name for the job joins
// the two halves.
func (s tcpSetup) onTwoNodes(t *testing.T, source string, args ...string) privateJob {
	agent := testjob.Source("network/far-ssh")
	flags := []string{"--host", "localhost,far", "--mca", "plm_rsh_agent", agent}
	return s.start(t, "v0", flags, source, args)
}

func (s tcpSetup) start(t *testing.T, device string, launcherFlags []string, source string, args []string) privateJob {
	testjob.Need(t, "unshare", "nsenter", "ip", "tc", "ss")
	if exec.Command("unshare", "-rn", "true").Run() != nil {
		testjob.Skip(t, "this system does not allow user namespaces")
	}
	program := slices.Concat(launcherFlags, []string{s.build.Compile(t, source)}, args)
	command, env := s.build.Command(t, testjob.Launch{Ranks: 2, Command: program, Env: s.env})
	job := testjob.Start(t, env, append([]string{testjob.Source("network/private-nodes")}, command...)...)
	job.AwaitReady(2)
	return privateJob{Job: job, t: t, device: device}
}

// inside runs a script in the network of rank 0.
func (j privateJob) inside(script string) string {
	return shell(j.t, j.Dir, `nsenter --target "$1" --user --net --preserve-credentials sh -ec "$2"`,
		strconv.Itoa(j.Launcher), script)
}

// These are queueing disciplines. The last passes a packet every few seconds, once its bucket is empty.
const (
	cutLink  = "blackhole"
	slowLink = "tbf rate 160bit burst 200 limit 100000"
)

// goOverCutLink cuts the link, lets the ranks begin, and waits until the link holds them up.
func (j privateJob) goOverCutLink() {
	j.inside(fmt.Sprintf("tc qdisc add dev %s root %s; touch go", j.device, cutLink))
	testjob.Eventually(j.t, func() error {
		statistics := j.inside("tc -s qdisc show dev " + j.device)
		if strings.Contains(statistics, "dropped 0,") && strings.Contains(statistics, "backlog 0b") {
			return fmt.Errorf("the link holds nothing up: %s", statistics)
		}
		return nil
	})
	j.AwaitRest()
}

// expectStallOnLink asks through a saved snapshot, which has to hold all the evidence.
func (j privateJob) expectStallOnLink() string {
	saved := capture(j.t, j.Target())
	document, _ := ask[cases.Why](j.t, "why", saved)
	text := rankscope(j.t, "why", saved).stdout
	if document.Verdict != "stalled" || document.Findings[0].Kind != "transport" {
		j.t.Fatalf("want a stall on the transport, got:\n%s", text)
	}
	finding := document.Findings[0].Summary
	contains(j.t, finding, "TCP")
	return finding
}

// expectExchangeOnceMended does not wait for the job's end: over UCX's TCP, MPICH 4.0 now and then hangs in
// MPI_Finalize by itself.
func (j privateJob) expectExchangeOnceMended() {
	j.inside("tc qdisc del dev " + j.device + " root")
	j.AwaitOutput("rank 0 has exchanged")
	j.AwaitOutput("rank 1 has exchanged")
}

func TestACutLinkIsNoDeadlock(t *testing.T) {
	always := []tcpSetup{overTCP(testjob.MPICH("debian-mpich")), overTCP(testjob.Debian().OverUCX())}
	setups := testjob.Tiered(always,
		overTCP(testjob.Debian()),
		overTCP(testjob.OpenMPI5()),
		overTCP(testjob.OpenMPI5().OverUCX()),
		overTCP(testjob.MPICH("mpich-4.0.3")),
		overTCP(testjob.MPICH("mpich-5.0")),
		overTCP(testjob.MPICH("mvapich")),
		overTCP(testjob.MPICH("mpich-4.3")).with("ofi", "MPIR_CVAR_CH4_NETMOD=ofi"),
	)
	for _, setup := range setups {
		for _, mode := range testjob.Tiered([]string{"small"}, "large", "last", "alltoall", "bcast") {
			t.Run(setup.name+"/"+mode, func(t *testing.T) {
				job := setup.onOneNode(t, exchangeSource, mode)
				job.goOverCutLink()
				contains(t, job.expectStallOnLink(), "rank 1")
				job.expectExchangeOnceMended()
			})
		}
	}
}

func TestALinkThatIsCutBeforeTheFirstConnectionIsNoDeadlock(t *testing.T) {
	job := overTCP(testjob.MPICH("mpich-4.0.3")).onOneNode(t, exchangeSource, "small", "cold")
	job.goOverCutLink()
	contains(t, job.expectStallOnLink(), "a TCP connection from rank 0 to rank 1 is still being made")
}

func TestASlowLinkBetweenNodesIsNoDeadlock(t *testing.T) {
	job := overTCP(testjob.Debian().OverUCX()).onTwoNodes(t, exchangeSource, "bcast")
	// A datagram to the far node empties the bucket.
	job.inside("tc qdisc add dev v0 root " + slowLink + `; bash -c "printf %150s >/dev/udp/10.77.0.2/9"; touch go`)
	job.AwaitRest()
	contains(t, job.expectStallOnLink(), "from rank 0 to rank 1")
	job.expectExchangeOnceMended()
}

func TestTheSocketsOfSeveralNodesAreJoined(t *testing.T) {
	l := newLogin(t)
	program := testjob.MPICH("debian-mpich").Compile(t, exchangeSource)
	job := l.hang(2, "srun", "--mpi=pmi2", "-N2", "-n2", "env", "UCX_TLS=tcp,self", program, "small")
	// The nodes still reach the login node, but not each other.
	l.shell(`bridge link set dev to-n1 isolated on; bridge link set dev to-n2 isolated on`)
	writeFile(t, job.Dir, "go", "")
	job.AwaitRest()
	document, _ := l.expectVerdict(answer{Verdict: "stalled", Finding: "transport"}, "--hosts", "n[1-2]")
	contains(t, document.Findings[0].Summary, "in TCP from rank 0 to rank 1")
}

func TestACollectiveWithItsOwnTransportStallsOnACutLink(t *testing.T) {
	ucc := []string{"OMPI_MCA_coll_ucc_enable=1", "OMPI_MCA_coll_ucc_priority=100", "UCX_RNDV_THRESH=inf"}
	job := overTCP(testjob.OpenMPI5(), ucc...).onTwoNodes(t, exchangeSource, "alltoall")
	job.goOverCutLink()
	contains(t, job.expectStallOnLink(), "from rank 0 to rank 1")
}

func TestTheLastMessageOfARankThatHasExitedIsStillOnItsWay(t *testing.T) {
	job := overTCP(testjob.Debian(), "OMPI_MCA_async_mpi_finalize=1").onOneNode(t, exchangeSource, "last")
	// The ranks talk by this address, and reach their launcher by loopback.
	job.inside("ip addr del 10.77.0.1/24 dev v0; touch go")
	job.AwaitDeath(job.PIDs[0])
	job.AwaitRest()
	contains(t, job.expectStallOnLink(), "from a socket that has been closed", "to rank 1")
	job.inside("ip addr add 10.77.0.1/24 dev v0")
	same(t, "the job's status", 0, job.Wait())
}

func TestACutLinkOfTheLauncherHoldsUpMPIInitAndMPIFinalize(t *testing.T) {
	setup := overTCP(testjob.Debian())
	starts := map[string]func(*testing.T, string, ...string) privateJob{
		"init":     setup.onTwoNodes,
		"finalize": setup.onOneNode,
	}
	for mode, start := range starts {
		t.Run(mode, func(t *testing.T) {
			job := start(t, exchangeSource, mode, "cold")
			job.goOverCutLink()
			// The kernel's first retransmission shows that the link fails.
			testjob.Eventually(t, func() error {
				if sockets := job.inside("ss -ti"); !strings.Contains(sockets, "backoff:") {
					return fmt.Errorf("nothing was sent again: %s", sockets)
				}
				return nil
			})
			contains(t, job.expectStallOnLink(), "at the launcher of rank")
		})
	}
}

func TestCoresOfAJobOverTheNetworkProveNoDeadlock(t *testing.T) {
	job := overTCP(testjob.MPICH("debian-mpich")).onOneNode(t, exchangeSource, "small")
	job.goOverCutLink()
	cores := job.KernelCores()
	expectVerdict(t, answer{Verdict: "stalled", Culprits: []int{0, 1}, Finding: "cycle"}, cores)
	contains(t, rankscope(t, "why", cores).stdout, "A deadlock, unless a message is held up in the network")
}

func TestIdleSocketsCostADeadlockNothing(t *testing.T) {
	t.Run("a cut link that carries nothing", func(t *testing.T) {
		job := overTCP(testjob.Debian().OverUCX()).onTwoNodes(t, exchangeSource, "cycle")
		job.inside("touch go")
		job.AwaitRest()
		job.inside("tc qdisc add dev v0 root " + cutLink)
		expectVerdictAtRest(t, deadlock(0, 1), job.Job)
	})
	t.Run("bytes that the program never reads", func(t *testing.T) {
		job := overTCP(testjob.MPICH("debian-mpich")).onOneNode(t, "network/own_sockets.c")
		expectVerdictAtRest(t, deadlock(0, 1), job.Job)
	})
}
