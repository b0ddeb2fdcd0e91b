package procfs

import (
	"net"
	"os"
	"slices"
	"testing"
)

func TestSocketsShowTheBytesThatWait(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	sender, err := net.Dial("tcp4", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = sender.Close() }()
	receiver, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = receiver.Close() }()
	// Once the first byte has come, so have the others.
	_, _ = sender.Write([]byte("seventeen letters"))
	_, _ = receiver.Read(make([]byte, 1))

	sockets, err := Sockets(os.Getpid(), TCP)
	at := slices.IndexFunc(sockets, func(s Socket) bool { return s.Remote.String() == sender.LocalAddr().String() })
	if err != nil || at < 0 {
		t.Fatalf("the receiver's socket is not listed: %v", err)
	}
	socket := sockets[at]
	if socket.State != Established || socket.ReceiveQueue != 16 || socket.SendQueue != 0 {
		t.Errorf("the socket is %+v", socket)
	}

	descriptors, err := Descriptors(os.Getpid())
	at = slices.IndexFunc(descriptors, func(d Descriptor) bool {
		inode, _ := d.SocketInode()
		return inode == socket.Inode
	})
	if err != nil || at < 0 {
		t.Fatalf("no descriptor has the socket's inode: %v", err)
	}
	if IsBlocking(os.Getpid(), descriptors[at].Number) {
		t.Error("a socket of Go's is taken to block")
	}
}

func TestARowOfIPv6HasItsAddressesAndRetries(t *testing.T) {
	const row = "0: 0000000000000000FFFF000001004D0A:0400 000000FD000000000000000002000000:D431 " +
		"01 0000001A:00000002 01:00000014 0000000A 0 1 4182 2"
	got, ok := parseSocket(row)
	if !ok || got.Local.String() != "10.77.0.1:1024" || got.Remote.String() != "[fd00::2]:54321" {
		t.Errorf("the ends are those of %+v", got)
	}
	if got.SendQueue != 26 || got.Retries != 11 || got.Inode != 4182 {
		t.Errorf("the numbers are those of %+v", got)
	}
}
