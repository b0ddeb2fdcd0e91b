package amd64

// This file runs an interpreter until its state repeats. A loop that counts or computes never gets there.

import (
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// Rehearse implements [arch.WaitAnalyser].
func (a analyser) Rehearse(rehearsal arch.Rehearsal) (arch.Circuit, bool) {
	// A target does not give the processor's flags, so a branch that comes before any test is tried each way. A wrong
	// one may lead back to the circuit too, but with other leftovers in the registers.
	for _, guess := range []flags{zero, 0, less | sign | carry} {
		cpu, ok := newInterpreter(a, rehearsal, guess)
		if !ok {
			break
		}
		circuit, found := cpu.findCircuit()
		if cpu.guessedAt == 0 || cpu.round.repeatsGuess {
			return circuit, found
		}
	}
	return arch.Circuit{}, false
}

func (c *interpreter) findCircuit() (arch.Circuit, bool) {
	if !c.runUntilRepeated() {
		return arch.Circuit{}, false
	}
	return c.goRound(), true
}

// The process stands still meanwhile, so the steps are bounded. Each word that a loop reads earns it more, up to two
// looks at a flag of each of 256 threads in code that is not optimised.
const fewestSteps, stepsPerWord, mostSteps = 1500, 64, 10000

// runUntilRepeated reports whether the thread comes to its first instruction twice in the same state.
func (c *interpreter) runUntilRepeated() bool {
	seen := map[uint64]bool{}
	for steps := 0; steps < min(fewestSteps+stepsPerWord*len(c.words), mostSteps); steps++ {
		if !c.step() {
			return false
		}
		if c.pc != c.PC {
			continue
		}
		state := c.digestWithStack()
		if seen[state] {
			return true
		}
		seen[state] = true
	}
	return false
}

// goRound takes the circuit once more, and describes it.
func (c *interpreter) goRound() arch.Circuit {
	start := c.digestWithStack()
	c.round = round{tested: map[target.Address]bool{}, stored: map[target.Address]uint64{}}
	for range mostSteps {
		c.round.SP = max(c.round.SP, target.Address(c.registers[rsp].number))
		c.round.Digest += c.digest()
		if !c.step() || c.pc == c.PC && c.digestWithStack() == start {
			break
		}
	}
	circuit := c.round.Circuit
	circuit.Tested = slices.Sorted(maps.Keys(c.round.tested))
	circuit.Digest += c.digestOfFrames()
	return circuit
}

// round is what an interpreter notes of a circuit. Its maps are nil until there is one.
type round struct {
	arch.Circuit
	tested map[target.Address]bool
	// repeatsGuess says that the circuit takes the way that was guessed.
	repeatsGuess bool
	// stored has the bits that are written, for each word of the stack.
	stored map[target.Address]uint64
}

func (c *interpreter) digest() uint64 {
	sum := uint64(c.pc)
	for i := range c.registers {
		sum = mix(sum, c.registers[i].number)
	}
	return sum
}

func (c *interpreter) digestWithStack() uint64 {
	return mix(mix(c.digest(), c.changes), uint64(c.flags))
}

// digestOfFrames covers the variables that the loop leaves alone, such as the counter of a loop around it.
func (c *interpreter) digestOfFrames() uint64 {
	const mostBytes = 2048
	var sum uint64
	for at := c.round.SP; at < min(c.StackEnd, c.round.SP+mostBytes); at += arch.WordSize {
		word, _ := arch.Load(c.analyser.memory, at, arch.WordSize)
		sum = mix(sum, word&^c.round.stored[at])
	}
	return sum
}

// mix hashes two numbers.
func mix(a, b uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	a = (a ^ a>>29) * goldenRatio
	a = (a ^ a>>32 ^ b) * goldenRatio
	return a ^ a>>31
}
