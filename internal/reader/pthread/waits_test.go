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
	if glibc.Wait(running) != nil {
		t.Error("it waits")
	}
}
