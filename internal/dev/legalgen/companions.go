package legalgen

import "strings"

// companion is a library in another language, through which fragments reach that language's waits.
type companion struct {
	// prefix starts the names of its functions.
	prefix   string
	source   string
	compiler string
	file     string
}

var companions = []companion{
	{prefix: "cxx_", source: "futures.cpp", compiler: "g++", file: "libfutures.so"},
	{prefix: "fortran_", source: "units.f90", compiler: "gfortran", file: "libunits.so"},
}

// neededCompanions lists those that the program calls.
func (p *Program) neededCompanions() []companion {
	var text strings.Builder
	for _, m := range p.modules {
		text.WriteString(m.text.String())
	}
	var needed []companion
	for _, c := range companions {
		if strings.Contains(text.String(), c.prefix) {
			needed = append(needed, c)
		}
	}
	return needed
}
