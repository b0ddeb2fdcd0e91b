package snapshot

import "github.com/rankscope/rankscope/pkg/mpi"

func codeMPI(c *coder, v, m *MPI) {
	codeMPIInfo(c, &v.Info, &m.Info)
	codeOutcome(c, &v.Outcome, &m.Outcome)
	listIn(c, &c.communicators, slab, &v.Communicators, m.Communicators, codeCommunicator)
}

func codeMPIInfo(c *coder, v, m *mpi.Info) {
	text(c, &v.Implementation, m.Implementation)
	text(c, &v.Version, m.Version)
	text(c, &v.Transport, m.Transport)
	text(c, &v.Phase, m.Phase)
	text(c, &v.ThreadLevel, m.ThreadLevel)
	number(c, &v.Rank, m.Rank)
	number(c, &v.Size, m.Size)
	text(c, &v.Job, m.Job)
	text(c, &v.Host, m.Host)
	number(c, &v.Activity, m.Activity)
}

func codeCommunicator(c *coder, v, m *Communicator) {
	text(c, &v.ID, m.ID)
	text(c, &v.Name, m.Name)
	number(c, &v.Rank, m.Rank)
	number(c, &v.Local, m.Local)
	number(c, &v.Remote, m.Remote)
	number(c, &v.Posted, m.Posted)
	codeQueue(c, &v.Sends, &m.Sends)
	codeQueue(c, &v.Receives, &m.Receives)
	codeQueue(c, &v.Unexpected, &m.Unexpected)
	list(c, &v.Channels, m.Channels, codeChannel)
	flag(c, &v.Counted, m.Counted)
	list(c, &v.Collectives, m.Collectives, codeCollective)
	optional(c, &v.Window, m.Window, codeWindow)
}

func codeQueue(c *coder, v, m *Queue) {
	optional(c, &v.Outcome, m.Outcome, codeOutcome)
	listIn(c, &c.operations, slab, &v.Items, m.Items, codeOperation)
}

func codeOperation(c *coder, v, m *mpi.Operation) {
	number(c, &v.Kind, m.Kind)
	number(c, &v.Status, m.Status)
	codeEnvelope(c, &v.Envelope, &m.Envelope)
	optional(c, &v.Actual, m.Actual, codeEnvelope)
	number(c, &v.Count, m.Count)
	text(c, &v.Datatype, m.Datatype)
	number(c, &v.Buffer, m.Buffer)
	number(c, &v.Mode, m.Mode)
	optional(c, &v.Claim, m.Claim, codeClaim)
	flag(c, &v.Persistent, m.Persistent)
	flag(c, &v.Freed, m.Freed)
	flag(c, &v.Internal, m.Internal)
	flag(c, &v.Chained, m.Chained)
	flag(c, &v.Inferred, m.Inferred)
	number(c, &v.Awaited, m.Awaited)
	number(c, &v.Request, m.Request)
	number(c, &v.SenderRequest, m.SenderRequest)
	number(c, &v.Sequence, m.Sequence)
	number(c, &v.Moved, m.Moved)
}

func codeEnvelope(c *coder, v, m *mpi.Envelope) {
	number(c, &v.Peer, m.Peer)
	number(c, &v.PeerWorld, m.PeerWorld)
	number(c, &v.Tag, m.Tag)
	number(c, &v.Bytes, m.Bytes)
}

func codeClaim(c *coder, v, m *mpi.Claim) {
	number(c, &v.Count, m.Count)
	number(c, &v.Bytes, m.Bytes)
	text(c, &v.Datatype, m.Datatype)
	number(c, &v.Buffer, m.Buffer)
}

func codeChannel(c *coder, v, m *mpi.Channel) {
	number(c, &v.Peer, m.Peer)
	number(c, &v.Sent, m.Sent)
	number(c, &v.Received, m.Received)
}

func codeCollective(c *coder, v, m *mpi.Collective) {
	number(c, &v.Request, m.Request)
	number(c, &v.Instance, m.Instance)
	codeAwaited(c, &v.Awaits, &m.Awaits)
}

func codeAwaited(c *coder, v, m *mpi.Awaited) {
	list(c, &v.Requests, m.Requests, eachNumber)
	number(c, &v.Others, m.Others)
	number(c, &v.Freed, m.Freed)
	flag(c, &v.Any, m.Any)
}

func codeCall(c *coder, v, m *mpi.Call) {
	number(c, &v.Thread, m.Thread)
	text(c, &v.Name, m.Name)
	text(c, &v.Inner, m.Inner)
	text(c, &v.State, m.State)
	codeAwaited(c, &v.Awaits, &m.Awaits)
	flag(c, &v.Idles, m.Idles)
	optional(c, &v.Arguments, m.Arguments, codeArguments)
}

func codeArguments(c *coder, v, m *mpi.Arguments) {
	text(c, &v.Communicator, m.Communicator)
	number(c, &v.Root, m.Root)
	text(c, &v.Lock, m.Lock)
}

func codeWindow(c *coder, v, m *mpi.Window) {
	flag(c, &v.Known, m.Known)
	optional(c, &v.Access, m.Access, codeGroup)
	optional(c, &v.Exposure, m.Exposure, codeGroup)
	number(c, &v.Completed, m.Completed)
	list(c, &v.Locks, m.Locks, codeWindowLock)
}

func codeWindowLock(c *coder, v, m *mpi.WindowLock) {
	number(c, &v.Target, m.Target)
	text(c, &v.Kind, m.Kind)
}

func codeGroup(c *coder, v, m *mpi.Group) {
	list(c, &v.Runs, m.Runs, codeRun)
}

func codeRun(c *coder, v, m *mpi.Run) {
	number(c, &v.Local, m.Local)
	number(c, &v.Count, m.Count)
	number(c, &v.World, m.World)
	number(c, &v.Stride, m.Stride)
}
