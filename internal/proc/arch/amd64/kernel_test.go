package amd64

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// userRegs is the order of the members in sys/user.h.
const userRegs = "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs eflags rsp ss " +
	"fs_base gs_base ds es fs gs"

func TestTheKernelsRegistersAreGivenInDWARFsOrder(t *testing.T) {
	named := map[string]uint64{}
	var words []uint64
	for i, name := range strings.Fields(userRegs) {
		named[name] = uint64(100 + i)
		words = append(words, named[name])
	}
	want := &target.Registers{
		PC:            target.Address(named["rip"]),
		ThreadPointer: target.Address(named["fs_base"]),
		InSyscall:     true,
		Syscall:       int(named["orig_rax"]),
	}
	for name := range strings.FieldsSeq("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15") {
		want.General = append(want.General, named[name])
	}
	expect(t, "size", Processor{}.RegistersSize(), 8*len(words))
	expect(t, "decoded", Processor{}.DecodeRegisters(fakeproc.Words(words...)), want)

	delete(named, "orig_rax")
	want.InSyscall = false
	want.Syscall = 0
	got, _ := Processor{}.NamedRegisters(named)
	expect(t, "by name, without orig_rax", got, want)

	delete(named, "rbx")
	got, _ = Processor{}.NamedRegisters(named)
	expect(t, "without rbx", got.Unknown, 1<<rbx)

	delete(named, "rsp")
	_, err := Processor{}.NamedRegisters(named)
	expect(t, "without rsp", fmt.Sprint(err), "the register rsp is missing")
}

func TestASystemCallIsRecognisedHoweverTheThreadWasStopped(t *testing.T) {
	const atSyscall, afterSyscall, elsewhere = 0x1000, 0x1002, 0x1003
	memory := fakeproc.Memory{atSyscall: fakeproc.Hex("0f 05  90 90 90")}
	cases := []struct {
		name      string
		registers target.Registers
		rax       int64
		want      arch.SyscallKind
	}{
		{name: "sched_yield", registers: target.Registers{InSyscall: true, Syscall: 24}, want: arch.Yield},
		{name: "clock_nanosleep", registers: target.Registers{InSyscall: true, Syscall: 230}, want: arch.Sleep},
		{name: "read", registers: target.Registers{InSyscall: true, Syscall: 0}, want: arch.Receive},
		{name: "openat", registers: target.Registers{InSyscall: true, Syscall: 257}, want: arch.OtherSyscall},
		{name: "blocked poll", registers: target.Registers{InSyscall: true, Syscall: 7}, rax: -516, want: arch.Poll},
		{name: "about to repeat", registers: target.Registers{PC: atSyscall}, rax: 202, want: arch.Futex},
		{name: "number hidden", registers: target.Registers{PC: afterSyscall}, rax: -512, want: arch.UnknownSleep},
		{name: "returned", registers: target.Registers{PC: afterSyscall}, want: arch.NoSyscall},
		{name: "computing", registers: target.Registers{PC: elsewhere}, rax: -512, want: arch.NoSyscall},
	}
	for _, c := range cases {
		c.registers.General = []uint64{rax: uint64(c.rax), rdi: 1, rsi: 2, rdx: 3, r10: 4, r8: 5, r9: 6, r15: 0}
		want := arch.Syscall{Kind: c.want}
		if c.want != arch.NoSyscall {
			want.Arguments = [6]uint64{1, 2, 3, 4, 5, 6}
			want.Slept = c.rax < 0
		}
		expect(t, c.name, Processor{}.Syscall(memory, &c.registers), want)
	}
}

func TestASleeperThatWasSentBackToItsCallHasSlept(t *testing.T) {
	const atSyscall, afterSyscall, futex = 0x1000, 0x1002, 202
	memory := fakeproc.Memory{atSyscall: fakeproc.Hex("0f 05  90 90")}
	slept := func(pc target.Address) bool {
		registers := target.Registers{PC: pc, InSyscall: true, Syscall: futex, General: []uint64{rax: futex, r15: 0}}
		return Processor{}.Syscall(memory, &registers).Slept
	}
	expect(t, "before the instruction", slept(atSyscall), true)
	expect(t, "after it, with that result", slept(afterSyscall), false)
}

func TestAFaultIsReadFromTheContextOfItsHandler(t *testing.T) {
	// In sys/ucontext.h five words precede the registers.
	const destination, pc, flags, trapNumber, cr2 = 5 + 8, 5 + 16, 5 + 17, 5 + 20, 5 + 22
	const sigfpe, sigsegv, resume = 8, 11, 0x10000
	const store, divide, fill = 0x1000, 0x2000, 0x3000
	onPage := arch.Fault{Signal: sigsegv, OnPage: true, Address: 0x30}
	for name, c := range map[string]struct {
		context []uint64
		want    arch.Fault
	}{
		"a page fault":          {[]uint64{pc: store, flags: resume, trapNumber: 14, cr2: 0x30}, onPage},
		"a signal after one":    {context: []uint64{pc: store, trapNumber: 14, cr2: 0x30}},
		"a division by zero":    {[]uint64{pc: divide, flags: resume, cr2: 0}, arch.Fault{Signal: sigfpe}},
		"a signal with no trap": {context: []uint64{pc: store, flags: resume, cr2: 0}},
		"a fault in a long fill": {
			context: []uint64{destination: 0x30, pc: fill, flags: resume, trapNumber: 14, cr2: 0x30},
			want:    onPage,
		},
		"a signal in a long fill": {
			context: []uint64{destination: 0x90000, 5 + 9: 0x90000, pc: fill, flags: resume, trapNumber: 14, cr2: 0x30},
		},
	} {
		memory := fakeproc.Memory{
			store:  append([]byte{0x89, 0x08}, make([]byte, 16)...),
			divide: append([]byte{0xf7, 0xf9}, make([]byte, 16)...),
			fill:   append([]byte{0xf3, 0xaa}, make([]byte, 16)...),
			0x7000: fakeproc.Words(c.context...),
		}
		fault, isFault := Processor{}.SavedFault(memory, 0x7000)
		if !isFault {
			fault = arch.Fault{}
		}
		expect(t, name, fault, c.want)
	}
}
