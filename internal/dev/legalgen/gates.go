package legalgen

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// Keeper is the program that opens gates. It is a process of its own, because a thread in the job that did
// so could always act, and would hide every false deadlock.
type Keeper struct{ program string }

func gateSources() map[string]string {
	files := map[string]string{}
	for _, name := range []string{"legal.h", "keeper.c"} {
		text, _ := sources.ReadFile("c/" + name)
		files[name] = string(text)
	}
	return files
}

// BuildKeeper compiles it. One serves any number of jobs.
func BuildKeeper(t testing.TB) Keeper {
	t.Helper()
	testjob.Need(t, "gcc")
	dir := t.TempDir()
	writeFiles(t, dir, gateSources())
	run(t, dir, "gcc", "-pthread", "-o", "keeper", "keeper.c")
	return Keeper{program: filepath.Join(dir, "keeper")}
}

// Gates are those of one job.
type Gates struct {
	keeper Keeper
	dir    string
}

// NewGates makes them, all closed.
func (k Keeper) NewGates(t testing.TB) Gates {
	t.Helper()
	gates := Gates{keeper: k, dir: t.TempDir()}
	run(t, gates.dir, k.program)
	return gates
}

// Held is the thread that stood at a gate.
type Held struct {
	Rank   int
	Thread int
}

// Open releases the thread of a stall. It fails the test if that has not stayed until now.
func (g Gates) Open(t testing.TB, stall Stall) Held {
	t.Helper()
	var held Held
	_, err := fmt.Sscan(run(t, g.dir, g.keeper.program, strconv.Itoa(stall.Number)), &held.Rank, &held.Thread)
	check(t, err)
	return held
}
