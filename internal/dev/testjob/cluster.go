package testjob

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// Cluster is a login node and the nodes n1 and n2, in namespaces of their own. They share
// their files, but for [Cluster.LoginOnly], and their /proc.
type Cluster struct{ *Job }

// StartCluster returns once Slurm has both nodes.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	Need(t, "unshare", "nsenter", "ip", "srun", "/usr/sbin/slurmd", "/usr/sbin/slurmctld", "/usr/sbin/munged", "/usr/sbin/sshd", "ssh")
	if os.Getuid() != 0 {
		Skip(t, "Slurm's daemons need root")
	}
	c := &Cluster{Start(t, nil, "unshare", "--net", "--mount", "--uts", "--pid", "--ipc", "--fork", "--mount-proc", "--kill-child", Source("cluster/start"))}
	c.AwaitOutput("started")
	Eventually(t, func() error {
		if output, err := c.Exec("sinfo", "--noheader", "--format=%D %t").CombinedOutput(); string(output) != "2 idle\n" {
			return fmt.Errorf("the nodes are %q (%w)", output, err)
		}
		return nil
	})
	return c
}

// LoginOnly is a folder that is empty on the nodes.
func (c *Cluster) LoginOnly() string { return filepath.Join(c.Dir, "login-only") }

// Enter returns a command line that runs a command on the login node, in the same working folder.
func (c *Cluster) Enter(command ...string) []string {
	const script = `pid=$1 conf=$2; shift 2; exec nsenter -t "$pid" -n -m -u -i --pid="/proc/$pid/ns/pid_for_children" env -C "$PWD" SLURM_CONF="$conf" "$@"`
	return append([]string{"sh", "-c", script, "sh", strconv.Itoa(c.Launcher), filepath.Join(c.Dir, "slurm.conf")}, command...)
}

// Exec is [Cluster.Enter] as a command.
func (c *Cluster) Exec(command ...string) *exec.Cmd {
	words := c.Enter(command...)
	return exec.Command(words[0], words[1:]...)
}

// Launch starts a job from the login node, and waits for each rank's "ready". Its PIDs are those inside the cluster.
func (c *Cluster) Launch(ranks int, command ...string) *Job {
	c.t.Helper()
	job := Start(c.t, []string{
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_hwloc_base_binding_policy=none",
		"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,tcp", "OMPI_MCA_osc=^ucx", "UCX_TLS=self,sm,tcp",
	}, c.Enter(command...)...)
	job.AwaitReady(ranks)
	return job
}
