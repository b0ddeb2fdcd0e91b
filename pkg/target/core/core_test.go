package core_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/core"
)

func TestMemoryThatACoreLacksIsNeverReadAsZeros(t *testing.T) {
	job := testjob.Start(t, nil, testjob.Compile(t, "live/traps.c"), "signals")
	job.AwaitReady(1)
	path := filepath.Join(job.KernelCores(), "rank-0")
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	const stackPointer = 7
	// The kernel writes the notes first and the main stack nearly last.
	for _, size := range []int64{info.Size(), info.Size() / 8} {
		if err := os.Truncate(path, size); err != nil {
			t.Fatal(err)
		}
		file, err := core.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		threads, _ := file.Threads()
		word, registers := make([]byte, 8), threads[0].Registers
		if threads[0].ID != job.Launcher || file.ReadMemory(word, registers.PC) != nil {
			t.Errorf("thread %d, or its code, is wrong", threads[0].ID)
		}
		if err := file.ReadMemory(word, target.Address(registers.General[stackPointer])); errors.Is(err, target.ErrUnreadable) != (size < info.Size()) {
			t.Errorf("with %d of %d bytes, the stack gave %v", size, info.Size(), err)
		}
		if err := file.ReadMemory(word, 16); !errors.Is(err, target.ErrUnreadable) {
			t.Errorf("unmapped memory gave %v", err)
		}
		_ = file.Close()
	}
	for _, size := range []int64{2000, 100, 20, 3} {
		if err := os.Truncate(path, size); err != nil {
			t.Fatal(err)
		}
		if _, err := core.Open(path); err == nil {
			t.Errorf("a core of %d bytes was opened", size)
		}
	}
}
