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
const (
	openMPIMark = "OMPI_RANKSCOPE_RUN"
	slurmMark   = "SLURM_RANKSCOPE_RUN"
)

// Marked returns an environment whose processes have a mark as their [Origin.Run]. It reuses its argument.
func Marked(environment []string, mark string) []string {
	unmarked := slices.DeleteFunc(environment, func(variable string) bool {
		return strings.HasPrefix(variable, openMPIMark+"=") || strings.HasPrefix(variable, slurmMark+"=")
	})
	return append(unmarked, openMPIMark+"="+mark, slurmMark+"="+mark)
}

// Prefixes start every variable that [Parse] looks at.
func Prefixes() []string {
	return []string{
		"OMPI_COMM_WORLD_", "PMIX_", "PMI_", "MPI_LOCAL",
		"SLURM_JOB_ID", "SLURM_STEP_", "SLURM_GTIDS",
		openMPIMark, slurmMark,
	}
}

// Pick takes from an environment what [Parse] looks at.
func Pick(environment []string) map[string]string {
	prefixes := Prefixes()
	values := map[string]string{}
	for _, variable := range environment {
		startsVariable := func(prefix string) bool { return strings.HasPrefix(variable, prefix) }
		if slices.ContainsFunc(prefixes, startsVariable) {
			name, value, _ := strings.Cut(variable, "=")
			values[name] = value
		}
	}
	return values
}

// Place is where a launcher put a process. Sizes are 0 if unknown.
type Place struct {
	// Namespace names the job. Some launchers give none.
	Namespace string
	Rank      int
	// Size counts the job's ranks, and LocalSize those on this node.
	Size, LocalSize int
	// Family is that of the launcher.
	Family Family
	// Socket is the descriptor of a connection that the launcher has made for this rank, or 0.
	Socket int
	// Spawned marks a world that Hydra has started for MPI_Comm_spawn. Its ranks are numbered from 0 again.
	Spawned bool
	Origin
}

// Origin is what any process may know of who started it. Each field may be empty.
type Origin struct {
	// SlurmJob and Step are Slurm's ids.
	SlurmJob, Step string
	// Run is the mark of [Marked].
	Run string
}

// Parse gives false for a process that no MPI launcher started. The place's Origin is valid even then.
func Parse(environment map[string]string) (Place, bool) {
	rank, isRank := firstNumber(environment, "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK")
	size, _ := firstNumber(environment, "OMPI_COMM_WORLD_SIZE", "PMI_SIZE")
	localSize, _ := firstNumber(environment, "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS")
	socket, _ := firstNumber(environment, "PMI_FD")
	place := Place{
		Namespace: environment["PMIX_NAMESPACE"],
		Rank:      rank,
		Size:      size,
		LocalSize: localSize,
		Family:    familyOfVariables(environment),
		Socket:    socket,
		Spawned:   environment["PMI_SPAWNED"] == "1",
		Origin:    parseOrigin(environment),
	}
	if isRank && place.startedBySrun() {
		place.Family = Slurm
		place.Namespace = place.SlurmJob + "." + place.Step
		place.Size, _ = firstNumber(environment, "SLURM_STEP_NUM_TASKS")
		if localRanks := environment["SLURM_GTIDS"]; localRanks != "" {
			place.LocalSize = 1 + strings.Count(localRanks, ",")
		}
	}
	return place, isRank
}

func parseOrigin(environment map[string]string) Origin {
	origin := Origin{
		SlurmJob: environment["SLURM_JOB_ID"],
		Run:      cmp.Or(environment[openMPIMark], environment[slurmMark]),
	}
	// Steps that srun has not started have numbers near 2^32, which firstNumber refuses.
	if step, ok := firstNumber(environment, "SLURM_STEP_ID"); ok {
		origin.Step = strconv.Itoa(step)
	}
	return origin
}

// startedBySrun tells a step of ranks from a step of another launcher's
// daemons, whose variables the ranks inherit but which says nothing of them.
func (p Place) startedBySrun() bool {
	bySlurmsPMIx := strings.HasPrefix(p.Namespace, "slurm.")
	byNoOtherLauncher := p.Namespace == "" && p.LocalSize == 0
	return p.Step != "" && (bySlurmsPMIx || byNoOtherLauncher)
}

// firstNumber gives the first of some variables that holds a number small enough to be a rank.
func firstNumber(environment map[string]string, names ...string) (int, bool) {
	const bits = 24
	for _, name := range names {
		if value, err := strconv.ParseUint(environment[name], 10, bits); err == nil {
			return int(value), true
		}
	}
	return 0, false
}
