package network

import (
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// readByteCounts has, by inode, what each TCP socket of our own namespace has received and seen acknowledged.
func readByteCounts() map[uint64]uint64 {
	counts := map[uint64]uint64{}
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		// Without the counts, only the queues of the sockets show traffic.
		sockets, _ := netlink.SocketDiagTCPInfo(family)
		for _, socket := range sockets {
			if info := socket.TCPInfo; info != nil {
				counts[uint64(socket.InetDiagMsg.INode)] = info.Bytes_received + info.Bytes_acked
			}
		}
	}
	return counts
}
