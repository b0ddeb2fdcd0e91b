package mpich

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// ProbeSource is the program whose jobs a [Learner] reads.
//
//go:embed probe.c.txt
var ProbeSource string

// transcript is what one rank of the probe has said of itself.
type transcript struct {
	level, received int64
	comms           []toldCommunicator
	ops             []toldOperation
	rows            uint32
	rowsSize        int64
	collective      uint32
}

type toldCommunicator struct {
	name          string
	handle        uint32
	rank          int64
	local, remote *mpi.Group
}

type toldOperation struct {
	kind                    string
	handle, comm, datatype  uint32
	peer, tag, count, bytes int64
	buffer                  target.Address
}

func parseGroup(text string) *mpi.Group {
	if text == "-" {
		return nil
	}
	group := &mpi.Group{}
	for word := range strings.SplitSeq(text, ",") {
		rank, _ := strconv.Atoi(word)
		group.Append(mpi.Value(rank))
	}
	return group
}

func parseTranscript(lines []string) (t transcript, err error) {
	for _, line := range lines {
		switch kind, rest, _ := strings.Cut(line, " "); kind {
		case "level":
			_, err = fmt.Sscan(rest, &t.level)
		case "received":
			_, err = fmt.Sscan(rest, &t.received)
		case "collective":
			_, err = fmt.Sscan(rest, &t.collective)
		case "type":
			_, err = fmt.Sscan(rest, new(""), &t.rows, &t.rowsSize)
		case "comm":
			var comm toldCommunicator
			var local, remote string
			_, err = fmt.Sscan(rest, &comm.name, &comm.handle, &comm.rank, &local, &remote)
			comm.local, comm.remote = parseGroup(local), parseGroup(remote)
			t.comms = append(t.comms, comm)
		default:
			op := toldOperation{kind: kind}
			_, err = fmt.Sscan(rest, &op.handle, &op.comm, &op.peer, &op.tag, &op.count, &op.datatype, &op.bytes, &op.buffer)
			t.ops = append(t.ops, op)
		}
		if err != nil {
			return t, fmt.Errorf("the probe printed %q: %w", line, err)
		}
	}
	return t, nil
}
