package inspect

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

const (
	ownPID   = 100
	otherPID = 200
	sigabrt  = 6
	sigsegv  = 11
	// signalFrame and faultingSP are in the memory of a frozenTarget.
	signalFrame = memoryStart + 0x5000
	faultingSP  = signalFrame + 0x800
	faultingPC  = 0x401000
)

// putSignalFrame writes the frame of a segmentation fault at address 8, as x86-64's kernel does with SA_SIGINFO.
func putSignalFrame(memory *frozenTarget) {
	const savedSP, savedPC, info, mapError = 160, 168, 304, 1
	memory.putWord(signalFrame+savedSP, faultingSP)
	memory.putWord(signalFrame+savedPC, faultingPC)
	memory.putWord(signalFrame+info, sigsegv)
	memory.putWord(signalFrame+info+8, mapError)
	memory.putWord(signalFrame+info+16, 8)
}

func TestACrashIsToldFromASignalThatAUserHasSent(t *testing.T) {
	faulting := stack.Frame{PC: faultingPC, SP: faultingSP}
	raising := stack.Frame{Symbol: "__GI_raise", SP: faultingSP - 0x100}
	for name, c := range map[string]struct {
		last           target.Signal
		frames         []stack.Frame
		hasSignalFrame bool
		want           *snapshot.Crash
	}{
		"a fault": {
			last:   target.Signal{Number: sigsegv, Fault: true, Address: 8},
			frames: []stack.Frame{faulting},
			want:   &snapshot.Crash{Signal: "SIGSEGV", Fault: true, Address: 8},
		},
		"kill -ABRT": {
			last:   target.Signal{Number: sigabrt, Sender: otherPID},
			frames: []stack.Frame{faulting},
		},
		"abort()": {
			last:   target.Signal{Number: sigabrt, Sender: ownPID},
			frames: []stack.Frame{raising, faulting},
			want:   &snapshot.Crash{Signal: "SIGABRT"},
		},
		"a user's signal that a handler has passed on": {
			last:   target.Signal{Number: sigabrt, Sender: ownPID},
			frames: []stack.Frame{raising, {Signal: true, SP: signalFrame}, faulting},
		},
		"a fault that its handler raises again": {
			last:           target.Signal{Number: sigsegv, Sender: ownPID},
			frames:         []stack.Frame{raising, {Signal: true, SP: signalFrame}, faulting},
			hasSignalFrame: true,
			want:           &snapshot.Crash{Signal: "SIGSEGV", Frame: 2, Fault: true, Address: 8},
		},
		"a fault that is raised again as its handler returns": {
			last:           target.Signal{Number: sigsegv, Sender: ownPID},
			frames:         []stack.Frame{faulting},
			hasSignalFrame: true,
			want:           &snapshot.Crash{Signal: "SIGSEGV", Fault: true, Address: 8},
		},
	} {
		memory := &frozenTarget{}
		if c.hasSignalFrame {
			putSignalFrame(memory)
		}
		process := must(newTestInspector(t).Open(memory))
		process.stacks = []stack.Trace{{Frames: c.frames}}
		if diff := cmp.Diff(c.want, process.crash(c.last, ownPID)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
