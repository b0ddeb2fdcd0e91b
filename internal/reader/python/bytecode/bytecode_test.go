package bytecode_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/reader/python/bytecode"
)

// describeLoop runs a loop until the interpreter has specialised it, and prints its code and what dis says of that.
const describeLoop = `
import dis, json

class Comm:
    def iprobe(self, source, tag):
        return tag > 5000

def loop(comm, peer):
    tag = 0
    while not comm.iprobe(peer + 1, tag=tag):
        tag += len([peer])

for _ in range(20):
    loop(Comm(), 1)
code = loop.__code__
jumps = [i for i in dis.get_instructions(code) if i.opcode in dis.hasjrel + dis.hasjabs]
print(json.dumps({
    "Instructions": list(getattr(code, "_co_code_adaptive", code.co_code)),
    "Names": code.co_names,
    "Jumps": {i.offset: i.argval for i in jumps},
}))`

type description struct {
	Instructions []byte
	Names        []string
	Jumps        map[int]int
}

// onEachPython passes a function that runs the interpreter, and returns its output.
func onEachPython(t *testing.T, test func(t *testing.T, minor int, run func(args ...string) []byte)) {
	if testing.Short() {
		t.Skip("needs each version of Python")
	}
	for minor := 9; minor <= 14; minor++ {
		version := fmt.Sprintf("3.%d", minor)
		t.Run(version, func(t *testing.T) {
			prefix := testjob.Installed("python-" + version)
			if minor == 11 {
				prefix = "/usr"
			}
			python := filepath.Join(prefix, "bin", "python"+version)
			if _, err := os.Stat(python); err != nil {
				testjob.Skip(t, "Python "+version+" is not installed")
			}
			test(t, minor, func(args ...string) []byte {
				output, err := exec.Command(python, args...).Output()
				if err != nil {
					t.Fatal(err)
				}
				return output
			})
		})
	}
}

func TestTheTablesAreThoseOfTheInterpreters(t *testing.T) {
	onEachPython(t, func(t *testing.T, minor int, run func(...string) []byte) {
		table, _ := os.ReadFile(fmt.Sprintf("opcodes/3.%d.txt", minor))
		if printed := run("../../../../scripts/python-opcodes"); string(printed) != string(table) {
			t.Errorf("scripts/python-opcodes prints:\n%s", printed)
		}
	})
}

func TestRunningCodeIsDecodedAsDisDecodesItsSource(t *testing.T) {
	onEachPython(t, func(t *testing.T, minor int, run func(...string) []byte) {
		var want description
		if err := json.Unmarshal(run("-c", describeLoop), &want); err != nil {
			t.Fatal(err)
		}
		list := bytecode.DialectOf(minor).Decode(bytecode.Code{Instructions: want.Instructions})
		for offset, destination := range want.Jumps {
			if next := list[bytecode.At(list, offset)].Next; !slices.Contains(next, destination) {
				t.Errorf("the jump at %d leads to %v, want %d", offset, next, destination)
			}
		}
		first := slices.IndexFunc(list, func(inst bytecode.Instruction) bool { return inst.Call != nil })
		verifyProbe(t, list[first].Call, want.Names)
	})
}

func verifyProbe(t *testing.T, call *bytecode.Call, names []string) {
	if callee := call.Callee; callee.Kind != bytecode.Attribute || names[callee.Index] != "iprobe" {
		t.Errorf("the callee is %+v", callee)
	}
	if len(call.Arguments) != 2 || call.Keywords == nil {
		t.Fatalf("the call is %+v", call)
	}
	sum := call.Arguments[0]
	if bytecode.Operator(sum.Index) != bytecode.Add || sum.Operands[0].Index != 1 {
		t.Errorf("the source is %+v", sum)
	}
	if tag := call.Arguments[1]; tag.Kind != bytecode.Local || tag.Index != 2 {
		t.Errorf("the tag is %+v", tag)
	}
}

func TestCodeWithAnUnknownInstructionIsRefused(t *testing.T) {
	const instrumentedLine = 254
	if list := bytecode.DialectOf(12).Decode(bytecode.Code{Instructions: []byte{instrumentedLine, 0}}); list != nil {
		t.Errorf("got %+v", list)
	}
}
