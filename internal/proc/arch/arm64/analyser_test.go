package arm64_test

import (
	"debug/elf"
	"encoding/binary"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/arm64"
	"github.com/rankscope/rankscope/pkg/target"
)

// In every test the code lies at codeAt, `data` names a page of its own, and the stack has a page on each side of sp.
const codeAt, dataAt, stackAt = 0x1000, 0x3000, 0x9000

const fp, lr, sp arch.Register = 29, 30, 31

// program is a listing in memory.
type program struct {
	arch.Analyser
	memory fakeproc.Memory
	code   arch.Code
	labels map[string]target.Address
}

// assemble takes instructions that are separated by semicolons.
func assemble(t *testing.T, listing string) program {
	t.Helper()
	const compiler = "aarch64-linux-gnu-gcc"
	testjob.Need(t, compiler)
	path := filepath.Join(t.TempDir(), "program")
	command := exec.Command(compiler, "-nostdlib", "-static", "-march=armv8.5-a+sve", "-x", "assembler", "-",
		"-o", path, "-Wl,-Ttext=0x1000,--defsym=data=0x3000,-e,0x1000,--build-id=none")
	command.Stdin = strings.NewReader(listing + "\n")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	text, _ := file.Section(".text").Data()
	p := program{code: arch.Code{Start: codeAt, Size: int64(len(text))}, labels: map[string]target.Address{}}
	symbols, _ := file.Symbols()
	for _, symbol := range symbols {
		p.labels[symbol.Name] = target.Address(symbol.Value)
	}
	p.memory = fakeproc.Memory{
		codeAt:         append(text, make([]byte, 4096-len(text))...),
		dataAt:         make([]byte, 4096),
		stackAt - 4096: make([]byte, 8192),
	}
	p.Analyser = arm64.Processor{}.Analyser(p.memory)
	return p
}

func (p program) put(at target.Address, words ...uint64) {
	for start, block := range p.memory {
		if at >= start && at < start.Add(int64(len(block))) {
			_, _ = binary.Encode(block[at-start:], binary.LittleEndian, words)
		}
	}
}

type values map[arch.Register]uint64

