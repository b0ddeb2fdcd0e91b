package launchenv

import "strings"

// Family is a kind of launcher.
type Family int

// The families. Variables that many launchers and scripts set give NoFamily.
const (
	NoFamily Family = iota
	OpenMPI
	Hydra
	Slurm
	Flux
	PALS
	JSM
	Torchrun
	LSF
	PBS
)

// launcher is all that is known of one kind. Of a list of variables, the first that is set counts.
type launcher struct {
	family Family
	// commands are what a user runs, and daemons are the parents of ranks.
	commands, daemons []string
	// withoutPause is for [Family.StartsWithoutPause].
	withoutPause bool
	// sign lists variables of which one must be set, where other launchers set the rank's too.
	sign []string
	// rank and size are in the whole job, and localSize counts the ranks of one node.
	rank, size, localSize []string
	// firstRank is the number from which it counts.
	firstRank int
	// name has the parts of its name for the job. They are joined by colons.
	name []string
	// socket holds the descriptor of its connection to the rank.
	socket []string
	// needsMPI is for [Place.NeedsMPI].
	needsMPI bool
	// complete adds what no single variable holds. It gives false if the variables are another launcher's after all.
	complete func(*Place, map[string]string) bool
}

// launchers come before those inside which they usually run, whose variables their ranks inherit.
var launchers = []launcher{
	{
		family:    Torchrun,
		sign:      []string{"TORCHELASTIC_RUN_ID"},
		rank:      []string{"RANK"},
		size:      []string{"WORLD_SIZE"},
		localSize: []string{"LOCAL_WORLD_SIZE"},
		name:      []string{"MASTER_ADDR", "MASTER_PORT"},
	},
	{
		family:       OpenMPI,
		commands:     []string{"mpirun", "mpiexec", "orterun", "prterun"},
		daemons:      []string{"mpirun", "orterun", "orted", "prterun", "prte", "prted"},
		withoutPause: true,
		rank:         []string{"OMPI_COMM_WORLD_RANK"},
		size:         []string{"OMPI_COMM_WORLD_SIZE"},
		localSize:    []string{"OMPI_COMM_WORLD_LOCAL_SIZE"},
		name:         []string{"PMIX_NAMESPACE"},
		complete:     completeOpenMPI,
	},
	{
		// MPICH, MVAPICH and Intel MPI. With -pmi-port it sets PMI_ID, and no size.
		family:       Hydra,
		commands:     []string{"mpiexec", "mpirun"},
		daemons:      []string{"hydra_pmi_proxy", "pmi_proxy"},
		withoutPause: true,
		sign:         []string{"MPI_LOCALNRANKS"},
		rank:         []string{"PMI_ID", "PMI_RANK", "PMIX_RANK"},
		size:         []string{"PMI_SIZE"},
		localSize:    []string{"MPI_LOCALNRANKS"},
		socket:       []string{"PMI_FD"},
		complete:     completeHydra,
	},
	{
		// `flux run` ends as flux-job.
		family:   Flux,
		commands: []string{"flux-job"},
		daemons:  []string{"flux-shell"},
		rank:     []string{"FLUX_TASK_RANK"},
		size:     []string{"FLUX_JOB_SIZE"},
		name:     []string{"FLUX_JOB_ID"},
		socket:   []string{"PMI_FD"},
		complete: completeFlux,
	},
	{
		// LSF's Job Step Manager.
		family:    JSM,
		commands:  []string{"jsrun"},
		daemons:   []string{"jsmd"},
		rank:      []string{"JSM_NAMESPACE_RANK"},
		size:      []string{"JSM_NAMESPACE_SIZE"},
		localSize: []string{"JSM_NAMESPACE_LOCAL_SIZE"},
		name:      []string{"PMIX_NAMESPACE"},
	},
	{
		// srun with PMIx, PMI-2 or the plugin cray_shasta.
		family:       Slurm,
		commands:     []string{"srun"},
		daemons:      []string{"slurmstepd"},
		withoutPause: true,
		sign:         []string{"PMIX_RANK", "PMI_RANK", "PALS_RANKID"},
		rank:         []string{"SLURM_PROCID", "PMIX_RANK", "PMI_RANK"},
		size:         []string{"SLURM_STEP_NUM_TASKS"},
		socket:       []string{"PMI_FD"},
		complete:     completeSlurm,
	},
	{
		// Cray's launcher under PBS. It gives the size only with Cray's own PMI.
		family:    PALS,
		commands:  []string{"mpiexec", "aprun"},
		daemons:   []string{"palsd"},
		rank:      []string{"PALS_RANKID"},
		size:      []string{"PMI_SIZE"},
		localSize: []string{"PALS_LOCAL_SIZE"},
		name:      []string{"PALS_APID"},
	},
	{
		// Any server of PMIx.
		rank:     []string{"PMIX_RANK"},
		size:     []string{"PMI_SIZE"},
		name:     []string{"PMIX_NAMESPACE"},
		complete: isNotSlurms,
	},
	{
		// Any server of PMI-1 or PMI-2.
		rank:   []string{"PMI_RANK", "PMI_ID"},
		size:   []string{"PMI_SIZE"},
		socket: []string{"PMI_FD"},
	},
	{
		// Scripts, and the launchers that follow torchrun.
		sign:      []string{"WORLD_SIZE"},
		rank:      []string{"RANK"},
		size:      []string{"WORLD_SIZE"},
		localSize: []string{"LOCAL_WORLD_SIZE"},
		name:      []string{"MASTER_ADDR", "MASTER_PORT"},
	},
	{
		// srun with Slurm's own libpmi, or with no PMI at all.
		family:   Slurm,
		rank:     []string{"SLURM_PROCID"},
		size:     []string{"SLURM_STEP_NUM_TASKS"},
		needsMPI: true,
		complete: completeSlurm,
	},
	{
		family:    LSF,
		commands:  []string{"blaunch"},
		rank:      []string{"LSF_PM_TASKID"},
		firstRank: 1,
		name:      []string{"LSB_JOBID", "LSB_JOBINDEX"},
		needsMPI:  true,
	},
	{
		// Only Torque numbers the copies. The PBS_TASKNUM of OpenPBS is an id, and no rank.
		family:   PBS,
		commands: []string{"pbsdsh"},
		rank:     []string{"PBS_VNODENUM"},
		name:     []string{"PBS_JOBID"},
		needsMPI: true,
	},
}

