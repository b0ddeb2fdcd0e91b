package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// This file words the system call in which a thread sleeps.

// sleepsOnSomethingKnown reports whether the thread's system call says more than that it sleeps.
func (t *thread) sleepsOnSomethingKnown() bool {
	call := t.System
	switch {
	case call == nil || t.node.sink == sinkPolling:
		return false
	case t.Activity == target.InIO:
		return call.Name != "" || call.Channel != ""
	case t.usesCPU():
		return false
	default:
		return len(call.Objects) > 0 || !onlyPassesTime(call)
	}
}

// onlyPassesTime is for a call without objects. What a futex stands for is not the kernel's to know.
func onlyPassesTime(call *snapshot.SystemCall) bool {
	switch call.Name {
	case "", "futex", "futex_waitv", "restart_syscall", "nanosleep", "clock_nanosleep":
		return true
	case "poll", "ppoll", "select", "pselect6":
		return call.Timed
	default:
		return false
	}
}

// describeSystemCall gives "in read on the FIFO /tmp/input (ext4 at /), which no other process has open".
func (w *writer) describeSystemCall(t *thread) string {
	call := t.System
	text := "in " + familiarName(call.Name)
	switch {
	case awaitsSignal(call):
		text = "sleeping " + text + " until a signal comes"
	case len(call.Objects) > 0:
		text += " " + preposition(call.Objects[0].Kind) + " " + w.describeObjects(t)
	}
	if call.Timed {
		text += ", with a time limit"
	}
	if t.Activity == target.InIO {
		text = describeHold(call, text)
	}
	switch {
	case t.Callout == nil:
		return text
	case t.isInCallback():
		return "running " + calloutName(t.Callout) + ", " + text
	case t.Activity == target.InIO:
		return text
	default:
		return "in the kernel, " + text
	}
}

// describeAwaitedObjects is [writer.describeSystemCall] for a blocked thread, whose words complete "waits for".
func (w *writer) describeAwaitedObjects(t *thread) string {
	call := t.System
	if len(call.Objects) == 0 {
		return "the end of " + familiarName(call.Name)
	}
	text := w.describeObjects(t) + ", in " + familiarName(call.Name)
	if call.Timed {
		text += ", with a time limit"
	}
	if t.Activity == target.InIO {
		text += ", " + nameOfHold(call) + channelOf(call)
	}
	return text
}

// doingAfterWhere is Doing for a sentence that has already named the library call.
func (t *thread) doingAfterWhere() string {
	if t.System == nil || t.LibraryCall == nil || t.In != "" {
		return t.Doing
	}
	name := familiarName(t.System.Name)
	rest, namesCall := strings.CutPrefix(strings.TrimPrefix(t.Doing, "sleeping "), "in "+name+" ")
	if !namesCall || t.LibraryCall.String() != name {
		return t.Doing
	}
	return "waiting " + rest
}

// describeHold is for a thread in state D.
func describeHold(call *snapshot.SystemCall, text string) string {
	if call.Name == "" {
		return nameOfHold(call) + channelOf(call)
	}
	return nameOfHold(call) + ", " + text + channelOf(call)
}

func nameOfHold(call *snapshot.SystemCall) string {
	if isVfork(call) {
		return "held by vfork"
	}
	return "stuck in I/O"
}

func channelOf(call *snapshot.SystemCall) string {
	if call.Channel == "" {
		return ""
	}
	return " (wait channel " + call.Channel + ")"
}

func awaitsSignal(call *snapshot.SystemCall) bool {
	return call.Name == "pause" || call.Name == "rt_sigsuspend" || call.Name == "rt_sigtimedwait"
}

func isVfork(call *snapshot.SystemCall) bool {
	return call.Name == "vfork" || (strings.HasPrefix(call.Name, "clone") && len(call.Objects) > 0)
}

// familiarName is that of the function by which programs make the call.
func familiarName(call string) string {
	switch call {
	case "openat", "openat2":
		return "open"
	case "newfstatat":
		return "stat"
	case "pread64", "pwrite64", "getdents64", "fadvise64":
		return strings.TrimSuffix(call, "64")
	case "pselect6":
		return "select"
	case "ppoll":
		return "poll"
	case "epoll_pwait":
		return "epoll_wait"
	case "recvfrom":
		return "recv"
	case "sendto":
		return "send"
	case "accept4":
		return "accept"
	case "wait4":
		return "waitpid"
	case "semtimedop":
		return "semop"
	case "rt_sigsuspend":
		return "sigsuspend"
	case "rt_sigtimedwait":
		return "sigwait"
	case "page fault":
		return "a page fault"
	default:
		return call
	}
}

func preposition(kind snapshot.ObjectKind) string {
	if kind == snapshot.FileLockObject || kind == snapshot.ChildObject {
		return "for"
	}
	return "on"
}

// describeObjects completes "waits on" or "waits for".
func (w *writer) describeObjects(t *thread) string {
	const mostNamed = 2
	objects := tellingFirst(t.System.Objects)
	var names []string
	for _, object := range objects[:min(len(objects), mostNamed)] {
		names = append(names, w.describeObject(t, object))
	}
	names = slices.Compact(names)
	if more := len(objects) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	isSet := strings.Contains(t.System.Name, "poll") || strings.Contains(t.System.Name, "select")
	if isSet || t.System.Name == "page fault" {
		return strings.Join(names, ", or ")
	}
	return strings.Join(names, ", and ")
}

