// Package network looks, from outside the MPI library, for places where a message could be held up: in a process's
// TCP sockets, or in a transport that shows nothing. It needs no privilege, and sends nothing.
//
// table.go has the sockets of a namespace, and route.go what the settings say of a job's transports.
package network

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Settings gives those of a process's variables that start with any of the prefixes.
type Settings interface {
	Environment(prefixes ...string) map[string]string
}

// These complete "unless a message is held up in ...".
const (
	unseenInCore  = "the network, of which a core holds nothing"
	unseenSockets = "the network, whose sockets could not be read"
	unseenUDP     = "a protocol over UDP"
	unseenRDMA    = "the RDMA device "
)

// WithoutSockets describes the process of a core or a debugger. It gives nil if all its messages go through memory.
func WithoutSockets(settings Settings, p *snapshot.Process) *snapshot.Network {
	// Where the hosts are known, they tell which peers are far away.
	mayHaveFarPeers := p.Host == "" && spansNodes(settings, p.JobSize)
	if !mayHaveFarPeers && !avoidsSharedMemory(settings, p.MPI.Info.Transport) {
		return nil
	}
	return &snapshot.Network{Unseen: unseenInCore, UnseenToAll: true}
}

// Reading is one look at the sockets of some processes of this machine. The zero value is ready.
type Reading struct {
	// tables are by the names of their namespaces.
	tables map[string]*table
	// socketsOfParent are by pid.
	socketsOfParent map[int]map[uint64]int
}

// Of describes a process that has loaded MPI. It gives nil if the process has just ended.
func (r *Reading) Of(settings Settings, p *snapshot.Process) *snapshot.Network {
	transport := p.MPI.Info.Transport
	// A main thread that has exited has no files.
	pid, alive := procfs.LivingThread(p.PID)
	if !alive {
		return nil
	}
	found, err := r.read(pid, mayUseUDP(transport), !countsMessages(p))
	if err != nil {
		found = &snapshot.Network{Unseen: unseenSockets}
	}
	// Within a node, an RDMA device uses no link.
	if found.Unseen != "" && !strings.HasPrefix(found.Unseen, unseenRDMA) {
		found.UnseenToAll = avoidsSharedMemory(settings, transport)
	}
	return found
}

func countsMessages(p *snapshot.Process) bool {
	return len(p.MPI.Communicators) > 0 && p.MPI.Communicators[0].Counted
}

func (r *Reading) read(pid int, mayUseUDP, countsBytes bool) (*snapshot.Network, error) {
	descriptors, err := procfs.Descriptors(pid)
	if err != nil {
		return nil, err
	}
	table, err := r.tableOf(pid)
	if err != nil {
		return nil, err
	}
	own := socketsAmong(descriptors)
	ofLauncher := r.socketsOfParentOf(pid)
	// Hydra leaves its own sockets open in the ranks.
	for inode := range ofLauncher {
		delete(own, inode)
	}

	found := &snapshot.Network{Sockets: table.socketsOf(pid, own)}
	found.Sockets.StuckAtLauncher = table.stuckBytes(ofLauncher)
	if countsBytes {
		found.Sockets.Carried = table.carriedBy(own, found.Sockets.Listening)
	}
	switch device := rdmaDevice(descriptors); {
	case device != "":
		found.Unseen = unseenRDMA + device
	case mayUseUDP && table.hasUDPAmong(pid, own):
		found.Unseen = unseenUDP
	}
	return found, nil
}

func (r *Reading) tableOf(pid int) (*table, error) {
	namespace, err := procfs.NetworkNamespace(pid)
	if err != nil {
		return nil, err
	}
	if known := r.tables[namespace]; known != nil {
		return known, nil
	}
	sockets, err := procfs.Sockets(pid, procfs.TCP)
	if err != nil {
		return nil, err
	}
	if r.tables == nil {
		r.tables = map[string]*table{}
	}
	r.tables[namespace] = newTable(namespace, sockets)
	ours, _ := procfs.NetworkNamespace(os.Getpid())
	r.tables[namespace].isOurs = namespace == ours
	return r.tables[namespace], nil
}

// socketsOfParentOf gives none if the parent cannot be read.
func (r *Reading) socketsOfParentOf(pid int) map[uint64]int {
	stat, err := procfs.ReadStat(pid, pid)
	if err != nil {
		return nil
	}
	if r.socketsOfParent == nil {
		r.socketsOfParent = map[int]map[uint64]int{}
	}
	if r.socketsOfParent[stat.Parent] == nil {
		descriptors, _ := procfs.Descriptors(stat.Parent)
		r.socketsOfParent[stat.Parent] = socketsAmong(descriptors)
	}
	return r.socketsOfParent[stat.Parent]
}

// socketsAmong gives the number of a descriptor for each socket's inode.
func socketsAmong(descriptors []procfs.Descriptor) map[uint64]int {
	sockets := map[uint64]int{}
	for _, descriptor := range descriptors {
		if inode, isSocket := descriptor.SocketInode(); isSocket {
			sockets[inode] = descriptor.Number
		}
	}
	return sockets
}

// rdmaDevice names an open device that sends messages past the kernel, or gives "".
func rdmaDevice(descriptors []procfs.Descriptor) string {
	// The first serves InfiniBand, RoCE, iWARP, EFA and usNIC. The others are Slingshot, Omni-Path, TrueScale, Aries
	// and BXI.
	prefixes := []string{"/dev/infiniband/uverbs", "/dev/cxi", "/dev/hfi1", "/dev/ipath", "/dev/kgni", "/dev/bxi"}
	for _, descriptor := range descriptors {
		isPrefix := func(prefix string) bool { return strings.HasPrefix(descriptor.Target, prefix) }
		if slices.ContainsFunc(prefixes, isPrefix) {
			return path.Base(descriptor.Target)
		}
	}
	return ""
}
