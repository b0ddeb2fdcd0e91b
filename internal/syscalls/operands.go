package syscalls

import (
	"bytes"
	"encoding/binary"
	"net/netip"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// workingFolder is AT_FDCWD.
const workingFolder = -100

// integer gives an argument of C's type int, above which a register may hold anything.
func (d *decoder) integer(position int) int { return int(int32(d.arguments[position])) }

func (d *decoder) pointer(position int) target.Address { return target.Address(d.arguments[position]) }

// bytesAt gives zeros for memory that cannot be read, and marks the call as incomplete.
func (d *decoder) bytesAt(position, size int) ([]byte, bool) {
	data := make([]byte, size)
	if d.memory.ReadMemory(data, d.pointer(position)) != nil {
		d.System.Complete = false
		return make([]byte, size), false
	}
	return data, true
}

func (d *decoder) wordAt(position int) uint64 {
	data, _ := d.bytesAt(position, arch.WordSize)
	return binary.LittleEndian.Uint64(data)
}

func descriptorOperand(role role, descriptor int, writes bool) operand {
	streams := [...]string{snapshot.StandardInput, snapshot.StandardOutput, snapshot.StandardError}
	object := snapshot.Object{Writes: writes}
	if descriptor >= 0 && descriptor < len(streams) {
		object.Stream = streams[descriptor]
	} else {
		object.Descriptor = descriptor
	}
	return operand{role: role, object: object, descriptor: descriptor}
}

func (d *decoder) add(found operand) { d.operands = append(d.operands, found) }

func reads(position int) signature {
	return func(d *decoder) { d.add(descriptorOperand(byDescriptor, d.integer(position), false)) }
}

func writes(position int) signature {
	return func(d *decoder) { d.add(descriptorOperand(byDescriptor, d.integer(position), true)) }
}

// watches is for a descriptor whose mode says which way the data goes.
func watches(position int) signature {
	return func(d *decoder) { d.add(descriptorOperand(watched, d.integer(position), false)) }
}

func pathIn(position int) signature {
	return func(d *decoder) { d.addPath(workingFolder, position) }
}

func pathAt(folderPosition, position int) signature {
	return func(d *decoder) { d.addPath(d.integer(folderPosition), position) }
}

func (d *decoder) addPath(folder, position int) {
	name, readable := d.text(d.pointer(position))
	switch {
	case name != "":
		object := snapshot.Object{Kind: snapshot.FileObject, Path: name, Unresolved: true}
		d.add(operand{role: byPath, object: object, descriptor: folder})
	case folder >= 0 && (readable || d.pointer(position) == 0):
		// This is how the C library makes fstat and futimens.
		d.add(descriptorOperand(byDescriptor, folder, false))
	default:
		d.System.Complete = false
	}
}

// text reads a path in small aligned pieces, because the page behind it may be missing.
func (d *decoder) text(at target.Address) (string, bool) {
	const (
		longestPath = 4096
		pieceSize   = 256
	)
	var text []byte
	for len(text) < longestPath {
		piece := make([]byte, pieceSize-at%pieceSize)
		if d.memory.ReadMemory(piece, at) != nil {
			break
		}
		piece, _, ends := bytes.Cut(piece, []byte{0})
		text = append(text, piece...)
		if ends {
			return string(text), true
		}
		at = at.Add(int64(len(piece)))
	}
	return "", false
}

func opensFor(flagsPosition int) signature {
	return func(d *decoder) { d.noteAccess(d.arguments[flagsPosition]) }
}

// openHow reads the struct open_how, which starts with the flags.
func (d *decoder) openHow() { d.noteAccess(d.wordAt(2)) }

func (d *decoder) noteAccess(flags uint64) {
	const accessMode = 3
	if flags&accessMode != 0 {
		d.markAsWritten()
	}
}

func (d *decoder) markAsWritten() {
	for i := range d.operands {
		d.operands[i].object.Writes = true
	}
}

func (d *decoder) connect() {
	const (
		unixFamily, ipv4Family, ipv6Family = 1, 2, 10
		largestAddress                     = 110
	)
	socket := descriptorOperand(byDescriptor, d.integer(0), true)
	socket.object.Kind = snapshot.SocketObject
	given, _ := d.bytesAt(1, min(max(d.integer(2), 0), largestAddress))
	address := make([]byte, largestAddress)
	copy(address, given)
	port := binary.BigEndian.Uint16(address[2:])
	switch binary.LittleEndian.Uint16(address) {
	case unixFamily:
		socket.object.Protocol = unixProtocol
		socket.object.Path = socketPath(address[2:])
	case ipv4Family:
		socket.object.Address = netip.AddrPortFrom(netip.AddrFrom4([4]byte(address[4:])), port).String()
	case ipv6Family:
		socket.object.Address = netip.AddrPortFrom(netip.AddrFrom16([16]byte(address[8:])).Unmap(), port).String()
	}
	d.add(socket)
}

// socketPath writes an abstract name, which starts with a zero, as "@name".
func socketPath(name []byte) string {
	name = bytes.TrimRight(name, "\x00")
	if len(name) > 0 && name[0] == 0 {
		return "@" + string(name[1:])
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	return string(name)
}

func (d *decoder) flock() {
	const exclusive = 2 // LOCK_EX
	d.addLock(lockRequest{family: procfs.FlockLock}, d.arguments[1]&exclusive != 0)
}

func (d *decoder) fcntl() {
	const (
		setLockAndWait         = 7  // F_SETLKW
		setOpenFileLockAndWait = 38 // F_OFD_SETLKW
	)
	switch d.integer(1) {
	case setLockAndWait:
		d.addRangeLock(procfs.POSIXLock)
	case setOpenFileLockAndWait:
		d.addRangeLock(procfs.OpenFileLock)
	default:
		reads(0)(d)
	}
}

// addRangeLock reads a struct flock.
func (d *decoder) addRangeLock(family procfs.LockFamily) {
	const (
		size      = 24
		writeLock = 1 // F_WRLCK
	)
	data, _ := d.bytesAt(2, size)
	request := lockRequest{
		family: family,
		whence: int(binary.LittleEndian.Uint16(data[2:])),
		start:  int64(binary.LittleEndian.Uint64(data[8:])),
		length: int64(binary.LittleEndian.Uint64(data[16:])),
	}
	d.addLock(request, binary.LittleEndian.Uint16(data) == writeLock)
}

func (d *decoder) addLock(request lockRequest, exclusive bool) {
	lock := descriptorOperand(lockOnDescriptor, d.integer(0), exclusive)
	lock.object.Kind = snapshot.FileLockObject
	lock.lock = request
	d.add(lock)
}

// wait4 takes a process group for any child, of which it is a part.
func (d *decoder) wait4() { d.addChild(max(d.integer(0), 0)) }

func (d *decoder) waitid() {
	const (
		byPID   = 1
		byPIDFD = 3
	)
	switch d.integer(0) {
	case byPID:
		d.addChild(d.integer(1))
	case byPIDFD:
		child := descriptorOperand(byDescriptor, d.integer(1), false)
		child.object.Kind = snapshot.ChildObject
		d.add(child)
	default:
		d.addChild(0)
	}
}

func (d *decoder) addChild(pid int) {
	object := snapshot.Object{Kind: snapshot.ChildObject}
	if pid > 0 {
		object.Peers = []snapshot.Peer{{PID: pid}}
	}
	d.add(operand{role: awaitedChild, object: object, child: pid})
}

func (d *decoder) vfork() {
	d.add(operand{role: vforkedChild, object: snapshot.Object{Kind: snapshot.ChildObject}})
}

func (d *decoder) clone() { d.cloneWith(d.arguments[0]) }

// clone3 reads the struct clone_args, which starts with the flags.
func (d *decoder) clone3() { d.cloneWith(d.wordAt(0)) }

func (d *decoder) cloneWith(flags uint64) {
	const likeVfork = 0x4000 // CLONE_VFORK
	if flags&likeVfork != 0 {
		d.vfork()
	}
}

func (d *decoder) semaphores() {
	d.add(operand{object: snapshot.Object{Kind: snapshot.SemaphoreObject, ID: uint64(d.integer(0))}})
}

func (d *decoder) messageQueue() {
	d.add(operand{object: snapshot.Object{Kind: snapshot.MessageQueueObject, ID: uint64(d.integer(0))}})
}
