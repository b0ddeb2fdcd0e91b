package calls

// Message says where a call has the arguments of one message, or of one nonblocking collective.
type Message struct {
	Direction Direction
	// Peer, Tag and Communicator are positions in the C function. A collective has only the last.
	Peer, Tag, Communicator Position
	// Count is the number of elements, and their datatype follows it. A probe has none, nor has a collective here.
	Count Position
	// Request is where a nonblocking call puts its request.
	Request Position
}

// Direction says which way a message goes.
type Direction uint8

// The directions.
const (
	// AmongMembers is that of a collective.
	AmongMembers Direction = iota
	Outgoing
	Incoming
)

// Messages lists what a call in C spelling sends, receives, probes for or starts. The result must not be changed.
func Messages(name string) []Message { return messages[Plain(name)] }

var (
	blockingSend       = []Message{{Direction: Outgoing, Count: at(1), Peer: at(3), Tag: at(4), Communicator: at(5)}}
	blockingReceive    = []Message{{Direction: Incoming, Count: at(1), Peer: at(3), Tag: at(4), Communicator: at(5)}}
	nonblockingSend    = withRequest(blockingSend[0])
	nonblockingReceive = withRequest(blockingReceive[0])
	probe              = []Message{{Direction: Incoming, Peer: at(0), Tag: at(1), Communicator: at(2)}}
)

var messages = map[string][]Message{
	"MPI_Send":  blockingSend,
	"MPI_Ssend": blockingSend,
	"MPI_Rsend": blockingSend,
	"MPI_Recv":  blockingReceive,
	"MPI_Sendrecv": {
		{Direction: Outgoing, Count: at(1), Peer: at(3), Tag: at(4), Communicator: at(10)},
		{Direction: Incoming, Count: at(6), Peer: at(8), Tag: at(9), Communicator: at(10)},
	},
	"MPI_Sendrecv_replace": {
		{Direction: Outgoing, Count: at(1), Peer: at(3), Tag: at(4), Communicator: at(7)},
		{Direction: Incoming, Count: at(1), Peer: at(5), Tag: at(6), Communicator: at(7)},
	},
	"MPI_Probe":  probe,
	"MPI_Mprobe": probe,

	"MPI_Isend":      nonblockingSend,
	"MPI_Issend":     nonblockingSend,
	"MPI_Irsend":     nonblockingSend,
	"MPI_Send_init":  nonblockingSend,
	"MPI_Ssend_init": nonblockingSend,
	"MPI_Irecv":      nonblockingReceive,
	"MPI_Recv_init":  nonblockingReceive,

	"MPI_Ibarrier":    nonblockingCollective(0),
	"MPI_Ibcast":      nonblockingCollective(4),
	"MPI_Ireduce":     nonblockingCollective(6),
	"MPI_Iallreduce":  nonblockingCollective(5),
	"MPI_Igather":     nonblockingCollective(7),
	"MPI_Iscatter":    nonblockingCollective(7),
	"MPI_Iallgather":  nonblockingCollective(6),
	"MPI_Iallgatherv": nonblockingCollective(7),
	"MPI_Ialltoall":   nonblockingCollective(6),
	"MPI_Ialltoallv":  nonblockingCollective(8),
}

func nonblockingCollective(communicator uint8) []Message {
	return withRequest(Message{Direction: AmongMembers, Communicator: at(communicator)})
}

// withRequest gives the nonblocking form, in which the request follows the communicator.
func withRequest(m Message) []Message {
	m.Request = m.Communicator.Next()
	return []Message{m}
}

// Next is the position of the argument after one. It is not present if that one is not.
func (p Position) Next() Position { return Position{index: p.index + 1, present: p.present} }
