package procfs

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestADescriptorsInfoHasItsLocksAndItsSet(t *testing.T) {
	const text = "pos:\t7\nflags:\t02100001\nmnt_id:\t32\nino:\t5678\n" +
		"lock:\t1: OFDLCK ADVISORY  READ -1 fe:10:5678 10 19\n" +
		"lock:\t2: FLOCK  ADVISORY  WRITE 1234 00:1b:5678 0 EOF\n" +
		"tfd:        5 events:       1c data:                5  pos:0 ino:61af sdev:7\n"
	want := DescriptorInfo{
		Position: 7,
		Writes:   true,
		MountID:  32,
		Inode:    5678,
		Locks: []Lock{
			{Family: OpenFileLock, PID: -1, Device: "254:16", Inode: 5678, First: 10, Last: 19},
			{Family: FlockLock, Exclusive: true, PID: 1234, Device: "0:27", Inode: 5678, Last: EndOfFile},
		},
		Watched: []Watched{{Descriptor: 5, Events: 0x1c, Inode: 0x61af}},
	}
	if difference := cmp.Diff(want, parseDescriptorInfo(text)); difference != "" {
		t.Error(difference)
	}
}

func TestADescriptorForAPathAloneIsNoEndOfAFIFO(t *testing.T) {
	if info := parseDescriptorInfo("flags:\t010000000\n"); info.Reads || info.Writes {
		t.Errorf("got %+v", info)
	}
}

func TestAWaiterHoldsNoLock(t *testing.T) {
	if locks := appendLock(nil, "1: -> POSIX  ADVISORY  WRITE 99 fe:00:5678 0 EOF\n"); locks != nil {
		t.Errorf("got %+v", locks)
	}
}

func TestAMountPointMayHoldSpaces(t *testing.T) {
	const text = `40 32 0:51 / /my\040scratch rw shared:1 master:2 - nfs4 server:/export rw` + "\ncut short\n"
	want := []Mount{{ID: 40, Parent: 32, Device: "0:51", Point: "/my scratch", Type: "nfs4"}}
	if difference := cmp.Diff(want, parseMounts(text)); difference != "" {
		t.Error(difference)
	}
}
