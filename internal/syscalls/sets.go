package syscalls

import (
	"encoding/binary"
	"slices"
)

const (
	// mostObjects bounds what a snapshot keeps of a set.
	mostObjects = 32
	// mostDescriptors bounds what is read of one.
	mostDescriptors = 1 << 16
)

// The events of poll and epoll.
const (
	readable = 0x001 | 0x040 // POLLIN, POLLRDNORM
	writable = 0x004 | 0x100 // POLLOUT, POLLWRNORM
)

func awaitsOnlyRoom(events uint32) bool { return events&writable != 0 && events&readable == 0 }

func (d *decoder) addWatched(descriptor int, writes bool) {
	isListed := slices.ContainsFunc(d.operands, func(o operand) bool { return o.descriptor == descriptor })
	switch {
	case descriptor < 0 || isListed:
		// The kernel skips a negative one.
	case len(d.operands) == mostObjects:
		d.System.Complete = false
	default:
		d.add(descriptorOperand(watched, descriptor, writes))
	}
}

// count reads how many descriptors a set has.
func (d *decoder) count(position int) int {
	count := d.integer(position)
	if count < 0 || count > mostDescriptors {
		d.System.Complete = false
		return 0
	}
	return count
}

func (d *decoder) pollSet() {
	const entrySize = 8
	count := d.count(1)
	if count == 0 {
		return
	}
	entries, isReadable := d.bytesAt(0, count*entrySize)
	if !isReadable {
		return
	}
	for entry := range slices.Chunk(entries, entrySize) {
		descriptor := int32(binary.LittleEndian.Uint32(entry))
		events := binary.LittleEndian.Uint16(entry[4:])
		d.addWatched(int(descriptor), awaitsOnlyRoom(uint32(events)))
	}
}

// selectSets relies on the kernel, which leaves the sets as they were when it is interrupted.
func (d *decoder) selectSets() {
	const (
		readSet, writeSet, exceptionSet = 1, 2, 3
		bitsPerByte                     = 8
	)
	count := d.count(0)
	for _, position := range []int{readSet, writeSet, exceptionSet} {
		if count == 0 || d.pointer(position) == 0 {
			continue
		}
		bits, _ := d.bytesAt(position, (count+bitsPerByte-1)/bitsPerByte)
		for descriptor := range count {
			if bits[descriptor/bitsPerByte]&(1<<(descriptor%bitsPerByte)) != 0 {
				d.addWatched(descriptor, position == writeSet)
			}
		}
	}
}

func (d *decoder) epollSet() { d.add(descriptorOperand(epollSet, d.integer(0), false)) }
