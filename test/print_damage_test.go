package test

import (
	"debug/elf"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// withDamagedDebugInformation gives a copy of a program that runs as well, with some random bytes in one section.
func withDamagedDebugInformation(t *testing.T, program string, random *rand.Rand) string {
	content := []byte(readFile(t, program))
	file, err := elf.Open(program)
	must(t, err)
	defer func() { must(t, file.Close()) }()
	// The types are in the first of these, so it comes twice.
	names := []string{".debug_info", ".debug_info", ".debug_abbrev", ".debug_loclists"}
	section := file.Section(names[random.IntN(len(names))])
	for range 1 + random.IntN(20) {
		content[section.Offset+random.Uint64N(section.Size)] = byte(random.Uint32())
	}
	if random.IntN(4) == 0 {
		// The last entry then ends within a number.
		info := file.Section(".debug_info")
		content[info.Offset+info.Size-1] = 0x80
	}
	path := filepath.Join(t.TempDir(), "damaged")
	must(t, os.WriteFile(path, content, 0o700))
	return path
}

func TestDamagedDebugInformationGivesBoundedAnswers(t *testing.T) {
	const mostBytes = 100_000
	programs := []string{
		testjob.Compile(t, "values/variables.c", "-O2"),
		testjob.CompileWith(t, "g++", "values/variables.cpp", "-O2"),
		testjob.CompileWith(t, "gfortran", "values/variables.f90", "-O2"),
	}
	for seed := range testjob.Rounds(15, 900) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			job := sleeping(t, withDamagedDebugInformation(t, programs[seed%len(programs)], random))
			for _, command := range [][]string{{"stacks", "--locals"}, {"print", "grid"}, {"print", "blocks"}} {
				r := capped(t, append(command, job.Target())...)
				hasPanicked := strings.Contains(r.stdout+r.stderr, "rankscope has failed")
				if r.status > statusFailed || hasPanicked || len(r.stdout) > mostBytes {
					t.Errorf("%v ended with %d:\n%.2000s\n%.2000s", command, r.status, r.stdout, r.stderr)
				}
			}
		})
	}
}