func (v values) registers() arch.Registers {
	var registers arch.Registers
	for register, number := range v {
		registers.Set(register, number)
	}
	return registers
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// lost stands for a number that is not known.
const lost = uint64(0xdeadbeef)

func orLost[T ~uint64](number T, known bool) uint64 {
	if !known {
		return lost
	}
	return uint64(number)
}

const outlinedCAS = `
	cas: bti c; adrp x16, data; ldrb w16, [x16, #4000]; cbz w16, 9f; casa w0, w1, [x2]; ret
	9: mov w16, w0; 8: ldaxr w0, [x2]; cmp w0, w16; b.ne 7f; stxr w17, w1, [x2]; cbnz w17, 8b; 7: ret`

func TestAStubGivesItsSlot(t *testing.T) {
	const body = "adrp x16, data; ldr x17, [x16, #24]; add x16, x16, #24;"
	for listing, want := range map[string]uint64{
		body + "br x17":                                  dataAt + 24,
		"bti c;" + body + "autia1716; br x17":            dataAt + 24,
		"mov x0, #1;" + body + "br x17":                  lost,
		body + "blr x17":                                 lost,
		"adrp x16, data; add x16, x16, #24; br x16; nop": lost,
	} {
		expect(t, listing, orLost(assemble(t, listing).StubSlot(codeAt)), want)
	}
}

func TestEachInstructionOfAStubGivesItsOwnSlot(t *testing.T) {
	p := assemble(t, `
		adrp x16, data; ldr x17, [x16, #24]; add x16, x16, #24; br x17
		adrp x16, data; ldr x17, [x16, #32]; add x16, x16, #32; br x17
		br x17`)
	for i, want := range []uint64{24, 24, 24, 24, 32, 32, 32, 32} {
		expect(t, "slot", orLost(p.StubSlot(codeAt+target.Address(4*i))), dataAt+want)
	}
	expect(t, "after the stubs", orLost(p.StubSlot(codeAt+32)), lost)
}

func TestACallHasASlotOnlyIfEveryPathLoadsIt(t *testing.T) {
	for listing, want := range map[string]target.Address{
		"adrp x3, data; mov x0, #1; ldr x3, [x3, #16]; blr x3; after: ret":            dataAt + 16,
		"adrp x3, data; ldr x3, [x3, #16]; 1: blr x3; after: ldr x3, [x19]; b 1b":     0,
		"adrp x3, data; ldr x3, [x3, #16]; ldr x3, [x3, #8]; blr x3; after: ret":      0,
		"adrp x19, data; ldr x19, [x19, #16]; bl after; blr x19; after: ret; nop;nop": 0,
	} {
		p := assemble(t, listing)
		call, _ := p.CallBefore(p.labels["after"])
		expect(t, listing, call.Slot, want)
	}
}

func TestCodeWithoutRulesIsLeftByItsReturn(t *testing.T) {
	const caller = 0x7000
	inLeaf := values{sp: stackAt, lr: caller, 19: 5}
	cases := []struct {
		name, listing string
		registers     values
		want          []uint64
	}{
		{"a leaf", "here: add x0, x0, #1; ret", inLeaf, []uint64{caller, stackAt, 5}},
		{"a stub", "adrp x16, data; here: ldr x17, [x16]; br x17", inLeaf, []uint64{caller, stackAt, 5}},
		{
			"a prologue", "here: stp x19, x30, [sp, #-32]!; mov x19, #0; blr x0; ldp x19, x30, [sp], #32; retaa",
			inLeaf, []uint64{caller, stackAt, 5},
		},
		{
			"a frame of varying size",
			"blr x8; here: mov sp, x29; ldp x19, x20, [sp], #16; ldp x29, x30, [sp], #16; ret",
			values{sp: stackAt - 64, fp: stackAt}, []uint64{caller, stackAt + 32, 6},
		},
		{"a call that never returns", "here: blr x0; add x0, x0, #1; ret", inLeaf, nil},
		{"a jump table", "here: br x0", inLeaf, nil},
	}
	for _, c := range cases {
		p := assemble(t, c.listing)
		p.put(stackAt, 6, 0, 0, caller)
		var got []uint64
		if found, ok := p.Leave(p.labels["here"], c.registers.registers()); ok {
			got = []uint64{uint64(found.PC), orLost(found.Registers.Get(sp)), orLost(found.Registers.Get(19))}
		}
		expect(t, c.name, got, c.want)
	}
}

func TestThreadLocalMembersAreFoundInEachModel(t *testing.T) {
	const member = "ldr x1, [x0, #88]; cbz x1, 1f; ldrb w0, [x1, #213]; 1: ret"
	for _, start := range []string{
		"adrp x0, data; ldr x0, [x0, #8]; mrs x1, tpidr_el0; add x0, x1, x0;",
		"movz x0, #0, lsl #16; movk x0, #0x1020; mrs x1, tpidr_el0; add x0, x1, x0;",
		"mrs x0, tpidr_el0; add x0, x0, #1, lsl #12; add x0, x0, #0x20;",
	} {
		p := assemble(t, start+member)
		p.put(dataAt+8, 0x1020)
		outer, inner := p.ThreadLocalMember(p.code)
		expect(t, start, []int64{p.ThreadLocalOffset(p.code), outer, inner}, []int64{0x1020, 88, 213})
	}
}

func TestAnOffsetMayBeSpreadOverInstructions(t *testing.T) {
	p := assemble(t, `stp x29, x30, [sp, #-16]!; sub x0, x0, #0x110; ldr w1, [x0]
		mov x2, #0x2340; ldr x1, [x3, x2]; stp x4, x5, [x6, #16]; str q0, [x7, #64]; ret`)
	expect(t, "used", slices.Collect(p.FieldsUsed(p.code)), []int64{-0x110, 0, 0x2340, 16, 24, 64})
	expect(t, "stored", p.FieldsStored(p.code), map[int64]bool{16: true, 24: true, 64: true, 72: true})
	expect(t, "of argument 5", p.FieldsStoringArgument(p.code, 5), []int64{24})
}

func TestNeitherAPoolsHeaderNorTheFrameCountsAmongTheStoredFields(t *testing.T) {
	p := assemble(t, `mov x29, sp; b later; earlier: str x5, [x29, #96]; ret
		later: ldr x24, [x0]; str x0, [x24], #8; str x1, [x24, #176]; b earlier`)
	expect(t, "stored", p.FieldsStored(p.code), map[int64]bool{0: true, 176: true})
}

func TestAPageLastsOverAReturnToWhereAJumpLeads(t *testing.T) {
	p := assemble(t, `adrp x19, data; cbz x0, other; ldp x19, x20, [sp]; ret
		other: add x0, x19, #32; ldr x1, [x19, #8]; ret; add x0, x19, #48`)
	expect(t, "references", slices.Collect(p.References(p.code)), []arch.Reference{
		{Kind: arch.BranchedTo, Address: p.labels["other"]},
		{Kind: arch.AddressTaken, Address: dataAt + 32},
		{Kind: arch.ValueCopied, Address: dataAt + 8},
	})
	expect(t, "a slot", p.MayMention(p.code, dataAt+8), true)
	expect(t, "another slot", p.MayMention(p.code, dataAt+72), false)
}

func TestTheHelperOfAnAtomicOperationCountsAsThat(t *testing.T) {
	p := assemble(t, "adrp x2, data; add x2, x2, #64; mov w0, #0; bl cas; end: ret;"+outlinedCAS)
	accesses := slices.Collect(p.LookAhead(codeAt, arch.Registers{}, 20))
	expect(t, "accesses", len(accesses), 1)
	expect(t, "address", accesses[0].At, dataAt+64)
	expect(t, "branches", len(slices.Collect(p.Branches(arch.Code{Start: codeAt, Size: 20}))), 0)
	expect(t, "returns to", p.FollowsCall(p.labels["end"]), true)
}

func TestASpinIsALoopThatRereadsOneAddress(t *testing.T) {
	for listing, want := range map[string]arch.Spin{
		"1: ldr w1, [x19]; cbnz w1, 1b":                  {At: dataAt, Pauses: true},
		"1: ldar w1, [x0]; add x0, x19, #4; cbnz w1, 1b": {At: dataAt + 4, Computes: true},
		"1: add x2, x2, #1; ldr w1, [x19]; cmp w1, #2; b.eq 1b": {
			At: dataAt, Pauses: true, Computes: true,
		},
		"1: ldr x19, [x19]; cbnz x19, 1b":                                    {},
		"1: ldr w1, [x19], #4; cbnz w1, 1b":                                  {},
		"1: ldr w1, [x19]; str w1, [x19]; cbnz w1, 1b":                       {},
		"1: ldr w1, [x19]; ldr w2, [x19, #4]; cmp w1, w2; b.eq 1b; nop; nop": {},
	} {
		spin, _ := assemble(t, listing).SpinAt(codeAt, values{0: 1, 19: dataAt}.registers())
		expect(t, listing, spin, want)
	}
}

func TestARehearsalFindsOnlyTheLoopsThatChangeNothing(t *testing.T) {
	first, both := []target.Address{dataAt}, []target.Address{dataAt, dataAt + 4}
	for listing, want := range map[string][]target.Address{
		"1: ldr w0, [x19]; cbz w0, 1b":                                                first,
		"1: ldp w0, w1, [x19]; cmp w0, #0; ccmp w1, #0, #0, eq; b.eq 1b":              both,
		"1: dmb ish; ldr w0, [x19]; str w0, [sp, 8]; ldr w1, [sp, 8]; cbz w1, 1b":     first,
		"1: bl 2f; tbz w0, #0, 1b; 2: paciasp; ldar w0, [x19]; autiasp; ret":          first,
		"1: mov w0, 1; mov x2, x19; bl cas; cmp w0, 1; b.ne 1b; udf 0;" + outlinedCAS: first,
		"1: mov x8, #124; svc #0; ldr w0, [x19]; cbz w0, 1b":                          first,
		"1: mov x8, #172; svc #0; ldr w0, [x19]; cbz w0, 1b":                          nil,
		"1: add x1, x1, #1; ldr w0, [x19]; cbz w0, 1b":                                nil,
		"1: mov w1, #1; str w1, [x19, #4]; ldr w0, [x19]; cbz w0, 1b":                 nil,
		"1: fadd d0, d0, d1; ldr w0, [x19]; cbz w0, 1b":                               nil,
		"1: mrs x1, cntvct_el0; ldr w0, [x19]; cbz w0, 1b":                            nil,
		"1: ldr w0, [x19]; cbnz w0, 1b":                                               nil,
	} {
		start := values{}
		for register := range arch.MaxRegisters {
			start[register] = 0
		}
		start[19] = dataAt
		start[sp] = stackAt
		circuit, _ := assemble(t, listing).Rehearse(arch.Rehearsal{
			PC:        codeAt,
			Registers: start.registers(),
			StackEnd:  stackAt + 64,
			RoleOf:    func(target.Address) arch.CodeRole { return arch.Own },
		})
		expect(t, listing, circuit.Tested, want)
	}
}

func TestArgumentsAreRecoveredFromWhatTheCallerKeeps(t *testing.T) {
	const prologue, frameSize = "stp x29, x30, [sp, #-48]!; mov x29, sp;", 48
	for body, want := range map[string]uint64{
		"mov w7, #0x405; movk w7, #0x4c00, lsl #16":                         0x4c000405,
		"adrp x7, data; add x7, x7, #16":                                    dataAt + 16,
		"add x7, sp, #24":                                                   stackAt + 24,
		"mov x19, x0; add x7, x0, #8":                                       108,
		"stp x0, x1, [sp, #32]; mov x7, x1":                                 41,
		"add w7, w19, #1; mov w1, #7; udiv w2, w7, w1; msub w7, w2, w1, w7": 3,
		"ldr w7, [sp, #40]; str wzr, [sp, #40]":                             lost,
		"mov x7, #1; cbz x0, 1f; mov x7, #2; 1:":                            lost,
		"mov x7, #1; bl after":                                              lost,
		"mov x7, #1; fmov x7, d0":                                           lost,
	} {
		p := assemble(t, prologue+body+"; blr x9; after: ret")
		p.put(stackAt+40, 41)
		activation := arch.Activation{
			Memory:    p.memory,
			Registers: values{19: 100}.registers(),
			SP:        stackAt,
			CFA:       stackAt + frameSize,
		}
		flow := p.Dataflow(p.code, nil)
		state, _ := flow.BeforeCall(p.labels["after"])
		number, known := state.Passed(activation, 7, 4)
		if !known {
			number, known = flow.Replay(p.labels["after"], activation, 7, 4)
		}
		expect(t, body, orLost(number, known), want)
	}
}

func TestALoopIsCountedByAVariableThatLasts(t *testing.T) {
	for step, want := range map[string]arch.Rounds{
		"add w19, w19, #1": {},
		"ldr w0, [sp, #28]; add w0, w0, #1; str w0, [sp, #28]":              {},
		"adrp x1, data; ldr w0, [x1, #8]; add w0, w0, #1; str w0, [x1, #8]": {Counters: []target.Address{dataAt + 8}},
		"add w0, w0, #1": {Uncounted: true},
		"ldr w0, [sp, #28]; add w0, w0, #1; str w0, [sp, #24]": {Uncounted: true},
		"adrp x19, data; add x19, x19, #8":                     {Uncounted: true},
	} {
		p := assemble(t, "sub sp, sp, #32; 1: blr x20; after:"+step+"; b 1b")
		expect(t, step, p.Dataflow(p.code, nil).RoundsOf(p.labels["after"]), want)
	}
}
