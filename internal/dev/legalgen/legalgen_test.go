package legalgen

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func generate(t *testing.T, seed uint64, platform Platform) *Program {
	t.Helper()
	program, err := Generate(seed, platform, MaxStalls)
	check(t, err)
	return program
}

func sourcesOf(t *testing.T, program *Program) map[string]string {
	t.Helper()
	files, err := program.Sources()
	check(t, err)
	return files
}

func TestASeedGivesOneProgram(t *testing.T) {
	platform := Platform{MPI: testjob.OpenMPI5(), OpenMP: testjob.GCC()}
	first := sourcesOf(t, generate(t, 1, platform))
	if !maps.Equal(first, sourcesOf(t, generate(t, 1, platform))) {
		t.Error("the same seed gave another program")
	}
	if maps.Equal(first, sourcesOf(t, generate(t, 2, platform))) {
		t.Error("another seed gave the same program")
	}
}

// A fragment whose needs are never met, or that has no slot, would test nothing and not be missed.
func TestEveryFragmentLeadsToAHold(t *testing.T) {
	platforms := []Platform{
		{MPI: testjob.MPICH("mpich-5.0"), OpenMP: testjob.Clang()},
		{MPI: testjob.OpenMPI5(), OpenMP: testjob.GCC()},
		{OpenMP: testjob.GCC()},
	}
	drawn := map[string]bool{}
	for seed := range 600 {
		for _, stall := range generate(t, uint64(seed), platforms[seed%len(platforms)]).Stalls {
			var name string
			for _, step := range stall.Path {
				name, _, _ = strings.Cut(step, " ")
				drawn[name] = true
			}
			if !slices.ContainsFunc(holds.fragments, func(f fragment) bool { return f.name == name }) {
				t.Fatalf("seed %d has a stall without a hold: %s", seed, stall)
			}
		}
	}
	for _, family := range append([]family{frames, endings, holds}, nesting...) {
		for _, f := range family.fragments {
			if !drawn[f.name] {
				t.Errorf("%s of %s is never drawn", f.name, family.name)
			}
		}
	}
}
