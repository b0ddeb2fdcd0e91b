package arm64_test

import (
	"fmt"
	"testing"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/arm64"
	"github.com/rankscope/rankscope/pkg/target"
)

func TestASystemCallIsToldByWhereTheThreadStands(t *testing.T) {
	const futex, restart, yield, epoll, eintr = 98, 128, 124, 22, ^uint64(3)
	p := assemble(t, "mov x8, #115; on: svc #0; behind: nop; away: nop")
	cases := []struct {
		label         string
		number, first uint64
		want          string
	}{
		{"on", futex, 64, "futex(64) slept=true fails=false"},
		{"on", restart, 1, "clock_nanosleep(1) slept=true fails=false"},
		{"on", 73, 0, "pause(0) slept=true fails=false"},
		{"on", yield, 0, "system call 124(0) slept=false fails=false"},
		{"on", epoll, 5, "epoll_pwait(5) slept=false fails=false"},
		{"behind", epoll, eintr, "epoll_pwait(0) slept=true fails=true"},
		{"behind", futex, 0, "futex(0) slept=false fails=false"},
		{"away", futex, 64, "(0) slept=false fails=false"},
	}
	for _, c := range cases {
		registers := &target.Registers{PC: p.labels[c.label], General: make([]uint64, 32)}
		registers.General[0] = c.first
		registers.General[8] = c.number
		call := arm64.Processor{}.Syscall(p.memory, registers)
		name := arm64.Processor{}.SyscallName(p.memory, registers)
		got := fmt.Sprintf("%s(%d) slept=%t fails=%t", name, call.Arguments[0], call.Slept, call.Fails)
		expect(t, c.label, got, c.want)
	}
}

func TestDebuggersNamesOfRegistersAreKnown(t *testing.T) {
	named := map[string]uint64{"pc": 1, "sp": 2, "lr": 3, "x29": 4, "x0": 5, "tpidr": 6}
	registers, err := arm64.Processor{}.NamedRegisters(named)
	if err != nil {
		t.Fatal(err)
	}
	general := registers.General
	got := []uint64{
		uint64(registers.PC), general[sp], general[lr], general[fp], general[0], uint64(registers.ThreadPointer),
	}
	expect(t, "values", got, []uint64{1, 2, 3, 4, 5, 6})
	expect(t, "unknown", registers.Unknown, 0x1ffffffe)
	_, err = arm64.Processor{}.NamedRegisters(map[string]uint64{"pc": 1})
	expect(t, "error", fmt.Sprint(err), "the register sp is missing")
}

// The offsets are those of asm/sigcontext.h, in a frame that starts with 128 bytes of siginfo_t.
func TestAFaultThatIsLeftFromAnEarlierSignalIsNone(t *testing.T) {
	const faultAddress, savedX0, savedPC, records, dataAbort = 304, 312, 568, 592, 0x92000007
	p := assemble(t, "load: ldr x1, [x0, #8]; other: add x0, x0, #1; undefined: udf #0")
	p.put(stackAt+faultAddress, 0x58)
	p.put(stackAt+records, 16<<32|0x46508001, 0, 16<<32|0x45535201, dataAbort)
	cases := []struct {
		label string
		x0    uint64
		want  arch.Fault
	}{
		{"load", 0x50, arch.Fault{Signal: linuxabi.SIGSEGV, OnPage: true, Address: 0x58}},
		{"load", dataAt, arch.Fault{}},
		{"other", 0x50, arch.Fault{}},
		{"undefined", 0, arch.Fault{Signal: linuxabi.SIGILL}},
	}
	for _, c := range cases {
		p.put(stackAt+savedX0, c.x0)
		p.put(stackAt+savedPC, uint64(p.labels[c.label]))
		fault, isFault := arm64.Processor{}.SavedFault(p.memory, stackAt)
		expect(t, c.label, fault, c.want)
		expect(t, c.label, isFault, c.want.Signal != 0)
	}
}

func TestADebuggersBreakpointIsNoTrapOfTheProgram(t *testing.T) {
	for listing, want := range map[string]bool{"brk #1000": true, "brk #1": true, "brk #0": false, "hlt #1": false} {
		expect(t, listing, arm64.Processor{}.IsOwnTrap(assemble(t, listing).memory, codeAt), want)
	}
}
