// Package launchenv reads a process's place in its job from the variables that launchers set. Unlike MPIR,
// they exist in every launcher and in core files. The table in launchers.go has a row for each launcher.
package launchenv

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"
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

// Variables lists all that [Places] looks at. The caller must not change the list.
var Variables = sync.OnceValue(func() []string {
	names := slices.Clone(variablesBesideColumns)
	for _, l := range launchers {
		names = slices.Concat(names, l.sign, l.rank, l.size, l.localSize, l.name, l.socket)
	}
	slices.Sort(names)
	return slices.Compact(names)
})

// IsVariable reports whether a name is among [Variables].
func IsVariable(name string) bool {
	_, found := slices.BinarySearch(Variables(), name)
	return found
}

// Pick takes from an environment what [Places] looks at.
func Pick(environment []string) map[string]string {
	values := map[string]string{}
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		if IsVariable(name) {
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
	// Parent is the name of the world that has spawned this one, where Open MPI has.
	Parent string
	// NeedsMPI marks a number that a scheduler gives to any task, also to a shell. It is a rank only in an MPI program.
	NeedsMPI bool
	// ByRANK marks a rank of torchrun or its like, which need have no MPI.
	ByRANK bool
	Origin
}

// Origin is what any process may know of who started it. Each field may be empty.
type Origin struct {
	// SlurmJob and Step are Slurm's ids.
	SlurmJob, Step string
	// Run is the mark of [Marked].
	Run string
}

// Places lists the place that each launcher has given a process, with the likeliest first.
// It has several if one launcher runs inside another, or if a launcher sets the variables of another too.
func Places(environment map[string]string) []Place {
	if len(environment) == 0 {
		return nil
	}
	origin := OriginOf(environment)
	var places []Place
	for i := range launchers {
		if place, found := launchers[i].parse(environment, origin); found {
			places = append(places, place)
		}
	}
	return places
}

// Parse gives the likeliest place, and false for a process that has none, or only one that needs MPI.
// The place's Origin is valid even then.
func Parse(environment map[string]string) (Place, bool) {
	places := Places(environment)
	if len(places) == 0 || places[0].NeedsMPI {
		return Place{Origin: OriginOf(environment)}, false
	}
	return places[0], true
}

// Fits reports whether a place can be that of a rank in a world of some size.
func (p Place) Fits(rank, size int) bool {
	return p.Rank == rank && (p.Size == 0 || p.Size == size)
}

func (l *launcher) parse(environment map[string]string, origin Origin) (Place, bool) {
	isSet := func(name string) bool { return environment[name] != "" }
	hasSign := len(l.sign) == 0 || slices.ContainsFunc(l.sign, isSet)
	rank, hasRank := firstNumber(environment, l.rank...)
	if !hasSign || !hasRank || rank < l.firstRank {
		return Place{}, false
	}
	place := Place{
		Namespace: l.nameOfJob(environment),
		Rank:      rank - l.firstRank,
		Family:    l.family,
		NeedsMPI:  l.needsMPI,
		ByRANK:    slices.Contains(l.rank, "RANK"),
		Origin:    origin,
	}
	place.Size, _ = firstNumber(environment, l.size...)
	place.LocalSize, _ = firstNumber(environment, l.localSize...)
	place.Socket, _ = firstNumber(environment, l.socket...)
	if l.complete != nil && !l.complete(&place, environment) {
		return Place{}, false
	}
	return place, place.Size == 0 || place.Rank < place.Size
}

func (l *launcher) nameOfJob(environment map[string]string) string {
	var parts []string
	for _, variable := range l.name {
		if part := environment[variable]; part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ":")
}

// OriginOf serves for a process that has no place, too.
func OriginOf(environment map[string]string) Origin {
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
