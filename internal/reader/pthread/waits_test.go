package pthread

import (
	"testing"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/target"
)

// The process is empty, so any read of it or search for a layout would panic.
func TestAThreadThatDoesNotSleepCostsNoLayout(t *testing.T) {
	glibc := Open(reader.Process{})
	running := stack.Trace{Thread: target.Thread{ID: 7, Registers: &target.Registers{}}}
	if _, _, ok := glibc.Mutex(running); ok {
		t.Error("it waits for a mutex")
	}
	if _, ok := glibc.Join(running); ok {
		t.Error("it waits for a thread")
	}
}
