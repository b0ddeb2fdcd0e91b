package amd64

import (
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/arch"
)

// inLastCall stops a function inside the call with which its listing ends. Its frame has 24 bytes
// below the return address, which hold 111, 222 and 333. rbx is 0x100000007, and the word at 0x2000 is 444.
func inLastCall(t *testing.T, listing string, onCall arch.MarkFunc) (arch.State, arch.Activation) {
	t.Helper()
	memory := fakeproc.Memory{0x7000: fakeproc.Words(111, 222, 333), 0x2000: fakeproc.Words(444)}
	analyser, code := load(memory, listing)
	state, ok := analyser.Dataflow(code, onCall).BeforeCall(code.End())
	if !ok {
		t.Fatal("the last call is not reached")
	}
	registers := registersOf(map[arch.Register]uint64{rbx: 0x100000007})
	return state, arch.Activation{Memory: memory, Registers: registers, SP: 0x7000, CFA: 0x7020}
}

const (
	makeFrame = "48 83 ec 18 ; sub rsp, 24\n"
	call      = "ff d0 ; call rax\n"
)

type argumentCase struct {
	name, listing string
	// wide and narrow are the first argument, when 8 bytes and 4 bytes are asked for.
	wide, narrow uint64
}

func TestAFunctionsOwnArgumentIsFoundWhereItKeptIt(t *testing.T) {
	cases := []argumentCase{
		{name: "in a register", listing: "48 89 fb ; mov rbx, rdi", wide: 0x100000007, narrow: 7},
		{name: "half of it", listing: "89 fb ; mov ebx, edi", wide: lost, narrow: 7},
		{name: "with an offset", listing: "48 8d 5f 03 ; lea rbx, [rdi+3]", wide: 0x100000004, narrow: 4},
		{name: "on the stack", listing: "48 89 7c 24 08 ; mov [rsp+8], rdi", wide: 222, narrow: 222},
		{name: "nowhere", listing: "90 ; nop", wide: lost, narrow: lost},
		{name: "overwritten", listing: "48 89 fb  48 f7 db ; mov rbx, rdi; neg rbx", wide: lost, narrow: lost},
		{name: "on one path only", listing: "74 03  48 89 fb ; je; mov rbx, rdi", wide: lost, narrow: lost},
		{name: "below the stack pointer", listing: "48 89 7c 24 f8 ; mov [rsp-8], rdi", wide: lost, narrow: lost},
		{name: "partly overwritten on the stack", wide: lost, narrow: lost, listing: `
			48 89 7c 24 08  ; mov [rsp+8], rdi
			88 44 24 0a     ; mov [rsp+10], al`},
		{name: "in a slot whose address another function got", wide: lost, narrow: lost, listing: `
			48 89 7c 24 08  ; mov [rsp+8], rdi
			48 8d 7c 24 08  ; lea rdi, [rsp+8]
			ff d0           ; call rax`},
	}
	for _, c := range cases {
		state, activation := inLastCall(t, makeFrame+c.listing+"\n"+call, nil)
		expect(t, c.name, orLost(state.Received(activation, 0, 8)), c.wide)
		expect(t, c.name+", 4 bytes", orLost(state.Received(activation, 0, 4)), c.narrow)
	}
}

func TestAPassedArgumentIsWorkedOutFromItsOrigin(t *testing.T) {
	cases := []argumentCase{
		{name: "a constant", listing: "bf ff ff ff ff ; mov edi, -1", wide: 0xffffffff, narrow: 0xffffffff},
		{name: "zero", listing: "31 ff ; xor edi, edi", wide: 0, narrow: 0},
		{name: "a global's address", listing: "48 8d 3d f5 0f 00 00 ; lea rdi, [2000]", wide: 0x2000, narrow: 0x2000},
		{name: "a global's value", listing: "48 8b 3d f5 0f 00 00 ; mov rdi, [2000]", wide: 444, narrow: 444},
		{name: "a local's address", listing: "48 8d 7c 24 10 ; lea rdi, [rsp+16]", wide: 0x7010, narrow: 0x7010},
		{name: "a local's value", listing: "8b 7c 24 10 ; mov edi, [rsp+16]", wide: lost, narrow: 333},
		{name: "a saved register", listing: "48 89 df ; mov rdi, rbx", wide: 0x100000007, narrow: 7},
		{name: "two constants", listing: "31 ff  74 05  bf 01 00 00 00 ; 0 or 1", wide: lost, narrow: lost},
		{name: "from before another call", listing: "31 ff  ff d0 ; xor edi, edi; call rax", wide: lost, narrow: lost},
		// The jump table could lead to the call with another value.
		{name: "beside a jump table", listing: "31 ff  74 02  ff e0 ; edi = 0; je; jmp rax", wide: lost, narrow: lost},
	}
	for _, c := range cases {
		state, activation := inLastCall(t, makeFrame+c.listing+"\n"+call, nil)
		expect(t, c.name, orLost(state.Passed(activation, 0, 8)), c.wide)
		expect(t, c.name+", 4 bytes", orLost(state.Passed(activation, 0, 4)), c.narrow)
	}
}

func TestAStateDescribesOnlyAFrameOfItsSize(t *testing.T) {
	state, activation := inLastCall(t, "55  53  48 83 ec 08 ; push rbp; push rbx; sub rsp, 8\n"+call, nil)
	expect(t, "24 bytes", state.Describes(activation), true)
	activation.SP -= 16
	expect(t, "40 bytes", state.Describes(activation), false)
}

func TestAMarkHoldsOnlyIfEveryPathSetsIt(t *testing.T) {
	markDestination := func(call arch.Branch, before arch.State) []uint64 {
		return append(slices.Clone(before.Marks()), uint64(call.Destination))
	}
	state, _ := inLastCall(t, `
		e8 fb 00 00 00  ; 1000 call 1100
		74 05           ; 1005 je 100c
		e8 f4 01 00 00  ; 1007 call 1200
	`+call, markDestination)
	expect(t, "marks", state.Marks(), []uint64{0x1100})
}

func TestNothingIsKnownOfCodeThatNoPathReaches(t *testing.T) {
	analyser, code := load(fakeproc.Memory{}, "c3 ; ret\n"+call)
	_, ok := analyser.Dataflow(code, nil).BeforeCall(code.End())
	expect(t, "known", ok, false)
}
