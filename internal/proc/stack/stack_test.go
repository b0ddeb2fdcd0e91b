package stack

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// DWARF's numbers on x86-64.
const rax, rbx, rsp, r15 = 0, 3, 7, 15

// The program's functions, as loaded. Each has 0x100 bytes.
const (
	programAt = 0x400000
	start     = programAt + 0x1000
	caller    = programAt + 0x1100
	leaf      = programAt + 0x1200
	sigreturn = programAt + 0x1300
	circular  = programAt + 0x1400
	noRules   = programAt + 0x1500

	stackAt = 0x7ff000
)

func program() fakeproc.Library {
	library := fakeproc.Library{Code: fakeproc.Hex("ff d0 ; _start begins with call rax")}
	add := func(name string, address uint64, instructions string) {
		address -= programAt
		library.Symbols = append(library.Symbols, fakeproc.Symbol{Name: name, Address: address, Size: 0x100})
		library.Frames = append(library.Frames, fakeproc.Frame{
			Address:      address,
			Size:         0x100,
			Instructions: fakeproc.Hex(instructions),
			Signal:       name == "sigreturn",
		})
	}
	add("_start", start, "07 10 ; there is no return address")
	add("caller", caller, "0e 10  83 02 ; the CFA is rsp+16, and rbx is at CFA-16")
	add("leaf", leaf, "")
	add("sigreturn", sigreturn, `
		0f 03 77 00 06  ; the CFA is the word at rsp
		10 10 02 77 08  ; the return address is at rsp+8
	`)
	add("circular", circular, "0e 00 ; the CFA is rsp")
	return library
}

func imageOf(t testing.TB, library fakeproc.Library, stack []byte) *image.Image {
	t.Helper()
	process := fakeproc.New()
	process.Load("/bin/solver", programAt, library)
	process.Memory[stackAt] = stack
	img, err := image.New(process, &image.Files{})
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func threadAt(pc target.Address) target.Thread {
	general := []uint64{rax: 1, rbx: 2, rsp: stackAt, r15: 3}
	return target.Thread{Registers: &target.Registers{PC: pc, General: general}}
}

func unwind(t *testing.T, pc target.Address, stack ...uint64) Trace {
	t.Helper()
	return new(Unwinder).Unwind(imageOf(t, program(), fakeproc.Words(stack...)), threadAt(pc))
}

func symbols(trace Trace) []string {
	var names []string
	for _, frame := range trace.Frames {
		names = append(names, frame.Symbol)
	}
	return names
}

func TestEachCallerGetsTheRegistersThatItsCalleeKept(t *testing.T) {
	// The first return address is just past its function, as after a call that never returns.
	trace := unwind(t, leaf, caller+0x100, 77, start+2)
	expect(t, "error", trace.Err, nil)
	expect(t, "frames", symbols(trace), []string{"leaf", "caller", "_start"})

	middle := trace.Frames[1]
	expect(t, "its stack", []target.Address{middle.SP, middle.CFA}, []target.Address{stackAt + 8, stackAt + 24})
	expect(t, "its code", []target.Address{middle.Function, middle.FunctionEnd}, []target.Address{caller, leaf})
	_, known := middle.Registers.Get(rax)
	expect(t, "rax is known after a call", known, false)
	kept, _ := middle.Registers.Get(rbx)
	expect(t, "rbx, left alone", kept, 2)
	restored, _ := trace.Frames[2].Registers.Get(rbx)
	expect(t, "rbx, saved on the stack", restored, 77)
}

func TestTheFrameThatASignalBrokeIntoIsAtItsOwnPC(t *testing.T) {
	// The handler returns to sigreturn, whose context has the interrupted stack pointer and PC.
	trace := unwind(t, leaf, sigreturn+1, stackAt+24, leaf, start+2)
	expect(t, "frames", symbols(trace), []string{"leaf", "sigreturn", "leaf", "_start"})
	expect(t, "the kernel's frame is marked", trace.Frames[1].Signal, true)
	expect(t, "the next is interrupted", trace.Frames[2].Interrupted, true)
}

func TestACallOfANullPointerIsLeftOnlyIfACallPrecedesTheReturnAddress(t *testing.T) {
	expect(t, "after a call", symbols(unwind(t, 0, start+2)), []string{"", "_start"})
	expect(t, "after something else", symbols(unwind(t, 0, start+0x40)), []string{""})
}

func TestAWalkThatCannotGoOnSaysWhy(t *testing.T) {
	recursion := slices.Repeat([]uint64{leaf + 1}, 17000)
	traces := map[string]Trace{
		"solver at 0x401500: the code has no unwind information": unwind(t, noRules),
		"the code at 0x999999 belongs to no file":                unwind(t, leaf, 0x999999),
		"the stack at 0x7ff008 is not readable":                  unwind(t, leaf),
		"the stack at 0x7ff008 is damaged":                       unwind(t, leaf, circular+1),
		"the stack is deeper than 16384 frames":                  unwind(t, leaf, recursion...),
		"the thread could not be stopped":                        new(Unwinder).Unwind(nil, target.Thread{}),
	}
	for want, trace := range traces {
		expect(t, "error", fmt.Sprint(trace.Err), want)
	}
}

func TestPointerCandidatesAreTheDistinctAlignedWordsOfAFrame(t *testing.T) {
	img := imageOf(t, program(), fakeproc.Words(0x600000, 0x600001, 8, 0x500000, 1<<60, 0x600000, 0x700000))
	frame := Frame{SP: stackAt, CFA: stackAt + 6*8}
	frame.Registers.Set(rbx, 0x500000)
	expect(t, "candidates", slices.Collect(frame.PointerCandidates(img)), []target.Address{0x500000, 0x600000})
}

func TestInAStaticProgramReservedNamesMarkTheCLibrary(t *testing.T) {
	module := imageOf(t, fakeproc.Library{Static: true}, nil).Modules()[0]
	if _, err := module.File(); err != nil {
		t.Fatal(err)
	}
	want := map[string]bool{
		"__libc_start_main":  true,
		"pthread_join":       true,
		"clone3":             true,
		"clock_nanosleep":    true,
		"_step._omp_fn.0":    false,
		"main":               false,
		"_ZN6solver4stepEv":  false,
		"__heat_MOD_diffuse": false,
	}
	for symbol, isSystem := range want {
		frame := Frame{Module: module, Symbol: symbol}
		expect(t, symbol, frame.InSystemLibrary(), isSystem)
	}
}

func FuzzExpressions(f *testing.F) {
	f.Add(fakeproc.Hex("77 08 06 ; the word at rsp+8"))
	f.Add(fakeproc.Hex("2f fd ff ; a jump to itself"))
	f.Add(fakeproc.Hex("31 30 1b ; a division by zero"))
	f.Add(fakeproc.Hex("9e 99 97 99 fd b4 eb 21 ; a huge implicit value"))
	img := imageOf(f, program(), fakeproc.Words(1, 2))
	f.Fuzz(func(_ *testing.T, expression []byte) {
		frame := Frame{CFA: stackAt}
		frame.Registers.Set(arch.Register(rsp), stackAt)
		walk{img: img, convention: img.ABI().Convention()}.evaluate(expression, &frame)
	})
}

func BenchmarkUnwind(b *testing.B) {
	stack := append(slices.Repeat([]uint64{0, caller + 1}, 30), 0, start+2)
	img := imageOf(b, program(), append(fakeproc.Words(stack...), make([]byte, 4096)...))
	var unwinder Unwinder
	thread := threadAt(caller)
	for b.Loop() {
		unwinder.Unwind(img, thread)
	}
}
