package syscalls

import (
	"io"
	"os"
	"testing"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

func TestAPathLiesOnTheMountThatIsNotCovered(t *testing.T) {
	mounts := []procfs.Mount{
		{ID: 2, Parent: 1, Point: "/scratch/old", Type: "covered"},
		{ID: 1, Parent: 1, Point: "/", Type: "ext4"},
		{ID: 3, Parent: 1, Point: "/scratch", Type: "autofs"},
		{ID: 4, Parent: 3, Point: "/scratch", Type: "lustre"},
		{ID: 5, Parent: 4, Point: "/scratch/fast", Type: "xfs"},
	}
	types := map[string]string{
		"/scratchpad":     "ext4",
		"/scratch":        "lustre",
		"/scratch/old/a":  "lustre",
		"/scratch/fast/a": "xfs",
	}
	for file, want := range types {
		if got := mountAbove(mounts, file).Type; got != want {
			t.Errorf("%s lies on %s, want %s", file, got, want)
		}
	}
}

func TestFilesAreComparedByMountAndInode(t *testing.T) {
	mounts := []procfs.Mount{{ID: 1, Device: "8:1"}, {ID: 2, Device: "8:1"}, {ID: 3, Device: "0:40"}}
	p := pass{mounts: map[int][]procfs.Mount{0: mounts}}
	file := func(path string, mount int, inode uint64) opening {
		return opening{
			Descriptor: procfs.Descriptor{Target: path},
			info:       procfs.DescriptorInfo{MountID: mount, Inode: inode},
		}
	}
	cases := []struct {
		name string
		a, b opening
		want bool
	}{
		{"bound into a container", file("/a/lock", 1, 7), file("/mnt/lock", 2, 7), true},
		{"a container's own", file("/tmp/lock", 1, 7), file("/tmp/lock", 3, 7), false},
		{"replaced", file("/a/lock", 1, 7), file("/a/lock", 1, 8), false},
		{"an old kernel", file("/a/lock", 1, 0), file("/a/lock", 1, 0), true},
		{"an old kernel and a container", file("/a/lock", 1, 0), file("/a/lock", 2, 0), false},
		{"an old kernel and deleted files", file("/a (deleted)", 1, 0), file("/a (deleted)", 1, 0), false},
	}
	for _, c := range cases {
		if got := p.isSameFile(c.a, c.b); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestOnlyALockInConflictIsAnObstacle(t *testing.T) {
	own := opening{pid: 1, info: procfs.DescriptorInfo{Position: 30}}
	request := lockRequest{family: procfs.POSIXLock, whence: io.SeekCurrent, start: -10, length: -10}
	readsBytes10To19, _ := request.wanted(own, false)
	cases := []struct {
		name   string
		holder int
		held   procfs.Lock
		want   int
	}{
		{"its first byte", 2, procfs.Lock{Family: procfs.POSIXLock, Exclusive: true, Last: 10}, 1},
		{"before it", 2, procfs.Lock{Family: procfs.POSIXLock, Exclusive: true, Last: 9}, 0},
		{"behind it", 2, procfs.Lock{Family: procfs.POSIXLock, Exclusive: true, First: 20, Last: 99}, 0},
		{"shared", 2, procfs.Lock{Family: procfs.POSIXLock, Last: 99}, 0},
		{"by flock", 2, procfs.Lock{Family: procfs.FlockLock, Exclusive: true, Last: 99}, 0},
		{"a lease", 2, procfs.Lock{Family: "LEASE", Exclusive: true, Last: 99}, 0},
		{"of its own process", 1, procfs.Lock{Family: procfs.POSIXLock, Exclusive: true, Last: 99}, 0},
		{"of its own open file", 1, procfs.Lock{Family: procfs.OpenFileLock, Exclusive: true, Last: 99}, 1},
	}
	for _, c := range cases {
		other := opening{pid: c.holder, info: procfs.DescriptorInfo{Locks: []procfs.Lock{c.held}}}
		if got := obstaclesAt(other, own, readsBytes10To19); len(got) != c.want {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}

func TestAnUnreadableRelativeMayShareADescriptor(t *testing.T) {
	// No process has these pids.
	const parent, holder, stranger, other = 1<<23 + 1, 1<<23 + 2, 1<<23 + 3, 1<<23 + 4
	cases := []struct {
		name       string
		descriptor int
		pid        int
		stat       procfs.Stat
		want       bool
	}{
		{"a child", 5, other, procfs.Stat{State: 'S', Parent: holder, StartTicks: 30}, true},
		{"a stranger's child", 5, other, procfs.Stat{State: 'S', Parent: stranger, StartTicks: 30}, false},
		{"the parent, of a stream", 1, parent, procfs.Stat{State: 'S', StartTicks: 10}, true},
		{"the parent, of another descriptor", 5, parent, procfs.Stat{State: 'S', StartTicks: 10}, false},
	}
	for _, c := range cases {
		var r Resolver
		r.StartPass()
		r.pass.stats[parent] = procfs.Stat{State: 'S', StartTicks: 10}
		r.pass.stats[holder] = procfs.Stat{State: 'S', Parent: parent, StartTicks: 20}
		r.pass.stats[c.pid] = c.stat
		r.unreadable[c.pid] = c.stat
		holders := []opening{{pid: holder, Descriptor: procfs.Descriptor{Number: c.descriptor}}}
		if got := r.couldBeShared(holders); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestASearchThatRunsOutOfTimeIsNotFinished(t *testing.T) {
	var r Resolver
	r.StartPass()
	r.pass.pids = []int{os.Getpid()}
	r.pass.searchTime = 2 * mostSearchTime
	if found := r.holdersOf("pipe:[1]"); found.finished || len(found.lacking) > 0 {
		t.Errorf("got %+v", found)
	}
}
