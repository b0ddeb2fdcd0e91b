package launchenv

import (
	"strconv"
	"strings"
)

// This file takes apart the names by which MPI libraries know worlds.

// An Open MPI name is a number, whose upper half is its launcher's and whose lower half counts that one's worlds.
const worldBits = 16

// completeOpenMPI takes the parent's name from the port at which it waits: "NAME.RANK:TAG".
func completeOpenMPI(place *Place, environment map[string]string) bool {
	place.Parent, _, _ = strings.Cut(environment["OMPI_PARENT_PORT"], ".")
	return true
}

// IsOfSpawnedWorld reports whether MPI_Comm_spawn has started the process, under any launcher that tells.
func (p Place) IsOfSpawnedWorld() bool { return p.Spawned || p.Parent != "" }

// LauncherOfWorld gives the part of a world's name that all worlds of one mpirun or mpiexec share, or "". isLater
// says that it has started another before this one.
func LauncherOfWorld(name string) (launcher string, isLater bool) {
	if number, err := strconv.ParseUint(name, 10, 32); err == nil {
		return "mpirun " + strconv.FormatUint(number>>worldBits, 10), number%(1<<worldBits) > 1
	}
	if launcher, isSingleton := strings.CutPrefix(name, singletonPrefix); isSingleton {
		return launcher, false
	}
	// Hydra's is kvs_PID_COUNT_RANDOM_HOST.
	parts := strings.SplitN(name, "_", 5)
	if len(parts) < 5 || parts[0] != "kvs" {
		return "", false
	}
	return "mpiexec " + parts[1] + " " + parts[4], parts[2] != "0"
}

const singletonPrefix = "singleton of "

// NameOfSingleton names the process without a launcher that may have started the mpiexec of a world, or gives "".
// MPICH itself has one name for all such processes.
func NameOfSingleton(world string) string {
	launcher, _ := LauncherOfWorld(world)
	if launcher == "" {
		return ""
	}
	return singletonPrefix + launcher
}

// IsNameOfSingleton recognises what [NameOfSingleton] gives.
func IsNameOfSingleton(name string) bool { return strings.HasPrefix(name, singletonPrefix) }

// NameOfOpenMPIWorld gives what the library calls the world that has a namespace, or "". From 5.0 on that takes the
// name of another world of the same launcher.
func NameOfOpenMPIWorld(namespace, sibling string) string {
	_, count, isCounted := strings.Cut(namespace, "@")
	if !isCounted {
		sibling = namespace
	}
	name, err := strconv.ParseUint(sibling, 10, 32)
	if err != nil {
		return ""
	}
	if !isCounted {
		return namespace
	}
	number, err := strconv.ParseUint(count, 10, worldBits)
	if err != nil {
		return ""
	}
	return strconv.FormatUint(name>>worldBits<<worldBits|number, 10)
}
