package callsite

import (
	"testing"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

const programAt = 0x400000

func program(t *testing.T) *image.Image {
	t.Helper()
	process := fakeproc.New()
	process.Load("/bin/solver", programAt, fakeproc.Library{
		Imports: []string{"MPI_Recv", "MPI_Send"},
		Symbols: []fakeproc.Symbol{
			{Name: "main", Address: 0x1000, Size: 0x12},
			{Name: "step", Address: 0x1012, Size: 10},
		},
		Code: fakeproc.Hex(`
			e8 0d 00 00 00     ; 1000 main: call step
			e8 12 00 00 00     ; 1005       call the stub
			ff 15 f8 0f 00 00  ; 100a       call [MPI_Send]
			ff d3              ; 1010       call rbx
			74 fe              ; 1012 step: je step
			75 06              ; 1014       jne the stub
			ff 25 ec 0f 00 00  ; 1016       jmp [MPI_Send]
			ff 25 de 0f 00 00  ; 101c the stub: jmp [MPI_Recv]
		`),
	})
	img, err := image.New(process, &image.Files{})
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func TestACalleeIsNamedHoweverItWasCalled(t *testing.T) {
	const rbx = 3
	img := program(t)
	want := map[target.Address]string{0x1005: "step", 0x100a: "MPI_Recv", 0x1010: "MPI_Send", 0x1012: "main"}
	for returnAddress, name := range want {
		frame := stack.Frame{PC: programAt + returnAddress}
		frame.Registers.Set(rbx, programAt+0x1000)
		if callee, ok := Callee(img, &frame); callee.Name != name || !ok {
			t.Errorf("the call before %v is of %q (%v), not %s", returnAddress, callee.Name, ok, name)
		}
		frame.Interrupted = true
		if callee, ok := Callee(img, &frame); ok {
			t.Errorf("a frame that is interrupted at %v has called %s", returnAddress, callee.Name)
		}
	}
}

func TestOnlyTheJumpsThatLeaveAFunctionAreTailCalls(t *testing.T) {
	img := program(t)
	step, _ := img.Lookup("step")
	callees := TailCallees(img, step)
	if len(callees) != 2 || callees[0].Name != "MPI_Recv" || callees[1].Name != "MPI_Send" {
		t.Errorf("its tail calls are those of %v", callees)
	}
}
