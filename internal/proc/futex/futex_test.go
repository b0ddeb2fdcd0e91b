package futex

import (
	"testing"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/arch"
)

// The operations are numbered as in linux/futex.h.
const wait, wake, waitPrivate, waitBitsetPrivateRealtime = 0, 1, 128, 393

func TestOnlyTheWaitingOperationsAreSleeps(t *testing.T) {
	want := map[arch.Syscall]Wait{
		{Kind: arch.Futex, Arguments: [6]uint64{0x5000, wait, 2}}: {Word: 0x5000, Expected: 2, Plain: true},
		{Kind: arch.Futex, Arguments: [6]uint64{0x5000, waitPrivate, 2}}: {
			Word: 0x5000, Expected: 2, Private: true, Plain: true,
		},
		{Kind: arch.Futex, Arguments: [6]uint64{0x5000, waitBitsetPrivateRealtime, 0, 0x7000}}: {
			Word: 0x5000, Private: true, Timed: true,
		},
		{Kind: arch.Futex, Arguments: [6]uint64{0x5000, wake, 1}}:        {},
		{Kind: arch.OtherSyscall, Arguments: [6]uint64{0x5000, wait, 2}}: {},
		{Kind: arch.Futex}: {},
	}
	for call, sleep := range want {
		if got, ok := WaitOf(call); got != sleep || ok != (sleep.Word != 0) {
			t.Errorf("%+v gave %+v and %v, not %+v", call, got, ok, sleep)
		}
	}
}

func TestAnUnknownSleepIsOnAFutexOnlyIfItsArgumentsFitNoOtherCall(t *testing.T) {
	memory := fakeproc.Memory{0x5000: fakeproc.Words(2)}
	want := map[[6]uint64]arch.SyscallKind{
		{0x5000, waitPrivate, 2}:         arch.Futex,
		{0x5000, waitPrivate, 3}:         arch.Futex,
		{0x5000, waitPrivate, 3, 0x7000}: arch.NoSyscall,
		{0x5000, wait, 3}:                arch.NoSyscall,
		{0x6000, waitPrivate, 0}:         arch.NoSyscall,
		{0x5000, 0x7000, 2}:              arch.NoSyscall,
	}
	for arguments, kind := range want {
		if got := Identify(memory, arch.Syscall{Kind: arch.UnknownSleep, Arguments: arguments}); got.Kind != kind {
			t.Errorf("%#x gave the kind %d, not %d", arguments, got.Kind, kind)
		}
	}
}
