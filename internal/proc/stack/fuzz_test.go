package stack

import (
	"os"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

type bytesAtZero []byte

func (b bytesAtZero) ReadMemory(p []byte, addr target.Address) error {
	if addr > target.Address(len(b)) || copy(p, b[addr:]) < len(p) {
		return target.ErrUnreadable
	}
	return nil
}

func (b bytesAtZero) ReadAt(p []byte, offset int64) (int, error) {
	return len(p), b.ReadMemory(p, target.Address(offset))
}

func smallProgram(f *testing.F) (data []byte, file *elffile.File) {
	data, err := os.ReadFile(testjob.Compile(f, "live/traps.c", "-Wl,-z,noseparate-code", "-g1"))
	if err == nil {
		file, err = elffile.New(bytesAtZero(data), "")
	}
	if err != nil {
		f.Fatal(err)
	}
	return data, file
}

// useTables runs every rule of the first functions, and returns how many it found.
func useTables(sections elffile.FrameSections) (found int) {
	table := newFrameTable(sections)
	for i := range min(table.count, 20) {
		start, _ := table.entry(i)
		if function, err := table.find(start); err == nil {
			rules, _ := function.rulesAt(function.end - 1)
			for _, r := range append(rules.columns[:], rules.cfa) {
				if r.kind == isExpression || r.kind == savedAtExpression {
					(&Frame{CFA: 8}).evaluate(bytesAtZero(sections.Frames), r.expression)
				}
			}
			found++
		}
	}
	return found
}

func FuzzUnwindTables(f *testing.F) {
	_, file := smallProgram(f)
	real := file.Frames()
	if useTables(real) < 5 {
		f.Fatal("the seed has no functions")
	}
	f.Add(real.Frames, real.Index)
	f.Add(real.Frames, []byte{})
	f.Fuzz(func(_ *testing.T, frames, index []byte) {
		useTables(elffile.FrameSections{Frames: frames, Index: index, FramesAddress: real.FramesAddress, IndexAddress: real.IndexAddress})
	})
}

func FuzzExpressions(f *testing.F) {
	const breg7, skip, back = 0x77, 0x2f, 0xfd
	f.Add([]byte{breg7, 8, 0x06})
	f.Add([]byte{skip, back, 0xff})
	f.Add([]byte("\x9e\x99\x97\x99\xfd\xb4\xeb!"))
	f.Fuzz(func(_ *testing.T, expression []byte) { (&Frame{CFA: 8}).evaluate(bytesAtZero(expression), expression) })
}

// FuzzLibraries covers symbols, source lines and the reading of machine code.
func FuzzLibraries(f *testing.F) {
	data, _ := smallProgram(f)
	f.Add(data)
	f.Fuzz(func(_ *testing.T, data []byte) {
		elffile.HasBuildID(data)
		file, err := elffile.New(bytesAtZero(data), "")
		if err != nil {
			return
		}
		main, _ := file.Lookup("main")
		file.SymbolAt(main.Address)
		file.Imports("pthread_")
		file.Heading(main.Address)
		file.Member("timespec", "tv_sec")
		useTables(file.Frames())
		start := target.Address(main.Address)
		amd64.Follow(bytesAtZero(data), start, start+target.Address(main.Size%4096), func(amd64.Instruction, *amd64.Facts) {})
		amd64.SpinAt(bytesAtZero(data), start, amd64.Registers{})
	})
}
