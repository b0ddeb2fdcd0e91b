package cli

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/rankscope/rankscope/internal/job"
)

// defaultNodes names no other node.
func defaultNodes() job.Nodes {
	return job.Nodes{Timeout: time.Minute, FanOut: 32}
}

// addHostFlags adds the flags that name hosts and limit the wait for them. What nodes holds is their default.
func addHostFlags(flags *pflag.FlagSet, nodes *job.Nodes) {
	flags.StringArrayVar(&nodes.Hosts, "hosts", nil, "reach these `nodes` by ssh, such as 'n[01-64]'")
	flags.StringArrayVar(&nodes.Hostfiles, "hostfile", nil, "reach the nodes in this `file` by ssh")
	flags.Var(durationFlag{&nodes.Timeout}, "timeout", "how long to wait for other nodes, in all")
	flags.IntVar(&nodes.FanOut, "fanout", nodes.FanOut, "how many nodes to log in to at once")
}

// addNodeFlags adds all the flags that name a job on other nodes.
func addNodeFlags(flags *pflag.FlagSet, nodes *job.Nodes) {
	addHostFlags(flags, nodes)
	// An empty id, as from a variable that is not set, must be refused and not taken for no flag.
	flags.Func("slurm", "read this Slurm `job`, or JOB.STEP, on all its nodes", func(id string) error {
		nodes.SlurmID = &id
		return nil
	})
	flags.StringVar(&nodes.JobName, "job", "", "which job to read, by its `name`, if the nodes run several")
}

// checkNodeFlags refuses what cannot go together.
func checkNodeFlags(nodes job.Nodes, targets []string) error {
	switch {
	case nodes.FanOut < 1:
		return usageErrorf("--fanout must be 1 or more")
	case nodes.SlurmID != nil && nodes.BySSH():
		return usageErrorf("give --slurm or a list of hosts, but not both")
	case nodes.Named() && len(targets) > 0:
		return usageErrorf("%s cannot be given beside --slurm, --hosts or --hostfile. "+
			"To choose among jobs there, use --job", targets[0])
	case nodes.JobName != "" && !nodes.Named():
		return usageErrorf("--job needs --slurm, --hosts or --hostfile. On this node, name a job by its pid")
	default:
		return nil
	}
}
