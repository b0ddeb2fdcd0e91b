package procfs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// Protocol names a table of sockets.
type Protocol string

// The protocols.
const (
	TCP Protocol = "tcp"
	UDP Protocol = "udp"
)

// TCPState is numbered as the kernel does it.
type TCPState uint8

// The states of a TCP socket.
const (
	Established TCPState = iota + 1
	SynSent
	SynReceived
	FinWait1
	FinWait2
	TimeWait
	Closed
	CloseWait
	LastAck
	Listen
	Closing
)

// Socket is one row of a table of sockets.
type Socket struct {
	Local, Remote netip.AddrPort
	State         TCPState
	// SendQueue and ReceiveQueue are in TCP's sequence numbers, so a SYN or a FIN counts as one byte.
	SendQueue, ReceiveQueue int
	// Retries counts the retransmissions and probes that have had no answer.
	Retries int
	// Inode is 0 if no process holds the socket: it has been closed, or has not been accepted yet.
	Inode uint64
}

// NetworkNamespace names a process's own. The name means nothing on another machine.
func NetworkNamespace(pid int) (string, error) { return os.Readlink(Path(pid, "ns/net")) }

// Sockets lists those of IPv4 and IPv6 in a process's network namespace. The kernel walks the sockets of the whole
// machine for it, which is slow.
func Sockets(pid int, protocol Protocol) ([]Socket, error) {
	path := Path(pid, "net/"+string(protocol))
	version4, err := readSockets(path)
	if err != nil {
		return nil, err
	}
	version6, err := readSockets(path + "6")
	// A kernel may lack IPv6.
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	return append(version4, version6...), nil
}

func readSockets(path string) ([]Socket, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	_, rows, _ := strings.Cut(text, "\n")
	var sockets []Socket
	for row := range strings.Lines(rows) {
		socket, ok := parseSocket(row)
		if !ok {
			return nil, fmt.Errorf("%s: unknown format", path)
		}
		sockets = append(sockets, socket)
	}
	return sockets, nil
}

// The positions of a row's fields.
const (
	localField       = 1
	remoteField      = 2
	tcpStateField    = 3
	queuesField      = 4
	retransmitsField = 6
	probesField      = 8
	inodeField       = 9
)

func parseSocket(row string) (Socket, bool) {
	fields := strings.Fields(row)
	if len(fields) <= inodeField {
		return Socket{}, false
	}
	var numbers numberParser
	sendQueue, receiveQueue, _ := strings.Cut(fields[queuesField], ":")
	socket := Socket{
		Local:        numbers.endpoint(fields[localField]),
		Remote:       numbers.endpoint(fields[remoteField]),
		State:        TCPState(numbers.hex(fields[tcpStateField])),
		SendQueue:    int(numbers.hex(sendQueue)),
		ReceiveQueue: int(numbers.hex(receiveQueue)),
		Retries:      int(numbers.hex(fields[retransmitsField]) + numbers.decimal(fields[probesField])),
		Inode:        numbers.decimal(fields[inodeField]),
	}
	return socket, !numbers.failed
}

// numberParser keeps any failure for one test at the end.
type numberParser struct {
	failed bool
}

func (p *numberParser) hex(text string) uint64 { return p.parse(text, 16) }

func (p *numberParser) decimal(text string) uint64 { return p.parse(text, 10) }

func (p *numberParser) parse(text string, base int) uint64 {
	value, err := strconv.ParseUint(text, base, 64)
	p.failed = p.failed || err != nil
	return value
}

// endpoint takes ADDRESS:PORT. The address is printed as words of 32 bits, in the machine's order.
func (p *numberParser) endpoint(text string) netip.AddrPort {
	const digitsPerWord = 8
	words, port, _ := strings.Cut(text, ":")
	var raw []byte
	for ; len(words) >= digitsPerWord; words = words[digitsPerWord:] {
		raw = binary.NativeEndian.AppendUint32(raw, uint32(p.hex(words[:digitsPerWord])))
	}
	address, ok := netip.AddrFromSlice(raw)
	p.failed = p.failed || !ok
	// One end of a connection may have it as IPv4, and the other as IPv6.
	return netip.AddrPortFrom(address.Unmap(), uint16(p.hex(port)))
}
