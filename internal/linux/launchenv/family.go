package launchenv

import "strings"

// Family is a kind of launcher.
type Family int

// The families. The ranks of a launcher that is not listed have NoFamily.
const (
	NoFamily Family = iota
	OpenMPI
	Hydra
	Slurm
)

// FamilyOfProgram recognises the programs that are the parents of ranks, by their names up to the first dot.
func FamilyOfProgram(name string) Family {
	// Open MPI can install its own copy of PRRTE with this prefix.
	switch strings.TrimPrefix(name, "ompi-") {
	case "mpirun", "orterun", "orted", "prterun", "prte", "prted":
		return OpenMPI
	case "hydra_pmi_proxy", "pmi_proxy":
		return Hydra
	case "slurmstepd":
		return Slurm
	default:
		return NoFamily
	}
}

// familyOfVariables leaves out Slurm, whose variables the ranks of other launchers inherit.
func familyOfVariables(environment map[string]string) Family {
	switch {
	case environment["OMPI_COMM_WORLD_RANK"] != "":
		return OpenMPI
	case environment["MPI_LOCALNRANKS"] != "":
		return Hydra
	default:
		return NoFamily
	}
}

// IsLauncher recognises, by its name, any program on the way from the user's command to a rank.
func IsLauncher(name string) bool {
	program, _, _ := strings.Cut(name, ".")
	return FamilyOfProgram(program) != NoFamily || program == "mpiexec" || program == "srun"
}
