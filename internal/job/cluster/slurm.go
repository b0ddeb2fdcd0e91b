package cluster

import (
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
	// ID is the plain number, and Shown what squeue prints, such as 120_7 for a task of an array.
	ID, Shown         string
	User, State, Name string
	NodeList          string
	// Session is that of the process that asked for the allocation.
	Session int
	Nodes   []string
}

var slurmID = regexp.MustCompile(`^(\d+(?:[_+]\d+)?)(?:\.(\d+|batch))?$`)

// ParseSlurmID splits JOB or JOB.STEP.
func ParseSlurmID(text string) (job, step string, err error) {
	parts := slurmID.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return "", "", fmt.Errorf("%q is not a Slurm job id. Write it like 4711, 4711_3 or 4711.0", text)
	}
	return parts[1], parts[2], nil
}

// ErrNoSlurm is the error for a machine that is in no Slurm cluster.
var ErrNoSlurm = errors.New("there is no Slurm here")

// slurmEnvironment leaves out what an allocation or the user has set as defaults for other commands.
func slurmEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		has := func(prefix string) bool { return strings.HasPrefix(variable, prefix) }
		return slices.ContainsFunc([]string{"SLURM_", "SRUN_", "SQUEUE_"}, has) && !slices.ContainsFunc([]string{"SLURM_CONF", "SLURM_CLUSTERS=", "SLURM_JWT="}, has)
	})
}

func squeue(ctx context.Context, filters ...string) ([]Allocation, error) {
	command := exec.CommandContext(ctx, "squeue", append(filters, "--noheader", "--Format=JobID:|,JobArrayID:|,UserName:|,State:|,AllocSID:|,NodeList:|,Name:")...)
	var complaint lastLine
	command.Env, command.Stderr, command.WaitDelay = slurmEnvironment(), &complaint, grace
	output, err := command.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("%w: squeue is not in PATH", ErrNoSlurm)
	case err != nil && strings.Contains(complaint.String(), "configuration"):
		return nil, fmt.Errorf("%w: %s", ErrNoSlurm, &complaint)
	case ctx.Err() != nil:
		return nil, errors.New("squeue did not answer in time")
	case err != nil:
		return nil, fmt.Errorf("squeue failed: %s", &complaint)
	}
	var found []Allocation
	for line := range strings.Lines(string(output)) {
		if f := strings.SplitN(strings.TrimSpace(line), "|", 7); len(f) == 7 && slurmID.MatchString(f[0]) {
			session, _ := strconv.Atoi(f[4])
			found = append(found, Allocation{ID: f[0], Shown: f[1], User: f[2], State: f[3], Session: session, NodeList: f[5], Name: f[6]})
		}
	}
	return found, nil
}

// Allocations lists the user's running Slurm jobs; for root, everyone's.
func Allocations(ctx context.Context) ([]Allocation, error) {
	if os.Getuid() == 0 {
		return squeue(ctx, "--states=RUNNING")
	}
	return squeue(ctx, "--states=RUNNING", "--user="+strconv.Itoa(os.Getuid()))
}

// FindAllocation looks up a running job by an id that [ParseSlurmID] has given.
func FindAllocation(ctx context.Context, id string) (*Allocation, error) {
	found, err := squeue(ctx, "--jobs="+id)
	if err != nil && !strings.Contains(err.Error(), "Invalid job id") {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no Slurm job %s, or it has ended. `rankscope jobs` lists the running ones", id)
	}
	// One task of an array has the number of the whole.
	if i := slices.IndexFunc(found, func(a Allocation) bool { return a.ID == id && a.State == "RUNNING" && !strings.Contains(a.Shown, "+") }); i >= 0 {
		found = found[i : i+1]
	}
	if len(found) > 1 {
		return nil, fmt.Errorf("%s is %d Slurm jobs. Name one, such as %s", id, len(found), found[0].Shown)
	}
	a := &found[0]
	if a.State != "RUNNING" {
		return nil, fmt.Errorf("the Slurm job %s is %s, and only a running one can be read", id, strings.ToLower(a.State))
	}
	a.Nodes, err = hostlist.Parse(a.NodeList)
	return a, err
}

func (*Allocation) label() string { return `"$SLURMD_NODENAME"` }

func (a *Allocation) command(ctx context.Context, nodes []string, script string) *exec.Cmd {
	count := strconv.Itoa(len(nodes))
	args := []string{
		"--overlap", "--whole", "--jobid=" + a.ID, "--job-name=rankscope", "--nodes=" + count, "--ntasks=" + count, "--ntasks-per-node=1",
		"--mpi=none", "--gres=none", "--cpu-bind=none", "--chdir=/", "--input=all", "--no-kill", "--kill-on-bad-exit=0", "--wait=0", "--quiet",
	}
	if len(nodes) < len(a.Nodes) {
		args = append(args, "--nodelist="+strings.Join(nodes, ","))
	}
	command := exec.CommandContext(ctx, "srun", append(args, "/bin/sh", "-c", script)...)
	command.Env = slurmEnvironment()
	return command
}
