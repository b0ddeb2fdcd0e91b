package amd64_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// escapes lists every way to start an instruction of an extension, with some choice of registers.
func escapes() [][]byte {
	var list [][]byte
	for _, prefix := range [][]byte{nil, {0x66}, {0xf3}, {0xf2}, {0x66, 0x4d}, {0xf3, 0x4d}} {
		for _, table := range [][]byte{{0x0f}, {0x0f, 0x38}, {0x0f, 0x3a}} {
			list = append(list, slices.Concat(prefix, table))
		}
	}
	for _, vvvv := range testjob.Tiered([]byte{0x78}, 0x20) {
		for selector := range byte(4) {
			for _, wide := range []byte{0, 0x80} {
				list = append(list, vectorEscapes(wide|vvvv|selector)...)
			}
		}
	}
	return list
}

func vectorEscapes(middle byte) [][]byte {
	const long = 4
	list := [][]byte{{0xc5, middle}, {0xc5, middle | long}, {0x64, 0xc5, middle}}
	for _, extensions := range testjob.Tiered([]byte{0xc0}, 0x20) {
		for table := byte(1); table <= 3; table++ {
			first := extensions | table
			list = append(list, []byte{0xc4, first, middle}, []byte{0xc4, first, middle | long})
			if middle&3 == 0 {
				list = append(list, []byte{0x8f, extensions | (table + 7), middle})
			}
		}
		for _, table := range []byte{1, 2, 3, 5, 6} {
			// These are the three lengths, a mask, and a broadcast.
			for _, last := range testjob.Tiered([]byte{0x08, 0x49}, 0x28, 0x58) {
				list = append(list, []byte{0x62, extensions | 0x10 | table, middle | long, last})
			}
		}
	}
	return list
}

// operandBytes has a register and a short displacement, then other addresses, and the rest of each group of opcodes.
func operandBytes() [][]byte {
	return testjob.Tiered([][]byte{{0xcb}, {0x54, 0x8b, 0xfd}},
		[]byte{0x05}, []byte{0x9c, 0x24}, []byte{0x64, 0x24, 0x02}, []byte{0x2c, 0x4d}, []byte{0x7d, 0x01},
		[]byte{0xc0}, []byte{0xd0}, []byte{0xe2}, []byte{0xe8}, []byte{0xf6}, []byte{0xf9})
}

// notInPrograms matches what only a kernel may run, what only processors long gone could, traps, prefixes that mean
// nothing, and the jumps of 16 bits, on whose length Intel and AMD differ.
var notInPrograms = regexp.MustCompile(
	`[ ,][cd]r\d|\b(getsec|vmread|inv[evp]|femms|pf|xstore|xcrypt|xsha|montmul|ud[01]|repn?z |j)`)

// Each instruction has a slot, at whose end objdump is in step again whatever it has made of the start.
const slotSize = 32

func everyOpcode() []byte {
	padding := bytes.Repeat(append(bytes.Repeat([]byte{0x66}, 7), 0x90), slotSize/8)
	var code []byte
	for _, escape := range escapes() {
		for opcode := range 256 {
			for _, operands := range operandBytes() {
				start := slices.Concat(escape, []byte{byte(opcode)}, operands)
				code = append(append(code, start...), padding[len(start):]...)
			}
		}
	}
	return code
}

func TestDecoderAgreesWithObjdumpOnEveryOpcode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "opcodes")
	if err := os.WriteFile(path, everyOpcode(), 0o600); err != nil {
		t.Fatal(err)
	}
	names := compare(t, func(yield func(listed) bool) {
		for inst := range disassemble(t, "-D", "-bbinary", "-mi386:x86-64", path) {
			if inst.address%slotSize == 0 && !notInPrograms.MatchString(inst.text) && !yield(inst) {
				return
			}
		}
	})
	for _, name := range []string{
		"vzeroupper", "vzeroall", "mulx", "shlx", "blsr", "kmovq", "vpextrq", "vcvttsd2usi", "vmovsh", "vprotd",
		"vfmaddpd", "tileloadd", "adcx", "sha256rnds2", "gf2p8mulb", "rdsspq",
	} {
		if !names[name] {
			t.Errorf("%s was not among the instructions", name)
		}
	}
}

func TestDecoderAgreesWithObjdumpOnVectorizedCode(t *testing.T) {
	processors := testjob.Tiered([]string{"sapphirerapids"}, "haswell", "skylake-avx512", "znver3", "bdver4", "knl")
	for _, compiler := range testjob.Tiered([]string{"gcc"}, testjob.Clang().Compiler) {
		for _, processor := range processors {
			t.Run(compiler+"-"+processor, func(t *testing.T) {
				program := testjob.CompileWith(t, compiler, "openmp/kernels.c",
					"-O3", "-ffast-math", "-fcf-protection", "-march="+processor, "-lm")
				if names := compare(t, disassemble(t, "-d", program)); !names["shlx"] || !names["vcvttsd2si"] {
					t.Error("the program lacks the instructions of that processor")
				}
			})
		}
	}
}

func TestDecoderAgreesWithObjdumpOnTheRuntimes(t *testing.T) {
	const debian = "/usr/lib/x86_64-linux-gnu/"
	// Intel MPI must stay out: its licence forbids disassembly.
	patterns := testjob.Tiered([]string{debian + "libgomp.so.1"},
		debian+"libc.so.6", debian+"libm.so.6", debian+"libmvec.so.1", debian+"libomp.so.5", debian+"libmpich.so.12",
		debian+"libmpi.so.40", debian+"libopen-pal.so.40", debian+"openmpi/lib/openmpi3/mca_op_avx.so",
		testjob.Installed("libgomp-*")+"/lib/libgomp.so.1.0.0", testjob.Installed("libomp-*")+"/lib/libomp.so",
		testjob.Installed("openmpi-5.0")+"/lib/libmpi.so", testjob.Installed("mpich-5.0")+"/lib/libmpi.so")
	for _, pattern := range patterns {
		t.Run(filepath.Base(pattern), func(t *testing.T) {
			libraries, _ := filepath.Glob(pattern)
			if len(libraries) == 0 {
				testjob.Skip(t, pattern)
			}
			compare(t, disassemble(t, append(libraries, "-d")...))
		})
	}
}
