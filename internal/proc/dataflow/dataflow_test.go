package dataflow

import (
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
)

const programAt, stackAt = 0x400000, 0x7ff000

// stopped has main inside its call of outer, and inner inside a call of its own. outer has left by a tail call.
func stopped(t *testing.T) (analysis *Analysis, inner, main stack.Frame) {
	t.Helper()
	process := fakeproc.New()
	process.Load("/bin/solver", programAt, fakeproc.Library{
		Symbols: []fakeproc.Symbol{
			{Name: "outer", Address: 0x1014, Size: 4},
			{Name: "inner", Address: 0x1018, Size: 2},
		},
		Code: fakeproc.Hex(`
			bf 05 00 00 00  ; 1000 main:  mov edi, 5
			e8 0e 00 00 00  ; 1005        call inner
			bf 06 00 00 00  ; 100a        mov edi, 6
			e8 00 00 00 00  ; 100f        call outer
			ff c7  eb 00    ; 1014 outer: inc edi; jmp inner
			ff d0           ; 1018 inner: call rax
		`),
	})
	process.Memory[stackAt] = fakeproc.Words(0, 70, 80)
	img, err := image.New(process, &image.Files{})
	if err != nil {
		t.Fatal(err)
	}
	inner = stack.Frame{PC: programAt + 0x101a, Function: programAt + 0x1018, FunctionEnd: programAt + 0x101a}
	inner.SP = stackAt
	inner.CFA = stackAt + 8
	main = stack.Frame{PC: programAt + 0x1014, Function: programAt + 0x1000, FunctionEnd: programAt + 0x1014}
	main.SP = stackAt + 8
	main.CFA = stackAt + 16
	return &Analysis{Image: img}, inner, main
}

func TestALostArgumentComesFromTheCallerUnlessATailCallLiesBetween(t *testing.T) {
	analysis, inner, main := stopped(t)
	if got, ok := analysis.Received([]stack.Frame{inner, main}, 0, 0, Int); ok {
		t.Errorf("after a tail call, the argument is %d", got)
	}
	main.PC = programAt + 0x100a
	if got, ok := analysis.Received([]stack.Frame{inner, main}, 0, 0, Int); got != 5 || !ok {
		t.Errorf("after a direct call, the argument is %d (%v), not 5", got, ok)
	}
}

func TestArgumentsAfterTheSixthAreOnTheStack(t *testing.T) {
	analysis, inner, main := stopped(t)
	frames := []stack.Frame{inner, main}
	seventh, _ := analysis.Received(frames, 0, 6, Int)
	eighth, _ := analysis.Passed(frames, 1, 7, Pointer)
	if seventh != 70 || eighth != 80 {
		t.Errorf("they are %d and %d, not 70 and 80", seventh, eighth)
	}
}

func TestMarksAreSetByEarlierCalls(t *testing.T) {
	analysis, _, main := stopped(t)
	analysis.Mark = func(call *Call) {
		if argument, ok := call.StaticArgument(0); ok && call.Callee.Name == "inner" {
			call.Marks = append(call.Marks, argument)
		}
	}
	if got := analysis.Marks(&main); !slices.Equal(got, []uint64{5}) {
		t.Errorf("the marks are %v, not [5]", got)
	}
}
