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

// readMainThread gives the errors of reading the main thread's code and its stack.
func readMainThread(t *testing.T, path string, pid int) (codeErr, stackErr error) {
	t.Helper()
	file, err := core.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	threads, err := file.Threads()
	if err != nil || threads[0].ID != pid {
		t.Fatalf("the threads are %+v, and the error is %v", threads, err)
	}
	const stackPointer = 7
	registers := threads[0].Registers
	word := make([]byte, 8)
	codeErr = file.ReadMemory(word, registers.PC)
	stackErr = file.ReadMemory(word, target.Address(registers.General[stackPointer]))
	return codeErr, stackErr
}

func TestAKernelsCoreThatIsCutShortKeepsItsCodeAndLosesItsStack(t *testing.T) {
	job := testjob.RunAlone(t, nil, testjob.Compile(t, "live/traps.c"), "signals")
	path := filepath.Join(job.KernelCores(), "rank-0")
	codeErr, stackErr := readMainThread(t, path, job.Launcher)
	if codeErr != nil || stackErr != nil {
		t.Errorf("in the whole core, the code gives %v and the stack %v", codeErr, stackErr)
	}

	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	// The kernel writes the notes first and the main stack nearly last.
	if err := os.Truncate(path, info.Size()/8); err != nil {
		t.Fatal(err)
	}
	codeErr, stackErr = readMainThread(t, path, job.Launcher)
	if codeErr != nil || !errors.Is(stackErr, target.ErrUnreadable) {
		t.Errorf("in an eighth of the core, the code gives %v and the stack %v", codeErr, stackErr)
	}
}
