package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/base/hostlist"
)

// Allocation is a Slurm job. As a transport, it adds a step to that job.
type Allocation struct {
	// ID is the plain number.
	ID string
	// DisplayID is what squeue prints, such as 120_7 for a task of an array.
	DisplayID         string
	User, State, Name string
	NodeList          string
	// Session is that of the process that asked for the allocation.
	Session int
	// Nodes is NodeList written out. Only [FindAllocation] sets it.
	Nodes []string
}

// ErrNoSlurm is the error for a machine that is in no Slurm cluster.
var ErrNoSlurm = errors.New("there is no Slurm here")

const stateRunning = "RUNNING"

// slurmID matches a job, a task of an array (_) or a component of a heterogeneous job (+), and then a step.
var slurmID = regexp.MustCompile(`^(\d+(?:[_+]\d+)?)(?:\.(\d+|batch))?$`)

// ParseSlurmID splits JOB or JOB.STEP.
func ParseSlurmID(text string) (job, step string, err error) {
	parts := slurmID.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return "", "", fmt.Errorf("%q is not a Slurm job id. Write it like 4711, 4711_3 or 4711.0", text)
	}
	return parts[1], parts[2], nil
}

// StepName is Slurm's name for a step. Processes that no srun has started are of the batch script.
func StepName(step string) string { return cmp.Or(step, "batch") }

// Allocations lists the user's running Slurm jobs; for root, everyone's.
func Allocations(ctx context.Context) ([]Allocation, error) {
	filters := []string{"--states=" + stateRunning}
	if os.Getuid() != 0 {
		filters = append(filters, "--user="+strconv.Itoa(os.Getuid()))
	}
	return squeue(ctx, filters...)
}

// FindAllocation looks up a running job by an id that [ParseSlurmID] has given.
func FindAllocation(ctx context.Context, id string) (*Allocation, error) {
	found, err := squeue(ctx, "--jobs="+id)
	if err != nil && !strings.Contains(err.Error(), "Invalid job id") {
		return nil, err
	}
	return chooseAllocation(id, found)
}

// chooseAllocation takes the job that is meant from those that squeue lists for an id.
func chooseAllocation(id string, found []Allocation) (*Allocation, error) {
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no Slurm job %s, or it has ended. `rankscope jobs` lists the running ones", id)
	}
	// One task of an array has the number of the whole.
	exact := slices.IndexFunc(found, func(a Allocation) bool {
		isComponent := strings.Contains(a.DisplayID, "+")
		return a.ID == id && a.State == stateRunning && !isComponent
	})
	if exact < 0 && len(found) > 1 {
		return nil, fmt.Errorf("%s is %d Slurm jobs. Name one, such as %s", id, len(found), found[0].DisplayID)
	}
	chosen := &found[max(exact, 0)]
	if chosen.State != stateRunning {
		state := strings.ToLower(chosen.State)
		return nil, fmt.Errorf("the Slurm job %s is %s, and only a running one can be read", id, state)
	}
	nodes, err := hostlist.Parse(chosen.NodeList)
	if err != nil {
		return nil, err
	}
	chosen.Nodes = nodes
	return chosen, nil
}

// The columns of squeueFormat. The name comes last, because it may contain the separator.
const (
	columnID = iota
	columnDisplayID
	columnUser
	columnState
	columnSession
	columnNodeList
	columnName
	columnCount
)

const squeueFormat = "JobID:|,JobArrayID:|,UserName:|,State:|,AllocSID:|,NodeList:|,Name:"

func squeue(ctx context.Context, filters ...string) ([]Allocation, error) {
	var stderr lastLine
	command := exec.CommandContext(ctx, "squeue", append(filters, "--noheader", "--Format="+squeueFormat)...)
	command.Env = slurmEnvironment()
	command.Stderr = &stderr
	command.WaitDelay = exitGrace
	output, err := command.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("%w: squeue is not in PATH", ErrNoSlurm)
	case err != nil && strings.Contains(stderr.String(), "configuration"):
		return nil, fmt.Errorf("%w: %s", ErrNoSlurm, &stderr)
	case ctx.Err() != nil:
		return nil, errors.New("squeue did not answer in time")
	case err != nil:
		return nil, fmt.Errorf("squeue failed: %s", &stderr)
	}
	return parseSqueue(string(output)), nil
}

func parseSqueue(output string) []Allocation {
	var found []Allocation
	for line := range strings.Lines(output) {
		columns := strings.SplitN(strings.TrimSpace(line), "|", columnCount)
		if len(columns) != columnCount || !slurmID.MatchString(columns[columnID]) {
			continue
		}
		session, _ := strconv.Atoi(columns[columnSession])
		found = append(found, Allocation{
			ID:        columns[columnID],
			DisplayID: columns[columnDisplayID],
			User:      columns[columnUser],
			State:     columns[columnState],
			Session:   session,
			NodeList:  columns[columnNodeList],
			Name:      columns[columnName],
		})
	}
	return found
}

// slurmEnvironment leaves out what an allocation or the user has set as defaults for other commands.
func slurmEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(variable, prefix) }
		isForSlurm := hasPrefix("SLURM_") || hasPrefix("SRUN_") || hasPrefix("SQUEUE_")
		reachesController := hasPrefix("SLURM_CONF") || hasPrefix("SLURM_CLUSTERS=") || hasPrefix("SLURM_JWT=")
		return isForSlurm && !reachesController
	})
}

func (*Allocation) reachesManyNodes() bool { return true }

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
	if len(nodes) < len(a.Nodes) {
		arguments = append(arguments, "--nodelist="+strings.Join(nodes, ","))
	}
	command := exec.CommandContext(ctx, "srun", append(arguments, "/bin/sh", "-c", script)...)
	command.Env = slurmEnvironment()
	return command
}
