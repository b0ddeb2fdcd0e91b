package cluster

// This file makes an allocation a transport, which adds steps to that job.

import (
	"context"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// stepsToSpare is how many steps rankscope allows itself in a job, beyond one for each node.
	stepsToSpare = 200
	// mostPassingSteps is the bound where each round needs a step: half of Slurm's default MaxStepCount.
	mostPassingSteps = 20000

	versionTimeout = 5 * time.Second
)

// terms lets agents stay, unless their step would keep the job's next one waiting for processors.
func (a *Allocation) terms(ctx context.Context) terms {
	// The answer counts for all later rounds, so the end of this one must not lose it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), versionTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, "srun", "--version")
	command.Env = slurmEnvironment()
	command.WaitDelay = exitGrace
	version, _ := command.Output()
	if chargesOverlappingSteps(string(version)) {
		return terms{mostCommands: mostPassingSteps}
	}
	return terms{agentsStay: true, mostCommands: stepsToSpare + len(a.Nodes)}
}

var slurmYear = regexp.MustCompile(`(\d+)\.\d+\.\d+`)

// chargesOverlappingSteps holds before Slurm 22.05, for what `srun --version` prints.
func chargesOverlappingSteps(version string) bool {
	parts := slurmYear.FindStringSubmatch(version)
	if parts == nil {
		return false
	}
	year, _ := strconv.Atoi(parts[1])
	return year < 22
}

// batches has one for each component that has any of the nodes.
func (a *Allocation) batches(nodes []string) [][]string {
	byComponent := make([][]string, max(len(a.components), 1))
	for _, node := range nodes {
		component := a.componentOf[node]
		byComponent[component] = append(byComponent[component], node)
	}
	return slices.DeleteFunc(byComponent, func(batch []string) bool { return len(batch) == 0 })
}

func (*Allocation) nodeNameWord() string { return `"$SLURMD_NODENAME"` }

func (a *Allocation) command(ctx context.Context, nodes []string, script string) *exec.Cmd {
	count := strconv.Itoa(len(nodes))
	arguments := []string{
		// Run beside the job's own steps, which hold all its resources.
		"--overlap", "--whole", "--jobid=" + a.ID, "--job-name=rankscope",
		// Start one plain task on each node.
		"--nodes=" + count, "--ntasks=" + count, "--ntasks-per-node=1",
		"--mpi=none", "--gres=none", "--cpu-bind=none", "--chdir=/", "--input=all",
		// Let no node's failure or early end stop the others.
		"--no-kill", "--kill-on-bad-exit=0", "--wait=0",
		"--quiet",
	}
	if len(a.components) > 0 {
		// srun refuses the id of any component but the first.
		arguments = append(arguments, "--het-group="+strconv.Itoa(a.componentOf[nodes[0]]))
	}
	if len(nodes) < len(a.Nodes) {
		arguments = append(arguments, "--nodelist="+strings.Join(nodes, ","))
	}
	command := exec.CommandContext(ctx, "srun", append(arguments, "/bin/sh", "-c", script)...)
	command.Env = slurmEnvironment()
	return command
}
