package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// login runs commands on a cluster's login node. The first Slurm job there has the id 1.
type login struct {
	*testjob.Cluster
	t *testing.T
	// program is the rankscope that it runs.
	program string
}

func newLogin(t *testing.T, settings ...string) *login {
	return &login{Cluster: testjob.StartCluster(t, settings...), t: t, program: binary(t)}
}

// become has all further commands run as a user, in its home.
func (l *login) become(u user) {
	l.shell(`chmod a+x "$1" "$1/.."`, l.Dir)
	l.Prefix = slices.Concat([]string{"env", "-C", u.home, "HOME=" + u.home}, u.prefix)
	l.program = u.home + "/rankscope"
}

// fromAfar gives a login whose commands see no process of the nodes, as on a real login node.
func (l *login) fromAfar() *login {
	cluster := *l.Cluster
	cluster.Prefix = append([]string{"unshare", "--pid", "--fork", "--mount-proc"}, l.Prefix...)
	return &login{Cluster: &cluster, t: l.t, program: l.program}
}

// hang launches a job, and waits until it is at rest.
func (l *login) hang(ranks int, command ...string) *testjob.Job {
	job := l.Launch(ranks, command...)
	job.AwaitRest()
	return job
}

func (l *login) rankscope(args ...string) result {
	l.t.Helper()
	return execute(l.t, l.Exec(append([]string{l.program}, args...)...))
}

func (l *login) shell(script string, args ...string) string {
	l.t.Helper()
	r := execute(l.t, l.Exec(append([]string{"sh", "-ec", script, "sh"}, args...)...))
	if r.status != 0 {
		l.t.Fatalf("%s: %s", script, r.stderr)
	}
	return strings.TrimSpace(r.stdout)
}

// expectVerdict runs `why` once, and also returns its warnings.
func (l *login) expectVerdict(want answer, args ...string) (cases.Why, string) {
	l.t.Helper()
	r := l.rankscope(slices.Concat([]string{"why", "--format", "json"}, args)...)
	return checkVerdict(l.t, want, r), r.stderr
}

// awaitOutput waits until a script prints a text.
func (l *login) awaitOutput(want, script string, args ...string) {
	l.t.Helper()
	testjob.Eventually(l.t, func() error { return differ(want, l.shell(script, args...)) })
}

// awaitQuiet waits until no agent and no job step of rankscope's is left, and no process is traced.
func (l *login) awaitQuiet() {
	l.t.Helper()
	l.awaitOutput("", `
		grep -la 'agent.rankscop[e]' /proc/[0-9]*/cmdline 2>/dev/null || true
		grep -l 'TracerPid:.[1-9]' /proc/[0-9]*/status 2>/dev/null || true
		squeue -h -s -o %j | grep rankscope || true`)
}

// srun starts four ranks on the two nodes.
func srun(mpi string, command ...string) []string {
	return append([]string{"srun", "--mpi=" + mpi, "--nodes=2", "--ntasks=4", "--ntasks-per-node=2"}, command...)
}

func inAllocation(command ...string) []string {
	return append([]string{"salloc", "--quiet", "--nodes=2", "--ntasks=4", "--ntasks-per-node=2"}, command...)
}

func overSSH(t *testing.T, command ...string) []string {
	return append([]string{testjob.Debian().Tool(t, "mpirun"), "--host", "n1:2,n2:2", "-n", "4"}, command...)
}
