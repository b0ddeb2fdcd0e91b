// Package legalgen writes random C programs that are legal and must end, and that stall several times on the way.
//
// A program is a row of stalls, and a stall is a tree of fragments. A fragment makes threads or ranks wait for
// each other, and has slots: places where it may be slow. Other fragments fill some slots, and exactly one slot of the
// tree holds its thread until a gate is opened from outside. Each fragment ends if its slots do, whatever MPI
// buffers, so the program does too. fragments/README.md says how to add one.
package legalgen

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// MaxStalls is the number of gates in c/legal.h.
const MaxStalls = 10

// Program is the source of one job.
type Program struct {
	Platform Platform
	// Ranks is 1 without MPI.
	Ranks int
	// Env has the variables that the program needs or was drawn with.
	Env    []string
	Stalls []Stall

	start   start
	modules map[place]*module
}

// Stall is one planned hold.
type Stall struct {
	// Number counts from 0, in the order in which the stalls happen.
	Number int
	// Path names each fragment and slot from the outermost one to the hold.
	Path []string
	// Entry is the C function that runs it.
	Entry string
}

// Announcement is what the job prints once the thread is held.
func (s Stall) Announcement() string { return fmt.Sprintf("held at gate %d.", s.Number) }

func (s Stall) String() string { return strings.Join(s.Path, " > ") }

// generator is the state while one program is written.
type generator struct {
	*Program
	random *rand.Rand
	// families are the ones that this program draws from.
	families  []family
	used      map[string]bool
	fragments int
}

// Generate writes a program. The same arguments give the same one.
func Generate(seed uint64, platform Platform, stalls int) (*Program, error) {
	if stalls < 1 || stalls > MaxStalls {
		return nil, fmt.Errorf("a program has 1 to %d stalls, not %d", MaxStalls, stalls)
	}
	random := rand.New(rand.NewPCG(seed, 0))
	start := drawStart(random, platform)
	g := &generator{
		Program: &Program{
			Platform: platform,
			Ranks:    drawRanks(random, platform),
			Env:      append(drawOpenMPSettings(random, platform), drawMPISettings(random, platform, start)...),
			start:    start,
			modules:  drawModules(random),
		},
		random:   random,
		families: drawFamilies(random),
		used:     map[string]bool{},
	}
	for number := range stalls {
		err := g.addStall(number, number == stalls-1)
		if err != nil {
			return nil, err
		}
	}
	return g.Program, nil
}

func (g *generator) addStall(number int, last bool) error {
	stall := &Stall{Number: number}
	everyone := scope{comm: worldComm, last: last, module: executable}
	for rank := range g.Ranks {
		everyone.members = append(everyone.members, rank)
	}
	if !g.Platform.hasMPI() {
		everyone.comm = noComm
	}
	frame := g.drawFrom(everyone, frames, endings)
	depth := oneOf(g.random, 1, 1, 1, 2, 2, 3)
	if frame.has("last") {
		// An ending is a look-alike of a deadlock by itself, and a frame is not.
		depth--
	}
	entry, err := g.write(frame, everyone, route{stall: stall, depth: depth})
	stall.Entry = entry
	g.Stalls = append(g.Stalls, *stall)
	return err
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func chance(random *rand.Rand, percent int) bool { return random.IntN(100) < percent }
