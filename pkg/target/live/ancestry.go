package live

// Yama's scope 1 lets only an ancestor trace a process. This file says whether `rankscope run` can be one.

import (
	"strings"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// adviceForNextTime follows the remedies that help at once.
func adviceForNextTime(pid int) string {
	environment, _ := procfs.Strings(pid, "environ")
	place, isRank := launchenv.Parse(launchenv.Pick(environment))
	switch {
	case isStartedFromAfar(pid, place, isRank):
		return "Next time, have the program call prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY) when it starts."
	case place.Run != "":
		return "The `rankscope run` above it can read it, and reports at SIGUSR1."
	default:
		return "Next time, start it with `rankscope run`."
	}
}

// isStartedFromAfar holds where a daemon has started the process, or another rank of its job.
// `rankscope run` reads all of such a job through agents.
func isStartedFromAfar(pid int, place launchenv.Place, isRank bool) bool {
	ancestors := programsAbove(pid)
	if !isRank {
		return len(ancestors) > 0 && launchenv.FamilyOfProgram(ancestors[0]) != launchenv.NoFamily
	}
	if place.Family == launchenv.Slurm || (place.LocalSize > 0 && place.LocalSize < place.Size) {
		return true
	}
	hasDaemon := false
	for _, program := range ancestors {
		if launchenv.IsCommand(program) {
			return false
		}
		hasDaemon = hasDaemon || launchenv.FamilyOfProgram(program) != launchenv.NoFamily
	}
	return hasDaemon
}

// programsAbove names a process's parent, its parent, and so on, each up to the first dot.
func programsAbove(pid int) []string {
	// Pids that are reused meanwhile could form a loop.
	const mostAncestors = 100
	var programs []string
	stat, err := procfs.ReadStat(pid, pid)
	for err == nil && len(programs) < mostAncestors {
		stat, err = procfs.ReadStat(stat.Parent, stat.Parent)
		if err == nil {
			program, _, _ := strings.Cut(stat.Name, ".")
			programs = append(programs, program)
		}
	}
	return programs
}
