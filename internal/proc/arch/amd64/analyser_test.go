package amd64

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// In every test the code lies at 0x1000 and fills no more than a page.
const codeAt = 0x1000

// load returns an analyser of a listing, which it adds to some memory.
func load(memory fakeproc.Memory, listing string) (arch.Analyser, arch.Code) {
	code := fakeproc.Hex(listing)
	const int3 = 0xcc
	page := slices.Repeat([]byte{int3}, 4096)
	copy(page, code)
	memory[codeAt] = page
	return Processor{}.Analyser(memory), arch.Code{Start: codeAt, Size: int64(len(code))}
}

func registersOf(values map[arch.Register]uint64) arch.Registers {
	var registers arch.Registers
	for register, number := range values {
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

func orLost(number uint64, known bool) uint64 {
	if !known {
		return lost
	}
	return number
}

const branches = `
	f3 0f 1e fa        ; 1000 endbr64
	e8 f7 00 00 00     ; 1004 call 1100
	ff 15 f1 0f 00 00  ; 1009 call [2000]
	41 ff d5           ; 100f call r13
	ff d5              ; 1012 call rbp
	ff 50 10           ; 1014 call [rax+10]
	74 e7              ; 1017 je 1000
	ff 25 e9 0f 00 00  ; 1019 jmp [2008]
`

func TestBranchesTellWhereEachCallAndJumpGoes(t *testing.T) {
	analyser, code := load(fakeproc.Memory{}, branches)
	expect(t, "branches", slices.Collect(analyser.Branches(code)), []arch.Branch{
		{Kind: arch.Call, Address: 0x1004, Destination: 0x1100},
		{Kind: arch.Call, Address: 0x1009, Slot: 0x2000},
		{Kind: arch.Call, Address: 0x100f},
		{Kind: arch.Call, Address: 0x1012},
		{Kind: arch.Call, Address: 0x1014},
		{Kind: arch.ConditionalJump, Address: 0x1017, Destination: 0x1000},
		{Kind: arch.Jump, Address: 0x1019, Slot: 0x2008},
	})
}

func TestACallIsFoundFromItsReturnAddress(t *testing.T) {
	analyser, _ := load(fakeproc.Memory{}, branches)
	direct, _ := analyser.CallBefore(0x1009)
	expect(t, "a direct call", direct.Destination, 0x1100)
	throughGOT, _ := analyser.CallBefore(0x100f)
	expect(t, "a call through the GOT", throughGOT.Slot, 0x2000)
	_, ok := analyser.CallBefore(0x1012)
	expect(t, "a call through a register has a destination", ok, false)

	register, _ := analyser.CallRegisterBefore(0x1012)
	expect(t, "the register with a prefix", register, r13)
	register, _ = analyser.CallRegisterBefore(0x1014)
	expect(t, "the register without a prefix", register, rbp)
	_, ok = analyser.CallRegisterBefore(0x1017)
	expect(t, "a call through memory has a register", ok, false)

	expect(t, "after a call through memory", analyser.FollowsCall(0x1017), true)
	expect(t, "after a jump", analyser.FollowsCall(0x1019), false)
}

func TestTheStubsOfEachLinkerShowTheirSlot(t *testing.T) {
	stubs := map[string]string{
		"classic":      "ff 25 fa 0f 00 00",
		"with endbr64": "f3 0f 1e fa  f2 ff 25 f5 0f 00 00",
		"mold":         "f3 0f 1e fa  41 bb 07 00 00 00  ff 25 f0 0f 00 00",
	}
	for name, listing := range stubs {
		analyser, _ := load(fakeproc.Memory{}, listing)
		slot, ok := analyser.StubSlot(codeAt)
		expect(t, name, orLost(uint64(slot), ok), 0x2000)
	}
	analyser, _ := load(fakeproc.Memory{}, "48 8b 05 f9 0f 00 00 ; mov rax, [2000]")
	_, ok := analyser.StubSlot(codeAt)
	expect(t, "a load is a stub", ok, false)
}

func TestTheLastInstructionOfAMappingIsDecoded(t *testing.T) {
	analyser := Processor{}.Analyser(fakeproc.Memory{0x1ffe: fakeproc.Hex("eb fe ; jmp 1ffe")})
	got := slices.Collect(analyser.Branches(arch.Code{Start: 0x1ffe, Size: 2}))
	expect(t, "branches", got, []arch.Branch{{Kind: arch.Jump, Address: 0x1ffe, Destination: 0x1ffe}})
}

func TestAnAccessorShowsItsThreadLocalVariableAndItsMembers(t *testing.T) {
	const minus0xd0 = 0xffffffffffffff30
	analyser, code := load(fakeproc.Memory{0x2000: fakeproc.Words(minus0xd0)}, `
		48 8b 05 f9 0f 00 00  ; 1000 mov rax, [2000]
		64 48 8b 40 58        ; 1007 mov rax, fs:[rax+58]
		48 8b 54 24 08        ; 100c mov rdx, [rsp+8]
		0f b6 80 d5 00 00 00  ; 1011 movzx eax, byte [rax+d5]
		c3
	`)
	expect(t, "offset", analyser.ThreadLocalOffset(code), -0xd0)
	member, inner := analyser.ThreadLocalMember(code)
	expect(t, "members", []int64{member, inner}, []int64{0x58, 0xd5})
}

func TestAnAccessorOfAProgramHasItsThreadLocalOffsetAsAConstant(t *testing.T) {
	for _, listing := range []string{`
		48 c7 c0 30 ff ff ff        ; mov rax, -d0
		64 48 8b 50 58              ; mov rdx, fs:[rax+58]
		0f b6 82 d5 00 00 00        ; movzx eax, byte [rdx+d5]
	`, `
		64 48 8b 14 25 88 ff ff ff  ; mov rdx, fs:[-78]
		0f b6 82 d5 00 00 00        ; movzx eax, byte [rdx+d5]
	`} {
		analyser, code := load(fakeproc.Memory{}, listing)
		member, inner := analyser.ThreadLocalMember(code)
		expect(t, "places", []int64{analyser.ThreadLocalOffset(code) + member, inner}, []int64{-0x78, 0xd5})
	}
}

func TestAnAccessorIsFollowedIntoItsHelper(t *testing.T) {
	analyser, _ := load(fakeproc.Memory{}, `
		e8 01 00 00 00        ; 1000 call 1006
		c3                    ; 1005 ret
		48 8d 15 f3 1f 00 00  ; 1006 lea rdx, [3000]
		48 05 98 00 00 00     ; 100d add rax, 98
		c3
	`)
	function := arch.Code{Start: codeAt, Size: 6}
	expect(t, "address", analyser.FirstAddressTaken(function), 0x3000)
	expect(t, "uses 98", analyser.UsesOffset(function, 0x98), true)
	expect(t, "uses a0", analyser.UsesOffset(function, 0xa0), false)
}

func TestReferencesTellAnAddressFromItsContent(t *testing.T) {
	analyser, code := load(fakeproc.Memory{}, `
		48 8d 15 f9 1f 00 00  ; 1000 lea rdx, [3000]
		ff 35 f3 0f 00 00     ; 1007 push [2000]
		48 8b 47 08           ; 100d mov rax, [rdi+8]
		e9 ea 00 00 00        ; 1011 jmp 1100
	`)
	expect(t, "references", slices.Collect(analyser.References(code)), []arch.Reference{
		{Kind: arch.AddressTaken, Address: 0x3000},
		{Kind: arch.ValueCopied, Address: 0x2000},
		{Kind: arch.BranchedTo, Address: 0x1100},
	})
}

func TestFieldsAreThoseOfStructuresAndNotOfTheStack(t *testing.T) {
	analyser, code := load(fakeproc.Memory{}, `
		8b 87 f4 fe ff ff  ; mov eax, [rdi-10c]
		49 89 cc           ; mov r12, rcx
		48 89 4c 24 08     ; mov [rsp+8], rcx
		4c 89 63 20        ; mov [rbx+20], r12
		0f 11 43 30        ; movups [rbx+30], xmm0
		89 43 40           ; mov [rbx+40], eax
		48 39 43 50        ; cmp [rbx+50], rax
		c3
	`)
	expect(t, "used", slices.Collect(analyser.FieldsUsed(code)), []int64{-0x10c, 8, 0x20, 0x30, 0x40, 0x50})
	expect(t, "stored", analyser.FieldsStored(code), map[int64]bool{0x20: true, 0x30: true, 0x38: true})
	expect(t, "storing the fourth argument", analyser.FieldsStoringArgument(code, 3), []int64{0x20})
	expect(t, "storing the first argument", analyser.FieldsStoringArgument(code, 0), nil)
}

func TestClearingABlockStoresNoField(t *testing.T) {
	analyser, code := load(fakeproc.Memory{}, `
		f3 48 ab     ; rep stosq
		48 89 46 08  ; mov [rsi+8], rax
	`)
	expect(t, "stored", analyser.FieldsStored(code), map[int64]bool{8: true})
}

func TestAFieldsComparandsAreFoundUntilItsRegisterIsReused(t *testing.T) {
	analyser, code := load(fakeproc.Memory{}, `
		48 83 7e 08 0d  ; cmp qword [rsi+8], 13
		48 8b 46 08     ; mov rax, [rsi+8]
		48 83 f8 0f     ; cmp rax, 15
		48 8b 46 10     ; mov rax, [rsi+10]
		48 83 f8 20     ; cmp rax, 32
	`)
	expect(t, "comparands", slices.Collect(analyser.FieldComparands(code, 8)), []int64{13, 15})
}

func TestLookAheadFollowsPointersOnBothSidesOfABranch(t *testing.T) {
	analyser, _ := load(fakeproc.Memory{0x5008: fakeproc.Words(0x6000)}, `
		48 8b 43 08     ; 1000 mov rax, [rbx+8]
		74 04           ; 1004 je 100a
		89 48 04        ; 1006 mov [rax+4], ecx
		c3              ; 1009 ret
		e8 f1 00 00 00  ; 100a call 1100
		48 8b 08        ; 100f mov rcx, [rax]  The call has changed rax.
		83 7b 10 00     ; 1012 cmp dword [rbx+10], 0
		c3
	`)
	type use struct {
		At       target.Address
		Size     int
		MayWrite bool
	}
	var got []use
	for access := range analyser.LookAhead(codeAt, registersOf(map[arch.Register]uint64{rbx: 0x5000}), 20) {
		got = append(got, use{At: access.At, Size: access.Size, MayWrite: access.MayWrite})
	}
	expect(t, "accesses", got, []use{
		{At: 0x5008, Size: 8},
		{At: 0x6004, Size: 4, MayWrite: true},
		{At: 0x5010, Size: 4},
	})
}

func TestTheComparandOfAnAccess(t *testing.T) {
	cases := []struct {
		name, listing string
		want          uint64
	}{
		{name: "at once", listing: "83 3b 07 ; cmp dword [rbx], 7", want: 7},
		{name: "after a load", listing: "8b 03  39 c5 ; mov eax, [rbx]; cmp ebp, eax", want: 42},
		{name: "by a function", listing: "8b 3b  89 ee  ff d0 ; mov edi, [rbx]; mov esi, ebp; call rax", want: 42},
		{name: "beyond a branch", listing: "8b 03  74 00  39 c5 ; mov eax, [rbx]; je; cmp ebp, eax", want: lost},
	}
	registers := registersOf(map[arch.Register]uint64{rbx: 0x5000, rbp: 42})
	for _, c := range cases {
		analyser, _ := load(fakeproc.Memory{}, c.listing)
		first := slices.Collect(analyser.LookAhead(codeAt, registers, 1))[0]
		expect(t, c.name, orLost(analyser.Comparand(first)), c.want)
	}
}

func TestOnlyALoopThatReadsOneAddressIsASpin(t *testing.T) {
	cases := []struct {
		name, listing string
		want          arch.Spin
	}{
		{name: "load and test", listing: "8b 03  85 c0  74 fa", want: arch.Spin{At: 0x5000}},
		{name: "with pause", listing: "f3 90  83 3b 00  74 f9", want: arch.Spin{At: 0x5000, Pauses: true}},
		{name: "with a counter", listing: "ff c1  83 3b 00  74 f9", want: arch.Spin{At: 0x5000, Computes: true}},
		{name: "with a fence", listing: "f0 83 0c 24 00  83 3b 00  74 f6", want: arch.Spin{At: 0x5000}},
		{name: "a walk through a list", listing: "48 8b 1b  48 85 db  75 f8"},
		{name: "a store", listing: "89 03  eb fc"},
		{name: "two addresses", listing: "8b 03  3b 43 04  74 f9"},
		{name: "with a call", listing: "ff d0  83 3b 00  74 f9"},
		{name: "no loop", listing: "8b 03  c3"},
	}
	for _, c := range cases {
		analyser, _ := load(fakeproc.Memory{}, c.listing)
		spin, ok := analyser.SpinAt(codeAt, registersOf(map[arch.Register]uint64{rbx: 0x5000}))
		expect(t, c.name, spin, c.want)
		expect(t, c.name+" is a spin", ok, c.want.At != 0)
	}
}

func TestCallsInLoopLeavesOutThoseAfterIt(t *testing.T) {
	analyser, _ := load(fakeproc.Memory{}, `
		e8 fb 00 00 00  ; 1000 call 1100
		83 3b 00        ; 1005 cmp dword [rbx], 0
		74 f6           ; 1008 je 1000
		e8 f1 01 00 00  ; 100a call 1200
	`)
	want := []arch.Branch{{Kind: arch.Call, Address: 0x1000, Destination: 0x1100}}
	expect(t, "calls", analyser.CallsInLoop(0x1005), want)
}

func FuzzMachineCode(f *testing.F) {
	f.Add(fakeproc.Hex(branches))
	f.Fuzz(func(_ *testing.T, data []byte) {
		analyser := Processor{}.Analyser(fakeproc.Memory{codeAt: append(slices.Clone(data), make([]byte, 16)...)})
		code := arch.Code{Start: codeAt, Size: int64(len(data))}
		registers := registersOf(map[arch.Register]uint64{rbx: codeAt})
		analyser.Dataflow(code, func(arch.Branch, arch.State) []uint64 { return nil }).BeforeCall(code.End())
		analyser.FieldsStoringArgument(code, 0)
		analyser.SpinAt(codeAt, registers)
		analyser.Rehearse(rehearsalAt(codeAt))
		for access := range analyser.LookAhead(codeAt, registers, 20) {
			analyser.Comparand(access)
		}
	})
}
