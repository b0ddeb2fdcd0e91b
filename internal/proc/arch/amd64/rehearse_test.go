package amd64

import (
	"encoding/binary"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// In a rehearsal rbx points to flags that are all 0, and the stack has a page below rsp and one above.
const flagsAt, stackAt = 0x3000, 0x9000

func rehearsalAt(pc target.Address) arch.Rehearsal {
	var registers arch.Registers
	for register := range registerCount {
		registers.Set(register, 0)
	}
	registers.Set(rbx, flagsAt)
	registers.Set(rsp, stackAt)
	return arch.Rehearsal{
		PC:        pc,
		Registers: registers,
		StackEnd:  stackAt + 64,
		RoleOf:    func(target.Address) arch.CodeRole { return arch.Own },
	}
}

func spinMemory() fakeproc.Memory {
	return fakeproc.Memory{flagsAt: make([]byte, 4096), stackAt - 4096: make([]byte, 8192)}
}

func TestARehearsalFindsOnlyTheLoopsThatChangeNothing(t *testing.T) {
	first, both := []target.Address{flagsAt}, []target.Address{flagsAt, flagsAt + 4}
	cases := []struct {
		name, listing string
		tested        []target.Address
	}{
		{"load and test", "8b 03  85 c0  74 fa", first},
		{"two flags in one test", "8b 03  0b 43 04  74 f9", both},
		{"two tests", "83 3b 00  75 06  83 7b 04 00  74 f5", both},
		{"a fence on the stack", "f0 48 83 0c 24 00  83 3b 00  74 f5", first},
		{"through a local", "8b 03  89 44 24 08  83 7c 24 08 00  74 f3", first},
		{"through a byte", "83 3b 00  0f 94 c0  84 c0  75 f6", first},
		{"through a helper", "e8 05 00 00 00  85 c0  74 f7  cc  8b 03  c3", first},
		{"a scan", "31 c9  83 3c 8b 00  75 09  ff c1  83 f9 02  7c f3  eb ef", both},
		{"with sched_yield", "b8 18 00 00 00  0f 05  83 3b 00  74 f4", first},
		{"with another system call", "b8 27 00 00 00  0f 05  83 3b 00  74 f4", nil},
		{"a counter in a register", "ff c1  83 3b 00  74 f9", nil},
		{"a counter on the stack", "ff 44 24 08  83 3b 00  74 f7", nil},
		{"a shared store", "c7 43 04 01 00 00 00  83 3b 00  74 f4", nil},
		{"floating point", "f2 0f 58 c1  83 3b 00  74 f7", nil},
		{"the clock", "0f 31  83 3b 00  74 f9", nil},
		{"a flag that lets it go", "83 3b 00  75 fb", nil},
		{"a spin that lies ahead", "90  83 3b 00  74 fb", nil},
	}
	for _, c := range cases {
		analyser, _ := load(spinMemory(), c.listing)
		circuit, found := analyser.Rehearse(rehearsalAt(codeAt))
		expect(t, c.name, circuit.Tested, c.tested)
		expect(t, c.name+" is a circuit", found, c.tested != nil)
	}
}

func TestACircuitIsTheSameWhereverItIsEnteredButNotInAnotherRound(t *testing.T) {
	memory := spinMemory()
	analyser, _ := load(memory, `
		8b 03        ; 1000 mov eax, [rbx]
		89 44 24 08  ; 1002 mov [rsp+8], eax
		85 c0        ; 1006 test eax, eax
		74 f6        ; 1008 je 1000
	`)
	want, _ := analyser.Rehearse(rehearsalAt(codeAt))
	for _, pc := range []target.Address{0x1002, 0x1006, 0x1008} {
		circuit, _ := analyser.Rehearse(rehearsalAt(pc))
		expect(t, "from "+pc.String(), circuit, want)
	}
	// The counter of an outer loop shares its word with the local.
	binary.LittleEndian.PutUint32(memory[stackAt-4096][4096+12:], 1)
	if later, found := analyser.Rehearse(rehearsalAt(codeAt)); !found || later.Digest == want.Digest {
		t.Errorf("in the next round the circuit is %+v, as it was", later)
	}
}

func TestAWrongGuessOfTheFlagsLeavesNoTraceInACircuit(t *testing.T) {
	analyser, _ := load(spinMemory(), `
		83 3b 01        ; 1000 cmp dword [rbx], 1
		74 02           ; 1003 je 1007
		eb f9           ; 1005 jmp 1000
		ba 01 00 00 00  ; 1007 mov edx, 1
		eb f2           ; 100c jmp 1000
	`)
	want, _ := analyser.Rehearse(rehearsalAt(codeAt))
	atBranch, _ := analyser.Rehearse(rehearsalAt(0x1003))
	expect(t, "the circuit", atBranch, want)
}

func TestConditionsAfterAComparisonAreThoseOfGo(t *testing.T) {
	numbers := []uint32{0, 1, 2, 1<<31 - 1, 1 << 31, 1<<32 - 1}
	for _, a := range numbers {
		for _, b := range numbers {
			x, y := int32(a), int32(b)
			want := map[x86asm.Op]bool{
				x86asm.JE: a == b, x86asm.JNE: a != b, x86asm.JS: x-y < 0, x86asm.JNS: x-y >= 0,
				x86asm.JL: x < y, x86asm.JGE: x >= y, x86asm.JLE: x <= y, x86asm.JG: x > y,
				x86asm.JB: a < b, x86asm.JAE: a >= b, x86asm.JBE: a <= b, x86asm.JA: a > b,
			}
			got := map[x86asm.Op]bool{}
			for _, known := range conditions {
				got[known.jump] = known.condition.HoldsFor(flagsOf(x86asm.SUB, 4, uint64(a), uint64(b), uint64(a-b)))
			}
			expect(t, "conditions", got, want)
		}
	}
}

// BenchmarkRehearsalOfACountingLoop is what a thread that counts adds to a stop.
func BenchmarkRehearsalOfACountingLoop(b *testing.B) {
	analyser, _ := load(spinMemory(), "ff 44 24 08  8b 03  85 c0  74 f6")
	for b.Loop() {
		analyser.Rehearse(rehearsalAt(codeAt))
	}
}
