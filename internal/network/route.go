package network

import (
	"slices"
	"strconv"
	"strings"
)

// spansNodes reports whether the launcher says that a job has ranks on other nodes.
func spansNodes(settings Settings, jobSize int) bool {
	ranksOnThisNode := []string{
		"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE", "MVP_COMM_WORLD_LOCAL_SIZE",
		"PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE",
	}
	nodesOfJob := []string{"SLURM_STEP_NUM_NODES", "FLUX_JOB_NNODES"}
	values := settings.Environment(slices.Concat(ranksOnThisNode, nodesOfJob)...)
	// MPI's own launcher comes first, because it may have started its daemons as one step on all nodes.
	for _, name := range ranksOnThisNode {
		if ranks, err := strconv.Atoi(values[name]); err == nil {
			return ranks < jobSize
		}
	}
	return slices.ContainsFunc(nodesOfJob, func(name string) bool { return isAboveOne(values[name]) })
}

// avoidsSharedMemory reports whether ranks of one node may talk through the network. It takes [mpi.Info.Transport].
func avoidsSharedMemory(settings Settings, transport string) bool {
	const ucxTransports, byteTransports = "UCX_TLS", "OMPI_MCA_btl"
	values := settings.Environment(ucxTransports, byteTransports, "MPIR_", "MPICH_", "MVP_")
	ucxAvoidsIt := !allowsAny(values[ucxTransports], "all", "sm", "shm", "mm", "posix", "sysv", "xpmem")
	switch transport {
	case "ucx", "ch4:ucx":
		// Even if MPICH takes all ranks for remote ones, UCX finds out which are not.
		return ucxAvoidsIt
	case "ob1":
		// Its windows and collectives may go through UCX.
		return ucxAvoidsIt || !allowsAny(values[byteTransports], "vader", "sm", "smcuda")
	case "cm":
		return true
	case "ch3", "ch4:ofi":
		return splitsNode(values)
	default:
		return ucxAvoidsIt || splitsNode(values)
	}
}

// allowsAny takes a list of components as Open MPI and UCX write it: those to use, or after ^ those to avoid.
func allowsAny(list string, names ...string) bool {
	if list == "" {
		return true
	}
	list, avoids := strings.CutPrefix(strings.ToLower(list), "^")
	isNamed := func(item string) bool { return slices.Contains(names, strings.TrimSpace(item)) }
	return slices.ContainsFunc(strings.Split(list, ","), isNamed) != avoids
}

// splitsNode reports whether MPICH is told to take ranks of its node for remote ones. A setting has several prefixes.
func splitsNode(values map[string]string) bool {
	for name, value := range values {
		isSwitch := hasAnySuffix(name, "_NOLOCAL", "_NO_LOCAL", "_ODD_EVEN_CLIQUES", "_EVEN_ODD_CLIQUES")
		isOn := !slices.Contains([]string{"", "0", "no", "off", "false"}, strings.ToLower(value))
		hasCliques := strings.HasSuffix(name, "_NUM_CLIQUES") && isAboveOne(value)
		if (isSwitch && isOn) || hasCliques {
			return true
		}
	}
	return false
}

// mayUseUDP is false for the transports that have no such protocol, where a UDP socket is the program's own.
func mayUseUDP(transport string) bool {
	return !slices.Contains([]string{"ob1", "ucx", "ch4:ucx", "ch3"}, transport)
}

func hasAnySuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

func isAboveOne(text string) bool {
	number, _ := strconv.Atoi(text)
	return number > 1
}
