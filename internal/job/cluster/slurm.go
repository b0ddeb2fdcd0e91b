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
	"github.com/rankscope/rankscope/internal/linux/launchenv"
)

// Allocation is a Slurm job.
type Allocation struct {
	// ID is the plain number.
	ID string
	// DisplayID is what squeue prints, such as 120_7 for a task of an array.
	DisplayID         string
	User, State, Name string
	NodeList          string
	// Session is that of the process that asked for the allocation.
	Session int

	// Only [FindAllocation] sets the rest. Nodes has those of all components.
	Nodes []string
	// components has the ids of a heterogeneous job's, by their offsets, and componentOf the offset for each node.
	components  []string
	componentOf map[string]int
	// namedNodes are those of the one component that the user has named, or nil.
	namedNodes []string
}

// ErrNoSlurm is the error for a machine that is in no Slurm cluster.
var ErrNoSlurm = errors.New("there is no Slurm here")

const stateRunning = "RUNNING"

// slurmID matches a job, a task of an array (_) or a component of a heterogeneous job (+), and then a step.
// A component of a heterogeneous step (+) stands for that step.
var slurmID = regexp.MustCompile(`^(\d+(?:[_+]\d+)?)(?:\.(\d+|batch)(?:\+\d+)?)?$`)

// ParseSlurmID splits JOB or JOB.STEP.
func ParseSlurmID(text string) (job, step string, err error) {
	parts := slurmID.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return "", "", fmt.Errorf("%q is not a Slurm job id. Write it like 4711, 4711_3, 4711+1 or 4711.0", text)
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
	found, err := listJob(ctx, id)
	if err != nil {
		return nil, err
	}
	if len(found) > 0 && found[0].isComponent() {
		return findHeterogeneous(ctx, id, found)
	}
	return chooseAllocation(id, found)
}

// listJob gives all components for a job's first one, since squeue ignores the offset in an id.
func listJob(ctx context.Context, id string) ([]Allocation, error) {
	found, err := squeue(ctx, "--jobs="+id)
	if err != nil && !strings.Contains(err.Error(), "Invalid job id") {
		return nil, err
	}
	return found, nil
}

func noSuchJob(id string) error {
	return fmt.Errorf("there is no Slurm job %s, or it has ended. `rankscope jobs` lists the running ones", id)
}

func checkRunning(id string, job *Allocation) error {
	if job.State == stateRunning {
		return nil
	}
	return fmt.Errorf("the Slurm job %s is %s, and only a running one can be read", id, strings.ToLower(job.State))
}

// chooseAllocation takes the job that is meant from those that squeue lists for an id.
func chooseAllocation(id string, found []Allocation) (*Allocation, error) {
	if len(found) == 0 {
		return nil, noSuchJob(id)
	}
	if strings.Contains(id, "+") {
		return nil, fmt.Errorf("the Slurm job %s has no components. Name it without the +", found[0].DisplayID)
	}
	// One task of an array has the number of the whole.
	exact := slices.IndexFunc(found, func(a Allocation) bool { return a.ID == id && a.State == stateRunning })
	if exact < 0 && len(found) > 1 {
		return nil, fmt.Errorf("%s is %d Slurm jobs. Name one, such as %s", id, len(found), found[0].DisplayID)
	}
	chosen := &found[max(exact, 0)]
	if err := checkRunning(id, chosen); err != nil {
		return nil, err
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
	// Without --all, only root sees the jobs in a hidden partition.
	arguments := slices.Concat(filters, []string{"--all", "--noheader", "--Format=" + squeueFormat})
	command := exec.CommandContext(ctx, "squeue", arguments...)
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
// It also leaves out a rank's variables, as a shell below `srun --pty` has them, by which agents would pass for ranks.
func slurmEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(variable, prefix) }
		isForSlurm := hasPrefix("SLURM_") || hasPrefix("SRUN_") || hasPrefix("SQUEUE_")
		reachesController := hasPrefix("SLURM_CONF") || hasPrefix("SLURM_CLUSTERS=") || hasPrefix("SLURM_JWT=")
		name, _, _ := strings.Cut(variable, "=")
		return (isForSlurm && !reachesController) || slices.Contains(launchenv.Variables(), name)
	})
}
