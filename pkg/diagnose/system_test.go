package diagnose_test

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// behindSystemCall has rank 0 in a system call, rank 1 waiting for it, and rank 2 at work. Their pids are 100, 200
// and 300.
func behindSystemCall(t *testing.T, activity target.Activity, call snapshot.SystemCall) *sketch {
	job := countedJob(t, 3)
	thread := &job.rank(0).Threads[0]
	thread.Activity = activity
	thread.System = &call
	job.rank(1).blockInReceive(0)
	return job
}

func callOn(name string, objects ...snapshot.Object) snapshot.SystemCall {
	return snapshot.SystemCall{Name: name, Objects: objects}
}

func expectPartOfAdvice(t *testing.T, report *diagnose.Report, want string) {
	t.Helper()
	if advice := report.Findings[0].Advice; !strings.Contains(advice, want) {
		t.Errorf("the advice %q lacks %q", advice, want)
	}
}

type systemCallCase struct {
	call          snapshot.SystemCall
	doing, advice string
}

func expectWordsOfCalls(t *testing.T, activity target.Activity, cases []systemCallCase) {
	t.Helper()
	for _, c := range cases {
		report := behindSystemCall(t, activity, c.call).afterPasses(2)
		expect(t, report, stalled(0), diagnose.SlowRank)
		expectDoing(t, report.Processes[0], c.doing)
		expectPartOfAdvice(t, report, c.advice)
	}
}

func TestAPipeIsNamedWithItsOtherEnd(t *testing.T) {
	const pipe = snapshot.PipeObject
	own := []snapshot.Peer{{PID: 100}}
	gzip := []snapshot.Peer{{PID: 7, Command: "gzip"}}
	launcher := []snapshot.Peer{{PID: 9, Command: "prted", Launcher: true}}
	expectWordsOfCalls(t, target.Sleeping, []systemCallCase{
		{
			callOn("read", snapshot.Object{Kind: pipe, Peers: gzip}),
			"in read on a pipe from `gzip` (pid 7)", "The pipe is empty",
		},
		{
			callOn("write", snapshot.Object{Kind: pipe, Writes: true, Peers: gzip}),
			"in write on a pipe to `gzip` (pid 7)", "The pipe is full",
		},
		{
			callOn("read", snapshot.Object{Kind: pipe, Path: "/in", Peers: own, Searched: true}),
			"in read on the FIFO /in, which no other process has open for writing", "A FIFO needs a process",
		},
		{
			callOn("read", snapshot.Object{Kind: pipe, Path: "/in", Peers: gzip}),
			"in read on the FIFO /in, open for writing in `gzip` (pid 7)", "The pipe is empty",
		},
		{
			callOn("openat", snapshot.Object{Kind: pipe, Path: "/in", Unresolved: true}),
			"in open on the FIFO /in, which no process has opened for writing", "A FIFO needs a process",
		},
		{
			callOn("read", snapshot.Object{Kind: pipe, Stream: snapshot.StandardInput, Peers: launcher}),
			"in read on standard input, a pipe from the launcher `prted` (pid 9)", "only to rank 0",
		},
		{
			callOn("write", snapshot.Object{Stream: snapshot.StandardOutput, Writes: true}),
			"in write on standard output", "Its output is not being read",
		},
	})
}

func TestASocketIsNamedWithItsAddress(t *testing.T) {
	const socket = snapshot.SocketObject
	expectWordsOfCalls(t, target.Sleeping, []systemCallCase{
		{
			callOn("recvfrom", snapshot.Object{Kind: socket, Protocol: "tcp", Address: "192.0.2.1:80"}),
			"in recv on a TCP socket to 192.0.2.1:80", "Nothing arrives",
		},
		{
			callOn("sendto", snapshot.Object{Kind: socket, Protocol: "unix", Writes: true}),
			"in send on a Unix socket", "buffer is full",
		},
		{
			callOn("accept4", snapshot.Object{Kind: socket, Protocol: "tcp", Local: "[::]:80", Listens: true}),
			"in accept on a TCP socket that listens at [::]:80", "Nobody connects",
		},
		{
			callOn("connect", snapshot.Object{Kind: socket, Protocol: "unix", Path: "/run/db"}),
			"in connect on the Unix socket /run/db", "not being accepted",
		},
	})
}

func TestEachOtherKindOfObjectHasItsWords(t *testing.T) {
	event := snapshot.Object{Kind: snapshot.EventObject, Path: "eventfd", Descriptor: 4}
	terminal := snapshot.Object{Kind: snapshot.TerminalObject, Path: "/dev/tty"}
	children := []snapshot.Peer{{PID: 1}, {PID: 2}, {PID: 3}, {PID: 4}}
	expectWordsOfCalls(t, target.Sleeping, []systemCallCase{
		{callOn("read", snapshot.Object{Descriptor: 5}), "in read on descriptor 5", "Only the live process"},
		{callOn("read", snapshot.Object{Kind: "later", Descriptor: 5}), "in read on descriptor 5", "descriptor"},
		{callOn("read", event), "in read on the eventfd at descriptor 4", "that event"},
		{
			snapshot.SystemCall{Name: "pselect6", Timed: true, Objects: []snapshot.Object{event, event, terminal}},
			"in select on the terminal /dev/tty, or the eventfd at descriptor 4, or 1 more, with a time limit", "typed",
		},
		{
			callOn("flock", snapshot.Object{Kind: snapshot.FileLockObject, Path: "/lock", Searched: true}),
			"in flock for a lock on /lock, whose holder was not found on this node", "another node",
		},
		{
			callOn("wait4", snapshot.Object{Kind: snapshot.ChildObject, Peers: children}),
			"in waitpid for one of its children pid 1, pid 2 and 2 more", "child",
		},
		{
			callOn("semtimedop", snapshot.Object{Kind: snapshot.SemaphoreObject, ID: 3}),
			"in semop on the System V semaphore set 3", "ipcs -s -i 3",
		},
		{
			callOn("msgrcv", snapshot.Object{Kind: snapshot.MessageQueueObject, ID: 3}),
			"in msgrcv on the message queue 3", "uses the queue",
		},
		{callOn("rt_sigtimedwait"), "sleeping in sigwait until a signal comes", "only when a signal comes"},
		{snapshot.SystemCall{Name: "clock_nanosleep", Timed: true}, "sleeping", "may only be slow"},
	})
}

