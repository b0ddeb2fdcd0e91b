package launchenv

import (
	"slices"
	"strings"
)

// FamilyOfProgram recognises the programs that are the parents of ranks, by their names up to the first dot.
func FamilyOfProgram(name string) Family {
	// Open MPI can install its own copy of PRRTE with this prefix.
	name = strings.TrimPrefix(name, "ompi-")
	for i := range launchers {
		if slices.Contains(launchers[i].daemons, name) {
			return launchers[i].family
		}
	}
	return NoFamily
}

// IsCommand recognises the programs with which a user starts ranks, by their names up to the first dot.
func IsCommand(name string) bool {
	return slices.ContainsFunc(launchers, func(l launcher) bool { return slices.Contains(l.commands, name) })
}

// IsLauncher recognises, by its name, any program on the way from the user's command to a rank.
func IsLauncher(name string) bool {
	program, _, _ := strings.Cut(name, ".")
	return FamilyOfProgram(program) != NoFamily || IsCommand(program)
}

// StartsWithoutPause reports whether a launcher's daemon is known never to sleep between two ranks that it starts.
func (f Family) StartsWithoutPause() bool {
	return slices.ContainsFunc(launchers, func(l launcher) bool { return l.family == f && l.withoutPause })
}
