package amd64

import (
	"testing"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

func TestVzeroupperHasThreeBytes(t *testing.T) {
	analyser, _ := load(fakeproc.Memory{}, "c5 f8 77 c3")
	inst, _ := analyser.Instruction(codeAt)
	expect(t, "successors", inst.Successors, []target.Address{codeAt + 3})
}

func TestAMachineLosesWhatDiffersBetweenTwoRounds(t *testing.T) {
	const variables = 0x8000
	const increment, loadFirst, loadSecond = "83 04 24 01 ", "8b 3c 24 ", "8b 74 24 04"
	memory := fakeproc.Memory{variables: fakeproc.Hex("05 00 00 00 07 00 00 00")}
	analyser, _ := load(memory, increment+loadFirst+loadSecond)

	machine := analyser.Emulate(arch.Registers{}, variables)
	afterRound := machine.Clone()
	afterRound.Step(codeAt)
	expect(t, "the counter", orLost(afterRound.Load(variables, 4)), 6)
	expect(t, "a loss", machine.Meet(afterRound), true)
	expect(t, "another loss", machine.Meet(afterRound), false)

	machine.Step(codeAt + 4)
	machine.Step(codeAt + 7)
	expect(t, "the counter", orLost(machine.Argument(0)), lost)
	expect(t, "its neighbour", orLost(machine.Argument(1)), 7)
}