// variablesBesideColumns are those that the functions of the table and OriginOf read.
var variablesBesideColumns = []string{
	"PMI_SPAWNED", "OMPI_PARENT_PORT",
	"FLUX_JOB_NNODES", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_GTIDS", openMPIMark, slurmMark,
}

func completeHydra(place *Place, environment map[string]string) bool {
	place.Spawned = environment["PMI_SPAWNED"] == "1"
	// A size beside PMI_ID is that of an outer launcher.
	if environment["PMI_ID"] != "" {
		place.Size = 0
		place.Socket = 0
	}
	return true
}

func completeFlux(place *Place, environment map[string]string) bool {
	if environment["FLUX_JOB_NNODES"] == "1" {
		place.LocalSize = place.Size
	}
	return true
}

func completeSlurm(place *Place, environment map[string]string) bool {
	place.Namespace = place.SlurmJob + "." + place.Step
	if localRanks := environment["SLURM_GTIDS"]; localRanks != "" {
		place.LocalSize = 1 + strings.Count(localRanks, ",")
	}
	return place.Step != ""
}

// isNotSlurms keeps a step's PMIx from counting twice.
func isNotSlurms(place *Place, _ map[string]string) bool {
	return place.Step == "" || !strings.HasPrefix(place.Namespace, "slurm.")
}
