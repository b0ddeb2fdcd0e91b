// Package launchenv reads a process's place in its job from the variables that
// launchers set. Unlike MPIR, they exist in every launcher and in core files.
package launchenv

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// These mark the processes that a watchdog has started. Each launcher passes
// variables with its own prefix to other nodes, even where it passes no others.
const openMPIRun, slurmRun = "OMPI_RANKSCOPE_RUN", "SLURM_RANKSCOPE_RUN"

// Marked returns an environment whose processes have a mark as their [Origin.Run].
func Marked(environment []string, mark string) []string {
	return append(slices.DeleteFunc(environment, func(variable string) bool {
		return strings.HasPrefix(variable, openMPIRun+"=") || strings.HasPrefix(variable, slurmRun+"=")
	}), openMPIRun+"="+mark, slurmRun+"="+mark)
}

// Prefixes start every variable that [Parse] looks at.
func Prefixes() []string {
	return []string{"OMPI_COMM_WORLD_", "PMIX_", "PMI_", "MPI_LOCAL", "SLURM_JOB_ID", "SLURM_STEP_", "SLURM_GTIDS", openMPIRun, slurmRun}
}

// Place is where a launcher put a process. Sizes are 0 if unknown.
type Place struct {
	// Namespace names the job. Some launchers give none.
	Namespace string
	Rank      int
	// Size counts the job's ranks, and LocalSize those on this node.
	Size, LocalSize int
	Origin
}

// Origin is what any process may know of who started it. Each field may be empty.
type Origin struct{ SlurmJob, Step, Run string }

// Parse gives false for a process that no MPI launcher started.
func Parse(environment map[string]string) (Place, bool) {
	number := func(names ...string) (int, bool) {
		for _, name := range names {
			if value, err := strconv.ParseUint(environment[name], 10, 24); err == nil {
				return int(value), true
			}
		}
		return 0, false
	}
	rank, ok := number("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK")
	place := Place{Namespace: environment["PMIX_NAMESPACE"], Rank: rank, Origin: Origin{SlurmJob: environment["SLURM_JOB_ID"], Run: cmp.Or(environment[openMPIRun], environment[slurmRun])}}
	place.Size, _ = number("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")
	place.LocalSize, _ = number("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS")
	// Steps that are no srun's have numbers near 2^32.
	if step, ok := number("SLURM_STEP_ID"); ok {
		place.Step = strconv.Itoa(step)
	}
	// The step of a launcher's daemons says nothing of the ranks below them.
	if bySrun := strings.HasPrefix(place.Namespace, "slurm.") || place.Namespace == "" && place.LocalSize == 0; ok && bySrun && place.Step != "" {
		place.Namespace = place.SlurmJob + "." + place.Step
		place.Size, _ = number("SLURM_STEP_NUM_TASKS")
		if local := environment["SLURM_GTIDS"]; local != "" {
			place.LocalSize = 1 + strings.Count(local, ",")
		}
	}
	return place, ok
}
