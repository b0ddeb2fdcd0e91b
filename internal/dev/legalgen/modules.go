package legalgen

import (
	"math/rand/v2"
	"strings"
)

// place is one of the files that a program's code is loaded from.
type place int

const (
	executable place = iota
	library
	preloaded
)

var placeNames = []string{"executable", "library", "preloaded"}

func (p place) String() string { return placeNames[p] }

// module is the source of a place, and how it is built.
type module struct {
	file  string
	flags []string
	text  strings.Builder
}

func (m *module) add(text string) { m.text.WriteString(text) }

func (m *module) isEmpty() bool { return m.text.Len() == 0 }

// drawModules names some libraries like a runtime's, since a name is no evidence.
func drawModules(random *rand.Rand) map[place]*module {
	return map[place]*module{
		executable: {
			file:  "program",
			flags: drawFlags(random, "-g", "-g", "-g0", "-g0", "-s"),
		},
		library: {
			file:  oneOf(random, "libsolver.so", "libsolver.so", "libmpi_helpers.so", "libompute.so"),
			flags: drawFlags(random, "-s", "-s", "-s", "-g"),
		},
		preloaded: {
			file:  oneOf(random, "libprofile.so", "libmpitrace.so"),
			flags: drawFlags(random, "-s", "-s", "-g"),
		},
	}
}

func drawFlags(random *rand.Rand, symbols ...string) []string {
	flags := []string{oneOf(random, "-O0", "-O1", "-O2", "-O2", "-O3"), oneOf(random, symbols...)}
	if chance(random, 20) {
		flags = append(flags, "-fno-plt")
	}
	return flags
}

// drawHome mostly keeps a fragment with its caller.
func drawHome(random *rand.Rand, caller place) place {
	if chance(random, 70) {
		return caller
	}
	return oneOf(random, executable, library)
}
