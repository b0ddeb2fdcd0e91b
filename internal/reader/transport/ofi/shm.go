package ofi

import (
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// shm is the provider for the processes of one node.
type shm struct {
	sharedMatcher
	// commandQueues are those that other processes write to. They lie in a file, which a core may lack.
	commandQueues []target.Address
}

// The members of an smr_ep, in words from its pointer to the matcher.
const (
	shmRegion = -1
	// shmPeers is there since 2.5. Three pools follow it, of which the last has the sends.
	shmPeers = 1
	// shmSends was a free stack before that, behind three other pools.
	shmSends = 4
)

func (l *Library) findShm(endpoint target.Address) (provider, bool) {
	matcher, found := l.findSharedMatcher(endpoint)
	if !found {
		return nil, false
	}
	region := l.At(matcher.member).Element(shmRegion).Address()
	return shm{sharedMatcher: matcher, commandQueues: l.findCommandQueues(region)}, true
}

// findCommandQueues tries each word of a region's header as the offset of one.
func (l *Library) findCommandQueues(region target.Address) []target.Address {
	const headerWords, cacheLine, largestRegion = 32, 64, 1 << 32
	f := &l.fields.Commands
	var queues []target.Address
	for i := range headerWords {
		offset := l.At(region).Element(i).Address()
		if offset == 0 || offset%cacheLine != 0 || offset > largestRegion {
			continue
		}
		queue := l.At(region + offset)
		if isRingSize(uint64(queue.Uint32(f.Size)), uint64(queue.Uint32(f.Mask))) {
			queues = append(queues, queue.Address())
		}
	}
	return queues
}

func (s shm) progress(walk layout.Cursor) transport.Progress {
	return transport.Progress{Posted: s.posted(walk), Drained: s.drained()}
}

// drained compares the two ends of each queue. A sender claims its place before it writes the command.
func (s shm) drained() bool {
	f := &s.fields.Commands
	for _, address := range s.commandQueues {
		queue := s.At(address)
		if queue.Uint64(f.Written) != queue.Uint64(f.Read) || queue.Err() != nil {
			return false
		}
	}
	return len(s.commandQueues) > 0
}

func (s shm) read(walk layout.Cursor, queues *transport.Queues) {
	members := s.At(s.member)
	sends := members.Element(shmSends)
	// A free stack starts with its size, and a pool with a pointer or null.
	if size := uint64(sends.Element(0).Address()); isRingSize(size, size-1) {
		s.readMatching(walk, queues, func(origin target.Address, _ transport.Entry) target.Address {
			return s.nameOldMessage(s.At(origin).Inner(s.fields.OldShmMessage.Command))
		})
		s.readOldSends(sends, queues)
	} else {
		s.readMatching(walk, queues, func(target.Address, transport.Entry) target.Address { return 0 })
		s.readSends(sends, members.Element(shmPeers), queues)
	}
	queues.HiddenSends = members.Err()
}

func (s shm) readSends(sendPool, peerMap layout.Cursor, queues *transport.Queues) {
	const sending = 0
	f := s.fields
	isUntouched := func(entry layout.Cursor) bool { return entry.Pointer(f.ShmSend.Command) == 0 }
	for _, entry := range s.readPool(sendPool).inUse(isUntouched) {
		if entry.Uint8(f.ShmSend.Kind) != sending {
			continue
		}
		command := entry.Follow(f.ShmSend.Command)
		require(command, f.Command.Send, command.Pointer(f.Command.Send) == entry.Address())
		if command.Uint8(f.Command.Operation) != taggedOperation {
			continue
		}
		place := int64(command.Uint16(f.Command.Peer)) * f.ShmPeer.Whole.Size
		peer := peerMap.Moved(peerMap.Inner(f.PeerMap.Peers).Address().Add(place))
		require(peer, f.ShmPeer.Assigned, peer.Bool(f.ShmPeer.Assigned))
		send := newOperation(mpi.Send, command.Uint64(f.Command.Tag), entry.Pointer(f.ShmSend.Context))
		send.Address = addressIn(peer, f.ShmPeer.Address)
		send.Bytes = bytesIn(command, f.Command.Bytes)
		keep(&queues.Sends, entry, send)
	}
}

// readOldSends gives sends without their destination. Each starts with a copy of its command.
func (s shm) readOldSends(stack layout.Cursor, queues *transport.Queues) {
	f := s.fields
	isUntouched := func(entry layout.Cursor) bool { return entry.Uint64(f.OldCommand.Bytes) == 0 }
	for _, entry := range readStack(stack, f.OldShmSend.Whole.Size, word).inUse(isUntouched) {
		if entry.Uint32(f.OldCommand.Operation) != taggedOperation {
			continue
		}
		send := newOperation(mpi.Send, entry.Uint64(f.OldCommand.Tag), entry.Pointer(f.OldShmSend.Context))
		send.Bytes = bytesIn(entry, f.OldCommand.Bytes)
		send.SenderRequest = s.nameOldMessage(entry)
		keep(&queues.Sends, entry, send)
	}
}

// nameOldMessage gives the place of the response that a command asks for, if the receiver will copy from the sender's
// memory. Any other message is taken in without a receive, and its sender may have reused that place since.
func (s shm) nameOldMessage(command layout.Cursor) target.Address {
	const copiedByReceiver = 2
	f := &s.fields.OldCommand
	if command.Uint16(f.Protocol) != copiedByReceiver {
		return 0
	}
	return command.Pointer(f.Response)
}