// tellingFirst puts last what an event loop keeps only to wake itself.
func tellingFirst(objects []snapshot.Object) []snapshot.Object {
	var telling, others []snapshot.Object
	for _, object := range objects {
		if object.Kind == snapshot.EventObject || object.Kind == "" {
			others = append(others, object)
		} else {
			telling = append(telling, object)
		}
	}
	return append(telling, others...)
}

func (w *writer) describeObject(t *thread, object snapshot.Object) string {
	text := w.describeByKind(t, object)
	switch {
	case object.Stream != "" && text != "":
		return object.Stream + ", " + text
	case text != "":
		return text
	default:
		return descriptorName(object)
	}
}

func descriptorName(object snapshot.Object) string {
	if object.Stream == "" && object.Descriptor == 0 {
		return "something that is not known"
	}
	return cmp.Or(object.Stream, fmt.Sprintf("descriptor %d", object.Descriptor))
}

// describeByKind gives "" for a descriptor of which no more is known.
func (w *writer) describeByKind(t *thread, object snapshot.Object) string {
	switch object.Kind {
	case snapshot.FileObject:
		return pathAndMount(object)
	case snapshot.PipeObject:
		return w.describePipe(t, object)
	case snapshot.SocketObject:
		return w.describeSocket(t, object)
	case snapshot.TerminalObject:
		return "the terminal " + object.Path + w.withPeers(t, " of ", object.Peers)
	case snapshot.FileLockObject:
		return w.describeFileLock(t, object)
	case snapshot.ChildObject:
		return describeChildren(object.Peers)
	case snapshot.SemaphoreObject:
		return fmt.Sprintf("the System V semaphore set %d", object.ID)
	case snapshot.MessageQueueObject:
		return "the message queue " + cmp.Or(object.Path, fmt.Sprint(object.ID))
	case snapshot.EventObject:
		return "the " + object.Path + " at " + descriptorName(object)
	default:
		return ""
	}
}

func pathAndMount(object snapshot.Object) string {
	if object.Mount == "" {
		return object.Path
	}
	return fmt.Sprintf("%s (%s at %s)", object.Path, object.FileSystem, object.Mount)
}

func (w *writer) describePipe(t *thread, pipe snapshot.Object) string {
	direction, purpose := " from ", "writing"
	if pipe.Writes {
		direction, purpose = " to ", "reading"
	}
	others := t.otherPeers(pipe)
	isOwnAlone := pipe.Searched && len(others) == 0 && len(pipe.Peers) > 0
	fifo := "the FIFO " + pathAndMount(pipe)
	switch {
	case pipe.Path == "" && isOwnAlone:
		return "a pipe whose other end only this process has"
	case pipe.Path == "":
		return "a pipe" + w.withPeers(t, direction, pipe.Peers)
	case len(others) > 0:
		return fifo + ", open for " + purpose + " in " + w.peerNames(t, others)
	case pipe.Unresolved:
		return fifo + ", which no process has opened for " + purpose
	case isOwnAlone:
		return fifo + ", which no other process has open for " + purpose
	default:
		return fifo
	}
}

func (w *writer) describeSocket(t *thread, socket snapshot.Object) string {
	text := "a socket"
	switch socket.Protocol {
	case "tcp", "udp":
		text = "a " + strings.ToUpper(socket.Protocol) + " socket"
	case "unix":
		text = "a Unix socket"
	}
	if socket.Path != "" {
		text = "the Unix socket " + socket.Path
	}
	peers := cmp.Or(w.peerNames(t, socket.Peers), w.farRankOf(t, socket))
	switch {
	case socket.Listens && socket.Local != "":
		return text + " that listens at " + socket.Local
	case socket.Listens:
		return text + " that listens"
	case peers != "" && socket.Address != "":
		return text + " to " + peers + " at " + socket.Address
	case peers != "" || socket.Address != "":
		return text + " to " + peers + socket.Address
	case socket.Local != "":
		return text + " at " + socket.Local
	default:
		return text
	}
}

func (w *writer) describeFileLock(t *thread, lock snapshot.Object) string {
	text := "a lock on " + cmp.Or(pathAndMount(lock), descriptorName(lock))
	if lock.Searched && len(lock.Peers) == 0 {
		return text + ", whose holder was not found on this node"
	}
	return text + w.withPeers(t, ", held by ", lock.Peers)
}

func describeChildren(children []snapshot.Peer) string {
	switch len(children) {
	case 0:
		return "a child"
	case 1:
		return "its child " + commandAndPID(children[0])
	default:
		var names []string
		for _, child := range children {
			names = append(names, commandAndPID(child))
		}
		return "one of its children " + listOfNames(names)
	}
}

func (t *thread) otherPeers(object snapshot.Object) []snapshot.Peer {
	return slices.DeleteFunc(slices.Clone(object.Peers), func(peer snapshot.Peer) bool {
		return peer.PID == t.process.PID
	})
}
