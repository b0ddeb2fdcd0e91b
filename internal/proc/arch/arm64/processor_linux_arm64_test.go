package arm64_test

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/arm64"
	"github.com/rankscope/rankscope/pkg/target"
)

// native is called with x0 to x5, and gives x0 and x1.
type native func(a, b, c, d, e, f uint64) (result, outcome uint64)

// onlyFirstFour matches the instructions that name no register but x0 to x3, and no address.
var onlyFirstFour = regexp.MustCompile(
	`^([xw](0|zr)|[xw][0-3], .*#0x.*, [a-z]{2})(, ([xw]([0-3]|zr)|#\S+|[a-z]{2,4}( #\d+)?))*$`)

// randomArithmetic has its result in x0.
func randomArithmetic(t *testing.T, random *rand.Rand) []listed {
	var text []byte
	for range 40_000 {
		word := random.Uint32()&^0x3ff | 1<<5
		switch random.IntN(3) {
		case 0:
			word = word&^(7<<26) | 4<<26
		case 1:
			word = word&^(7<<25|31<<16) | 5<<25 | 2<<16
		default: // Few values of the other fields are allocated in these classes.
			word = word&^(15<<25|31<<16|7<<12) | 13<<25 | 2<<16
		}
		text = binary.LittleEndian.AppendUint32(text, word)
	}
	path := filepath.Join(t.TempDir(), "words")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return disassemble(t, "objdump", "-D", "-b", "binary", "-m", "aarch64", path)
}

func edgyNumber(random *rand.Rand) uint64 {
	edges := []uint64{0, 1, 1<<31 - 1, 1 << 31, 1<<32 - 1, 1 << 63, ^uint64(0), random.Uint64(), random.Uint64()}
	return edges[random.IntN(len(edges))]
}

func TestAMachineComputesWhatTheProcessorDoes(t *testing.T) {
	const compareX4X5, setX1IfEqual, ret = 0xeb05009f, 0x9a9f17e1, 0xd65f03c0
	const codeAt, slotSize = 0x1000, 4 * 4
	random := rand.New(rand.NewPCG(1, 1))
	var chosen []listed
	var text []byte
	for _, l := range randomArithmetic(t, random) {
		if belief, _ := arm64.Believe(l.word, 0); belief.IsFollowed && onlyFirstFour.MatchString(l.operands) {
			chosen = append(chosen, l)
			setX1If := setX1IfEqual ^ uint32(random.IntN(14))<<12
			text, _ = binary.Append(text, binary.LittleEndian, []uint32{compareX4X5, l.word, setX1If, ret})
		}
	}
	code := executable(t, text)
	analyser := arm64.Processor{}.Analyser(fakeproc.Memory{codeAt: text})
	for i, l := range chosen {
		entry := &struct{ start *byte }{&code[i*slotSize]}
		function := *(*native)(unsafe.Pointer(&entry))
		var in [6]uint64
		var registers arch.Registers
		for n := range in {
			in[n] = edgyNumber(random)
			registers.Set(arch.Register(n), in[n])
		}
		machine := analyser.Emulate(registers, 0)
		for step := range 3 {
			machine.Step(target.Address(codeAt + i*slotSize + 4*step))
		}
		wantResult, wantOutcome := function(in[0], in[1], in[2], in[3], in[4], in[5])
		result, resultKnown := machine.Argument(0)
		outcome, outcomeKnown := machine.Argument(1)
		if resultKnown && result != wantResult || outcomeKnown && outcome != wantOutcome {
			t.Fatalf("%s %s of %x gives %x and %d, not %x and %d",
				l.mnemonic, l.operands, in, result, outcome, wantResult, wantOutcome)
		}
		if !resultKnown && !regexp.MustCompile(`v[sc]$`).MatchString(l.operands) {
			t.Fatalf("%s %s gives no result", l.mnemonic, l.operands)
		}
	}
	if len(chosen) < 5000 {
		t.Errorf("only %d instructions are compared", len(chosen))
	}
}

func executable(t *testing.T, text []byte) []byte {
	code, err := unix.Mmap(-1, 0, len(text), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(code) })
	copy(code, text)
	if err := unix.Mprotect(code, unix.PROT_READ|unix.PROT_EXEC); err != nil {
		t.Fatal(err)
	}
	return code
}
