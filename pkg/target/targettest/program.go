package targettest

import (
	_ "embed"

	"github.com/rankscope/rankscope/pkg/target"
)

//go:embed program.c.txt
var program string

// Program returns the C source of the process that [Check] expects.
func Program() string { return program }

// The program maps a page of facts, and then a pattern. Nothing is mapped behind that.
const (
	factsStart   target.Address = 0x200000000000
	patternStart                = factsStart + pageSize

	pageSize = 4096
	// patternSize is the part of the pattern that is checked.
	patternSize = 256 << 10
)

// processor has what differs between the builds of the program.
type processor struct {
	generalRegisters, stackPointer, futexSyscall int
	patternEnd                                   target.Address
}

var processors = map[target.Arch]processor{
	target.AMD64: {generalRegisters: 16, stackPointer: 7, futexSyscall: 202, patternEnd: patternStart + patternSize},
	target.ARM64: {generalRegisters: 32, stackPointer: 31, futexSyscall: 98, patternEnd: patternStart + 316<<10},
}

// magic is the last of the facts to be written.
const magic = 0x7473657474656772

// The program's threads.
const (
	mainThread = iota
	spinnerThread
	sleeperThread
	threadCount
)

// facts is the program's struct facts.
type facts struct {
	Magic          uint64
	ThreadIDs      [threadCount]uint64
	ThreadPointers [threadCount]target.Address
	// SpinPC is the one instruction that the spinner repeats.
	SpinPC          target.Address
	ExecutableStart target.Address
	LibcStart       target.Address
	// Variable is the address of optind.
	Variable target.Address
	// Function is the address of targettest_function, and Code is how that starts.
	Function target.Address
	Code     [16]byte
	Spinning uint64
	// A breakpoint makes a core hold all the code of its file, but not these. An older program leaves them zero.
	Constant, LibcCode sample
}

// sample is some memory that the program has copied.
type sample struct {
	Address target.Address
	Bytes   [16]byte
}

func patternByte(offset int) byte { return byte(offset%251 + 1) }

// spinnerRegister is what the spinner keeps in the register with a DWARF number.
func spinnerRegister(number int) uint64 { return 0x101 * uint64(number+1) }
