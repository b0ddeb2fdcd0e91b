package amd64

import (
	"testing"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

func TestAnArgumentIsWorkedOutAnewUnlessItsSourceIsGone(t *testing.T) {
	// The frame holds 111, 222 and 333, and rbx is 7.
	cases := []struct {
		name, listing string
		want          uint64
	}{
		{name: "a neighbour in a ring", want: 112 % 7, listing: `
			8b 04 24  ; mov eax, [rsp]
			83 c0 01  ; add eax, 1
			99 f7 fb  ; cdq; idiv ebx
			89 d7     ; mov edi, edx`},
		{name: "a negative remainder", want: 0xffffffff - 5, listing: `
			8b 04 24  ; mov eax, [rsp]
			f7 d8     ; neg eax
			99 f7 fb  ; cdq; idiv ebx
			89 d7     ; mov edi, edx`},
		{name: "a partner", listing: "89 df  83 f7 01 ; mov edi, ebx; xor edi, 1", want: 6},
		{name: "a product", listing: "6b fb 03 ; imul edi, ebx, 3", want: 21},
		{name: "an element", listing: "8b 7c 1c 09 ; mov edi, [rsp+rbx+9]", want: 333},
		{name: "a counter that has moved on", listing: "89 df  83 c3 01 ; mov edi, ebx; add ebx, 1", want: 6},
		{name: "a register that was reused", listing: "89 df  31 db ; mov edi, ebx; xor ebx, ebx", want: lost},
		{name: "a variable that was stepped", listing: "8b 3c 24  ff 04 24 ; edi = [rsp]; inc [rsp]", want: lost},
		{name: "beside another variable", listing: "8b 3c 24  ff 44 24 08 ; edi = [rsp]; inc [rsp+8]", want: 111},
		{name: "beside a write to anywhere", listing: "8b 3c 24  89 06 ; edi = [rsp]; [rsi] = eax", want: lost},
		{name: "before another call", listing: "8b 3c 24  ff d0 ; edi = [rsp]; call rax", want: lost},
		{name: "on one path only", listing: "74 02  89 df ; je; mov edi, ebx", want: lost},
		{name: "before a jump", listing: "8b 04 24  74 01  c3  89 c7 ; eax = [rsp]; je; ret; edi = eax", want: 111},
		{name: "a choice", listing: "89 df  0f 44 fe ; mov edi, ebx; cmove edi, esi", want: lost},
		{name: "a division by zero", listing: "89 d8 31 c9 99 f7 f9 89 d7 ; edi = ebx % 0", want: lost},
	}
	for _, c := range cases {
		memory := fakeproc.Memory{0x7000: fakeproc.Words(111, 222, 333)}
		analyser, code := load(memory, makeFrame+c.listing+"\n"+call)
		registers := registersOf(map[arch.Register]uint64{rbx: 7})
		activation := arch.Activation{Memory: memory, Registers: registers, SP: 0x7000, CFA: 0x7020}
		expect(t, c.name, orLost(analyser.Dataflow(code, nil).Replay(code.End(), activation, 0, 4)), c.want)
	}
}

func TestALoopCountsOnlyByAVariableThatOutlastsTheCall(t *testing.T) {
	uncounted := arch.Rounds{Uncounted: true}
	cases := []struct {
		name, listing string
		want          arch.Rounds
	}{
		{name: "no loop", listing: "c3 ; ret"},
		{name: "no counter", listing: "eb fc ; jmp 1000", want: uncounted},
		{name: "a saved register", listing: "ff c3  eb fa ; inc ebx; jmp 1000"},
		{name: "a scratch register", listing: "ff c0  eb fa ; inc eax; jmp 1000", want: uncounted},
		{name: "the frame", listing: "ff 45 f8  eb f9 ; inc [rbp-8]; jmp 1000"},
		{name: "load, step and store", listing: "8b 45 f8  ff c0  89 45 f8  eb f4 ; [rbp-8]++; jmp 1000"},
		{name: "a neighbour's rank", listing: "8b 45 f8  ff c0  89 45 f0  eb f4 ; a = b + 1", want: uncounted},
		{name: "the heap", listing: "ff 03  eb fa ; inc [rbx]; jmp 1000", want: uncounted},
		{name: "on one path only", listing: "74 02  ff c3  eb f8 ; je; inc ebx; jmp 1000", want: uncounted},
		{
			name: "a static", listing: "ff 05 f8 0f 00 00  eb f6 ; inc [2000]; jmp 1000",
			want: arch.Rounds{Counters: []target.Address{0x2000}},
		},
	}
	for _, c := range cases {
		analyser, code := load(fakeproc.Memory{}, call+c.listing)
		expect(t, c.name, analyser.Dataflow(code, nil).RoundsOf(code.Start+2), c.want)
	}
}
