// Package launch reads a process's place in its job from the variables that
// launchers set. Unlike MPIR, they exist in every launcher and in core files.
package launch

import "strconv"

// Prefixes start every variable that [Parse] looks at.
func Prefixes() []string { return []string{"OMPI_COMM_WORLD_", "PMIX_", "PMI_", "MPI_LOCAL"} }

// Place is where a launcher put a process. Sizes are 0 if unknown.
type Place struct {
	// Namespace names the job. Some launchers give none.
	Namespace string
	Rank      int
	// Size counts the job's ranks, and LocalSize those on this node.
	Size, LocalSize int
}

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
	place := Place{Namespace: environment["PMIX_NAMESPACE"], Rank: rank}
	place.Size, _ = number("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")
	place.LocalSize, _ = number("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS")
	return place, ok
}
