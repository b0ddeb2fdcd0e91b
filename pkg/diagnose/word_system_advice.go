package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// adviceOnSystemCall is the next step for a thread that sleeps on something known.
func (t *thread) adviceOnSystemCall() string {
	call := t.System
	switch {
	case isVfork(call):
		return "The kernel holds it until that child starts a program or ends, " +
			"as after vfork, posix_spawn or system. See what keeps the child."
	case awaitsSignal(call):
		return "It goes on only when a signal comes. See who should send that."
	case len(call.Objects) > 0:
		return t.adviceOnObject(tellingFirst(call.Objects)[0])
	case t.Activity == target.InIO:
		return adviceOnStorage
	default:
		return ""
	}
}

const adviceOnStorage = "The kernel waits for a file system or a device. If that lasts, see `dmesg` on this node."

func (t *thread) adviceOnObject(object snapshot.Object) string {
	if advice := t.adviceOnStream(object); advice != "" {
		return advice
	}
	switch object.Kind {
	case snapshot.FileObject:
		return adviceOnFile(object)
	case snapshot.PipeObject:
		return t.adviceOnPipe(object)
	case snapshot.SocketObject:
		return t.adviceOnSocket(object)
	case snapshot.TerminalObject:
		return adviceOnTerminal(object)
	case snapshot.FileLockObject:
		return t.adviceOnFileLock(object)
	case snapshot.ChildObject:
		return "It goes on when the child ends. See what that does."
	case snapshot.SemaphoreObject:
		return fmt.Sprintf("Another process must change it. `ipcs -s -i %d` shows which did last.", object.ID)
	case snapshot.MessageQueueObject:
		return "It goes on when another process uses the queue. See whether that one still runs."
	case snapshot.EventObject:
		return "It goes on when that event comes. See what should cause it."
	default:
		return "Only the live process shows what that descriptor is."
	}
}

// adviceOnStream is for a standard stream that the launcher serves, or may. For any other object it is empty.
func (t *thread) adviceOnStream(object snapshot.Object) string {
	isLaunchers := slices.ContainsFunc(object.Peers, func(peer snapshot.Peer) bool { return peer.Launcher })
	isNameless := object.Path == "" && object.Kind != snapshot.FileLockObject
	mayBeLaunchers := isNameless && len(object.Peers) == 0 && t.process.Rank.IsNumber()
	switch {
	case object.Stream == "" || (!isLaunchers && !mayBeLaunchers):
		return ""
	case object.Writes:
		return "Its output is not being read. See whether the launcher is stopped, " +
			"or is itself held up by a pager, a full pipe or the file that it writes to."
	default:
		return "It waits for input, which a launcher passes on from its own, and as a rule only to rank 0. " +
			"Give the launcher that input, or /dev/null."
	}
}

func adviceOnFile(file snapshot.Object) string {
	switch {
	case file.Mount == "":
		return "See what that path is on the job's node. It may be a FIFO, or on a file system that does not answer."
	case strings.HasPrefix(file.Path, "/dev/") && file.FileSystem == "devtmpfs":
		return "It waits for that device or its driver. If that lasts, see `dmesg` on this node."
	}
	advice := fmt.Sprintf("If that lasts, the %s file system at %s does not answer", file.FileSystem, file.Mount)
	if file.Unresolved {
		advice += ", or one to which a symbolic link in that path leads"
	}
	return advice + ". See `dmesg` on this node, and do not touch the file: your shell would hang too."
}

func (t *thread) adviceOnPipe(pipe snapshot.Object) string {
	hasOwnEnd := len(t.otherPeers(pipe)) < len(pipe.Peers)
	switch {
	case pipe.Path != "" && len(t.otherPeers(pipe)) == 0:
		return "A FIFO needs a process at its other end, on the same node. Start that one, or use a regular file."
	case pipe.Writes:
		return "The pipe is full. See why the process at its other end does not read."
	case hasOwnEnd:
		return "This process has the pipe open for writing too, so no end of file can come. " +
			"Close that end, unless another thread writes to it."
	default:
		return "The pipe is empty. See why the process at its other end neither writes nor closes it."
	}
}

func (t *thread) adviceOnSocket(socket snapshot.Object) string {
	switch {
	case socket.Listens:
		return "Nobody connects. See whether the client has started, and has the right address."
	case t.System.Name == "connect":
		return "The connection is not being accepted. See whether the server takes any, or a firewall drops it."
	case socket.Writes:
		return "The socket's buffer is full. See why the other end does not read."
	default:
		return "Nothing arrives on the socket. See why the other end does not send."
	}
}

func adviceOnTerminal(terminal snapshot.Object) string {
	if terminal.Writes {
		return "The terminal takes no output. Ctrl-Q resumes one that Ctrl-S has stopped."
	}
	return "It waits for something to be typed at that terminal."
}

func (t *thread) adviceOnFileLock(lock snapshot.Object) string {
	switch {
	case lock.Path == "":
		return "It goes on when the lock is released. Only the live job shows the file and the holder."
	case len(lock.Peers) == 0:
		return "The holder may be on another node, or the file system's lock service may not answer."
	case len(t.otherPeers(lock)) == 0:
		return "This process holds the lock through another descriptor. Each open of a file locks on its own."
	default:
		return "It goes on when the holder unlocks or closes the file. See what keeps the holder."
	}
}
