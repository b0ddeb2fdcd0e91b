package syscalls

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func (w waiter) objectsOf(o operand) []snapshot.Object {
	switch o.role {
	case plain:
	case byDescriptor, watched, lockOnDescriptor:
		w.resolveDescriptor(&o)
	case byPath:
		w.resolvePath(&o)
	case epollSet:
		return w.membersOf(o)
	case awaitedChild:
		w.findAwaitedChildren(&o.object, o.child)
	case vforkedChild:
		w.findVforkedChild(&o.object)
	}
	return []snapshot.Object{o.object}
}

// opening is a descriptor of some process.
type opening struct {
	pid int
	// reader is the thread through which the process's files are read.
	reader int
	procfs.Descriptor
	info procfs.DescriptorInfo
}

func (w waiter) own(descriptor int) (opening, bool) {
	link, err := procfs.DescriptorTarget(w.thread, descriptor)
	if err != nil {
		return opening{}, false
	}
	own := opening{pid: w.pid, reader: w.thread, Descriptor: procfs.Descriptor{Number: descriptor, Target: link}}
	own.info, err = procfs.ReadDescriptorInfo(w.thread, descriptor)
	return own, err == nil
}

func (w waiter) resolveDescriptor(o *operand) {
	own, isOpen := w.own(o.descriptor)
	if !isOpen {
		return
	}
	object := &o.object
	object.ID = own.info.Inode
	if o.role == watched && !own.info.Reads {
		object.Writes = true
	}
	sort, detail, _ := strings.Cut(own.Target, ":")
	detail = strings.Trim(detail, "[]")
	switch {
	case path.IsAbs(own.Target):
		w.resolveFile(o, own)
	case o.role == lockOnDescriptor:
		// Only a file's locks are followed.
	case sort == "pipe":
		object.Kind = snapshot.PipeObject
		object.ID, _ = strconv.ParseUint(detail, 10, 64)
		w.findOtherEndOfPipe(object, own)
	case sort == "socket":
		object.Kind = snapshot.SocketObject
		object.ID, _ = own.SocketInode()
		w.resolveSocket(object)
		if o.role == byDescriptor {
			w.noteLimitOfSocket()
		}
	case own.info.PID > 0:
		w.addProcessOfPIDFD(object, own.info.PID)
	default:
		object.Kind = snapshot.EventObject
		object.Path = detail
	}
}

func (w waiter) resolveFile(o *operand, own opening) {
	object := &o.object
	mount := w.pass.mountOf(own)
	object.Path = own.Target
	object.Mount = mount.Point
	object.FileSystem = mount.Type
	switch {
	case o.role == lockOnDescriptor:
		w.findLockHolders(object, own, o.lock)
	case isTerminal(own.Target):
		object.Kind = snapshot.TerminalObject
		w.findMasterOfTerminal(object)
	case mount.Type == "mqueue", strings.HasPrefix(w.System.Name, "mq_"):
		object.Kind = snapshot.MessageQueueObject
	case w.isFIFO(o):
		object.Kind = snapshot.PipeObject
		w.findOtherEndOfPipe(object, own)
	default:
		object.Kind = snapshot.FileObject
	}
}

func isTerminal(file string) bool {
	return strings.HasPrefix(file, "/dev/pts/") || strings.HasPrefix(file, "/dev/tty") ||
		file == "/dev/console" || file == "/dev/ptmx"
}

// isFIFO goes by how the call sleeps, because only stat would give the file's type.
func (w waiter) isFIFO(o *operand) bool {
	file := o.object.Path
	isDevice := (strings.HasPrefix(file, "/dev/") && !strings.HasPrefix(file, "/dev/shm/")) ||
		slices.Contains([]string{"proc", "sysfs", "debugfs", "tracefs", "cgroup", "cgroup2"}, o.object.FileSystem)
	channel := w.System.Channel
	switch {
	case isDevice:
		return false
	case o.role == watched:
		// A regular file is always ready.
		return w.interruptible
	case len(w.operands) > 1:
		// Nothing shows which of them the call sleeps on.
		return false
	case strings.Contains(channel, "pipe_"), channel == "wait_for_partner", channel == "fifo_open":
		return true
	case channel != "", o.role == byPath:
		return false
	default:
		localDisks := []string{"ext2", "ext3", "ext4", "xfs", "btrfs", "tmpfs"}
		return w.interruptible && slices.Contains(localDisks, o.object.FileSystem)
	}
}

// resolvePath works on the name alone. To follow its links would touch the file system.
func (w waiter) resolvePath(o *operand) {
	object := &o.object
	if !path.IsAbs(object.Path) {
		folder := w.folder(o.descriptor)
		if !path.IsAbs(folder) {
			return
		}
		object.Path = path.Join(folder, object.Path)
	}
	mount := mountAbove(w.pass.mountsOf(w.pid, w.thread), path.Clean(object.Path))
	object.Mount = mount.Point
	object.FileSystem = mount.Type
	if w.isFIFO(o) {
		object.Kind = snapshot.PipeObject
	}
}

// folder gives a path as the process itself would write it, or "".
func (w waiter) folder(descriptor int) string {
	var folder string
	if descriptor == workingFolder {
		folder, _ = procfs.WorkingFolder(w.thread)
	} else {
		folder, _ = procfs.DescriptorTarget(w.thread, descriptor)
	}
	root, _ := procfs.RootFolder(w.thread)
	if root != "" && root != "/" && liesIn(folder, root) {
		return path.Join("/", strings.TrimPrefix(folder, root))
	}
	return folder
}

// membersOf gives the objects of an epoll set.
func (w waiter) membersOf(set operand) []snapshot.Object {
	own, isOpen := w.own(set.descriptor)
	if !isOpen {
		return []snapshot.Object{set.object}
	}
	members := own.info.Watched
	slices.SortFunc(members, func(a, b procfs.Watched) int { return a.Descriptor - b.Descriptor })
	if len(members) > mostObjects {
		members = members[:mostObjects]
		w.System.Complete = false
	}
	var objects []snapshot.Object
	for _, member := range members {
		unresolved := descriptorOperand(watched, member.Descriptor, awaitsOnlyRoom(member.Events))
		resolved := unresolved
		w.resolveDescriptor(&resolved)
		// The set keeps a file whose number has since been given to another.
		if member.Inode != 0 && resolved.object.ID != 0 && resolved.object.ID != member.Inode {
			resolved = unresolved
		}
		objects = append(objects, resolved.object)
	}
	return objects
}
