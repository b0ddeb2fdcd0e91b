package testjob

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

// Cluster is a login node and the nodes n1 and n2, in namespaces of their own. They share
// their files, but for [Cluster.LoginOnly], and their /proc.
type Cluster struct {
	*Job
	// Prefix comes before each command on the login node.
	Prefix []string
}

// StartCluster returns once Slurm has both nodes. The settings are more lines for slurm.conf.
func StartCluster(t testing.TB, settings ...string) *Cluster {
	t.Helper()
	Need(t, "unshare", "nsenter", "ip", "srun", "ssh")
	Need(t, "/usr/sbin/slurmd", "/usr/sbin/slurmctld", "/usr/sbin/munged", "/usr/sbin/sshd")
	if os.Getuid() != 0 {
		Skip(t, "Slurm's daemons need root")
	}
	command := []string{
		"unshare", "--net", "--mount", "--uts", "--pid", "--ipc",
		"--fork", "--mount-proc", "--kill-child", Source("cluster/start"),
	}
	c := &Cluster{Job: Start(t, nil, append(command, settings...)...)}
	c.AwaitOutput("started")
	Eventually(t, func() error {
		output, err := c.Exec("sinfo", "--noheader", "--partition=all", "--format=%D %t").CombinedOutput()
		if string(output) != "2 idle\n" {
			return fmt.Errorf("the nodes are %q (%w)", output, err)
		}
		return nil
	})
	return c
}

// LoginOnly is a folder that is empty on the nodes.
func (c *Cluster) LoginOnly() string { return filepath.Join(c.Dir, "login-only") }

const enterScript = `pid=$1 conf=$2
shift 2
exec nsenter -t "$pid" -n -m -u -i --pid="/proc/$pid/ns/pid_for_children" env -C "$PWD" SLURM_CONF="$conf" "$@"`

// Enter returns a command line that runs a command on the login node, in the same working folder.
func (c *Cluster) Enter(command ...string) []string {
	configuration := filepath.Join(c.Dir, "slurm.conf")
	enter := []string{"sh", "-c", enterScript, "sh", strconv.Itoa(c.Launcher), configuration}
	return slices.Concat(enter, c.Prefix, command)
}

// Exec is [Cluster.Enter] as a command.
func (c *Cluster) Exec(command ...string) *exec.Cmd {
	words := c.Enter(command...)
	return exec.Command(words[0], words[1:]...)
}

// Launch starts a job from the login node, and waits for each rank's "ready".
// Its PIDs are those inside the cluster.
func (c *Cluster) Launch(ranks int, command ...string) *Job {
	c.t.Helper()
	env := append(openMPIDefaults(),
		"OMPI_MCA_hwloc_base_binding_policy=none",
		"OMPI_MCA_btl=self,tcp",
		"UCX_TLS=self,sm,tcp",
	)
	job := Start(c.t, env, c.Enter(command...)...)
	job.AwaitReady(ranks)
	return job
}
