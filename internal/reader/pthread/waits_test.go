package pthread

import (
	"testing"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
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

// Its word may have the old value again, as that of a mutex which a third thread has taken.
func TestAThreadWhoseSleepHasEndedDoesNotWait(t *testing.T) {
	const programAt, word, locked, waitPrivate = 0x400000, 0x5000, 2, 0x80
	process := fakeproc.New()
	process.Memory[word] = []byte{locked, 0, 0, 0}
	process.Load("/bin/solver", programAt, fakeproc.Library{})
	img, err := image.New(process, &image.Files{})
	if err != nil {
		t.Fatal(err)
	}
	glibc := Open(reader.Process{Image: img})
	for _, ended := range []bool{false, true} {
		trace := stack.Trace{
			Thread:  target.Thread{ID: 7, Registers: &target.Registers{}},
			Frames:  []stack.Frame{{Module: img.ModuleAt(programAt)}},
			Syscall: arch.Syscall{Kind: arch.Futex, Arguments: [6]uint64{word, waitPrivate, locked}, Ended: ended},
		}
		if waits := glibc.Wait(trace) != nil; waits == ended {
			t.Errorf("ended is %t, and so is waits", ended)
		}
	}
}
