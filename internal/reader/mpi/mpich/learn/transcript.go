package learn

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// transcript is what one rank of the probe has printed about itself.
type transcript struct {
	threadLevel   int64
	communicators []expectedCommunicator
	operations    []expectedOperation
	// receivedBytes is the size of the message of the completed receive.
	receivedBytes int64
	// datatype is the derived one, which is named "rows".
	datatype     mpich.Handle
	datatypeSize int64
	// collective is the request of a nonblocking barrier. It is 0 on the rank that stays away from it.
	collective mpich.Handle
}

type expectedCommunicator struct {
	name   string
	handle mpich.Handle
	rank   int64
	local  *mpi.Group
	// remote is nil except in an intercommunicator.
	remote *mpi.Group
}

// role is the probe's word for what an operation is there to show.
type role string

const (
	persistentReceive role = "persistent"
	completedReceive  role = "done"
	postedReceive     role = "receive"
	selfReceive       role = "self-receive"
	selfSend          role = "self-send"
	// The next two sends become the first two of the unexpected messages, which arrive in this order.
	largeSend          role = "large-send"
	synchronousSend    role = "send"
	largeMessage       role = "large-message"
	synchronousMessage role = "synchronous-message"
	eagerMessage       role = "message"
)

func (r role) kind() mpi.Kind {
	switch r {
	case selfSend, largeSend, synchronousSend:
		return mpi.Send
	case largeMessage, synchronousMessage, eagerMessage:
		return mpi.Message
	default:
		return mpi.Receive
	}
}

type expectedOperation struct {
	role role
	// request is 0 for an unexpected message, until the learner has found it.
	request mpich.Handle
	comm    mpich.Handle
	// peer and tag are as the library has them, wildcards too.
	peer     int64
	tag      int64
	count    int64
	datatype mpich.Handle
	bytes    int64
	buffer   target.Address
	// These allow for what a table with gaps cannot show.
	mayLackSize  bool
	mayBeMissing bool
}

// isWildcard reports whether it is the receive from any source with any tag.
func (op expectedOperation) isWildcard() bool { return op.peer < 0 }

func parseTranscript(lines []string) (transcript, error) {
	var t transcript
	for _, line := range lines {
		if err := t.parseLine(line); err != nil {
			return t, fmt.Errorf("the probe printed %q: %w", line, err)
		}
	}
	return t, nil
}

func (t *transcript) parseLine(line string) error {
	var err error
	keyword, rest, _ := strings.Cut(line, " ")
	switch keyword {
	case "level":
		_, err = fmt.Sscan(rest, &t.threadLevel)
	case "received":
		_, err = fmt.Sscan(rest, &t.receivedBytes)
	case "collective":
		_, err = fmt.Sscan(rest, &t.collective)
	case "type":
		var name string
		_, err = fmt.Sscan(rest, &name, &t.datatype, &t.datatypeSize)
	case "comm":
		var comm expectedCommunicator
		var local, remote string
		_, err = fmt.Sscan(rest, &comm.name, &comm.handle, &comm.rank, &local, &remote)
		comm.local = parseGroup(local)
		comm.remote = parseGroup(remote)
		t.communicators = append(t.communicators, comm)
	default:
		op := expectedOperation{role: role(keyword)}
		_, err = fmt.Sscan(rest,
			&op.request, &op.comm, &op.peer, &op.tag, &op.count, &op.datatype, &op.bytes, &op.buffer)
		t.operations = append(t.operations, op)
	}
	return err
}

// parseGroup reads world ranks with commas between them, or "-" for no group.
func parseGroup(text string) *mpi.Group {
	if text == "-" {
		return nil
	}
	group := &mpi.Group{}
	for member := range strings.SplitSeq(text, ",") {
		rank, _ := strconv.Atoi(member)
		group.Append(mpi.Value(rank))
	}
	return group
}
