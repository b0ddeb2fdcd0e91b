// Package deadmount gives tests a real FUSE mount that stops answering when they say so.
package deadmount

import (
	"os"
	"sync"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// Mount shows the files of one folder in another.
type Mount struct {
	// Point is served by this process, which must touch only Backing.
	Point   string
	Backing string

	// hung is locked while the server does not answer.
	hung sync.RWMutex
}

// New mounts a file system until the test ends, or skips the test.
func New(t *testing.T) *Mount {
	t.Helper()
	testjob.Slow(t)
	if _, err := os.Stat("/dev/fuse"); err != nil || os.Getuid() != 0 {
		testjob.Skip(t, "a FUSE mount needs /dev/fuse and root")
	}
	m := &Mount{Point: t.TempDir(), Backing: t.TempDir()}
	root, err := fs.NewLoopbackRoot(m.Backing)
	if err != nil {
		t.Fatal(err)
	}
	options := &fuse.MountOptions{
		Name:              "dead",
		DirectMountStrict: true,
		// With passthrough the kernel would read the backing files itself.
		DisabledCapabilities: fuse.CAP_PASSTHROUGH,
	}
	served, err := fuse.NewServer(server{RawFileSystem: fs.NewNodeFS(root, &fs.Options{}), mount: m}, m.Point, options)
	if err != nil {
		testjob.Skip(t, "a FUSE mount: "+err.Error())
	}
	keepConnectionFromChildren()
	go served.Serve()
	// MNT_FORCE aborts the connection, which ends every request that is left.
	t.Cleanup(func() { _ = syscall.Unmount(m.Point, syscall.MNT_FORCE|syscall.MNT_DETACH) })
	if err := served.WaitMount(); err != nil {
		t.Fatal(err)
	}
	return m
}

// keepConnectionFromChildren makes the connection end with this process. A job that had inherited it would keep it
// open after a test is killed, and wait for it for good.
func keepConnectionFromChildren() {
	descriptors, _ := procfs.Descriptors(os.Getpid())
	for _, descriptor := range descriptors {
		if descriptor.Target == "/dev/fuse" {
			syscall.CloseOnExec(descriptor.Number)
		}
	}
}

// Hang has the server take requests and answer none, until resume is called or the test ends. Call it after the job
// has started, so that the job is free again when it is to be killed.
func (m *Mount) Hang(t *testing.T) (resume func()) {
	m.hung.Lock()
	resume = sync.OnceFunc(m.hung.Unlock)
	t.Cleanup(resume)
	return resume
}

// server holds up the requests that the tests' programs and rankscope can make.
type server struct {
	fuse.RawFileSystem
	mount *Mount
}

// interrupt is closed when the kernel tells of a signal to the caller.
type interrupt = <-chan struct{}

func (s server) await() {
	s.mount.hung.RLock()
	defer s.mount.hung.RUnlock()
}

func (s server) Lookup(cancel interrupt, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	s.await()
	return s.RawFileSystem.Lookup(cancel, in, name, out)
}

func (s server) GetAttr(cancel interrupt, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	s.await()
	return s.RawFileSystem.GetAttr(cancel, in, out)
}

func (s server) StatFs(cancel interrupt, in *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	s.await()
	return s.RawFileSystem.StatFs(cancel, in, out)
}

func (s server) Open(cancel interrupt, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	s.await()
	return s.RawFileSystem.Open(cancel, in, out)
}

func (s server) Read(cancel interrupt, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	s.await()
	return s.RawFileSystem.Read(cancel, in, buffer)
}

func (s server) Flush(cancel interrupt, in *fuse.FlushIn) fuse.Status {
	s.await()
	return s.RawFileSystem.Flush(cancel, in)
}

// Writev fails once it has been interrupted, as it does on the servers for object stores.
func (s server) Writev(cancel interrupt, in *fuse.WriteIn, data [][]byte) (uint32, fuse.Status) {
	s.await()
	select {
	case <-cancel:
		return 0, fuse.EINTR
	default:
		return s.RawFileSystem.Writev(cancel, in, data)
	}
}