func TestAThreadThatTheKernelHoldsIsGivenItsMountAndChannel(t *testing.T) {
	file := snapshot.Object{Kind: snapshot.FileObject, Path: "/nfs/a", Mount: "/nfs", FileSystem: "nfs4"}
	named := file
	named.Unresolved = true
	expectWordsOfCalls(t, target.InIO, []systemCallCase{
		{
			snapshot.SystemCall{Name: "pread64", Channel: "rpc_wait_bit_killable", Objects: []snapshot.Object{file}},
			"stuck in I/O, in pread on /nfs/a (nfs4 at /nfs) (wait channel rpc_wait_bit_killable)",
			"the nfs4 file system at /nfs does not answer",
		},
		{callOn("newfstatat", named), "stuck in I/O, in stat on /nfs/a (nfs4 at /nfs)", "symbolic link"},
		{snapshot.SystemCall{Channel: "folio_wait_bit"}, "stuck in I/O (wait channel folio_wait_bit)", "dmesg"},
		{
			callOn("clone3", snapshot.Object{Kind: snapshot.ChildObject}),
			"held by vfork, in clone3 for a child", "until that child starts a program",
		},
	})
}

func TestAPeerIsARankOnlyOnItsOwnNode(t *testing.T) {
	lock := snapshot.Object{Kind: snapshot.FileLockObject, Path: "/lock", Peers: []snapshot.Peer{{PID: 300}}}
	for host, holder := range map[string]string{"": "rank 2", "other": "pid 300"} {
		job := behindSystemCall(t, target.Sleeping, callOn("flock", lock))
		job.rank(2).Host = host
		if doing := job.afterPasses(2).Processes[0].Threads[0].Doing; !strings.Contains(doing, "held by "+holder) {
			t.Errorf("got %q, want the holder %s", doing, holder)
		}
	}
}

func TestARankOnAnotherNodeIsKnownByItsConnection(t *testing.T) {
	socket := snapshot.Object{Kind: snapshot.SocketObject, Protocol: "tcp"}
	socket.Local = "192.0.2.1:5"
	socket.Address = "192.0.2.2:6"
	network := func(id uint64, local, remote uint16) *snapshot.Network {
		connection := snapshot.Connection{ID: id, LocalPort: local, RemotePort: remote, Leaves: true}
		return &snapshot.Network{Sockets: &snapshot.Sockets{Connections: []snapshot.Connection{connection}}}
	}
	for id, peer := range map[uint64]string{1: "rank 2 at 192.0.2.2:6", 2: "192.0.2.2:6"} {
		job := behindSystemCall(t, target.Sleeping, callOn("recvfrom", socket))
		job.rank(0).Network = network(1, 5, 6)
		job.rank(2).Network = network(id, 6, 5)
		expectDoing(t, job.afterPasses(2).Processes[0], "in recv on a TCP socket to "+peer)
	}
}

func TestAnMPICallInTheKernelNamesItsFile(t *testing.T) {
	file := snapshot.Object{Kind: snapshot.FileObject, Path: "out.dat"}
	states := map[mpi.CallState]string{
		mpi.CallInKernel:   "in the kernel, in open on out.dat",
		mpi.CallInCallback: "running code of libio.so, in open on out.dat",
	}
	for state, doing := range states {
		job := behindSystemCall(t, target.Sleeping, callOn("openat", file))
		job.rank(0).enter("MPI_File_open", state)
		job.rank(0).Threads[0].Callout = &snapshot.Callout{Module: "/lib/libio.so"}
		expectDoing(t, job.afterPasses(2).Processes[0], doing)
	}
}

func TestRanksThatSleepOnDifferentThingsAreNotLikened(t *testing.T) {
	job := countedJob(t, 4)
	input := callOn("read", snapshot.Object{Stream: snapshot.StandardInput})
	file := callOn("openat", snapshot.Object{Kind: snapshot.FileObject, Path: "/in"})
	for rank, call := range []*snapshot.SystemCall{&input, &file, &file} {
		job.rank(rank).Threads[0].Activity = target.Sleeping
		job.rank(rank).Threads[0].System = call
	}
	last := job.rank(3)
	last.block("MPI_Waitall", last.receive(0, 1), last.receive(1, 1), last.receive(2, 1))
	report := job.afterPasses(2)
	expect(t, report, stalled(0, 1, 2), diagnose.SlowRank, diagnose.SlowRank)
	expectHeadline(t, report, "Rank 0 is outside MPI at main.c:41, in read on standard input, while rank 3 waits.")
	const want = "Rank 1 is outside MPI at main.c:41, in open on /in (likewise rank 2)."
	if got := report.Findings[1].Summary; got != want {
		t.Errorf("got %q", got)
	}
}
