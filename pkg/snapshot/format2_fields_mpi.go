package snapshot

import (
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

var mpiFields = record[MPI]{
	nested("info", mpiInfoFields, func(m *MPI) *mpi.Info { return &m.Info }),
	nested("outcome", outcomeFields, func(m *MPI) *Outcome { return &m.Outcome }),
	list("communicators", communicatorFields, func(m *MPI) *[]Communicator { return &m.Communicators }),
}

var mpiInfoFields = record[mpi.Info]{
	text("implementation", func(i *mpi.Info) *string { return &i.Implementation }),
	text("version", func(i *mpi.Info) *string { return &i.Version }),
	text("transport", func(i *mpi.Info) *string { return &i.Transport }),
	text("phase", func(i *mpi.Info) *mpi.Phase { return &i.Phase }),
	text("thread_level", func(i *mpi.Info) *mpi.ThreadLevel { return &i.ThreadLevel }),
	number("rank", func(i *mpi.Info) *mpi.Value { return &i.Rank }),
	number("size", func(i *mpi.Info) *mpi.Value { return &i.Size }),
	text("job", func(i *mpi.Info) *string { return &i.Job }),
	text("host", func(i *mpi.Info) *string { return &i.Host }),
	text("world", func(i *mpi.Info) *string { return &i.World }),
	number("activity", func(i *mpi.Info) *mpi.Value { return &i.Activity }),
	essential(flag("unseen_work", func(i *mpi.Info) *bool { return &i.UnseenWork })),
	flag("drained", func(i *mpi.Info) *bool { return &i.Drained }),
}

var communicatorFields = record[Communicator]{
	text("id", func(c *Communicator) *string { return &c.ID }),
	text("name", func(c *Communicator) *string { return &c.Name }),
	number("rank", func(c *Communicator) *int { return &c.Rank }),
	number("local", func(c *Communicator) *int { return &c.Local }),
	number("remote", func(c *Communicator) *int { return &c.Remote }),
	number("posted", func(c *Communicator) *mpi.Value { return &c.Posted }),
	number("offloaded", func(c *Communicator) *mpi.Value { return &c.Offloaded }),
	nested("sends", queueFields, func(c *Communicator) *Queue { return &c.Sends }),
	nested("receives", queueFields, func(c *Communicator) *Queue { return &c.Receives }),
	nested("unexpected", queueFields, func(c *Communicator) *Queue { return &c.Unexpected }),
	list("channels", channelFields, func(c *Communicator) *[]mpi.Channel { return &c.Channels }),
	flag("counted", func(c *Communicator) *bool { return &c.Counted }),
	list("collectives", collectiveFields, func(c *Communicator) *[]mpi.Collective { return &c.Collectives }),
	optional("window", windowFields, func(c *Communicator) **mpi.Window { return &c.Window }),
}

var queueFields = record[Queue]{
	optional("outcome", outcomeFields, func(q *Queue) **Outcome { return &q.Outcome }),
	list("items", operationFields, func(q *Queue) *[]mpi.Operation { return &q.Items }),
}

var operationFields = record[mpi.Operation]{
	number("kind", func(o *mpi.Operation) *mpi.Kind { return &o.Kind }),
	number("status", func(o *mpi.Operation) *mpi.Status { return &o.Status }),
	nested("envelope", envelopeFields, func(o *mpi.Operation) *mpi.Envelope { return &o.Envelope }),
	optional("actual", envelopeFields, func(o *mpi.Operation) **mpi.Envelope { return &o.Actual }),
	number("count", func(o *mpi.Operation) *mpi.Value { return &o.Count }),
	text("datatype", func(o *mpi.Operation) *string { return &o.Datatype }),
	address("buffer", func(o *mpi.Operation) *target.Address { return &o.Buffer }),
	number("mode", func(o *mpi.Operation) *mpi.Mode { return &o.Mode }),
	optional("claim", claimFields, func(o *mpi.Operation) **mpi.Claim { return &o.Claim }),
	flag("persistent", func(o *mpi.Operation) *bool { return &o.Persistent }),
	flag("freed", func(o *mpi.Operation) *bool { return &o.Freed }),
	flag("internal", func(o *mpi.Operation) *bool { return &o.Internal }),
	flag("chained", func(o *mpi.Operation) *bool { return &o.Chained }),
	essential(flag("may_be_backlogged", func(o *mpi.Operation) *bool { return &o.MayBeBacklogged })),
	flag("unanchored", func(o *mpi.Operation) *bool { return &o.Unanchored }),
	flag("inferred", func(o *mpi.Operation) *bool { return &o.Inferred }),
	number("awaited", func(o *mpi.Operation) *mpi.Answer { return &o.Awaited }),
	address("request", func(o *mpi.Operation) *target.Address { return &o.Request }),
	address("sender_request", func(o *mpi.Operation) *target.Address { return &o.SenderRequest }),
	number("sequence", func(o *mpi.Operation) *mpi.Value { return &o.Sequence }),
	number("moved", func(o *mpi.Operation) *int64 { return &o.Moved }),
}

var envelopeFields = record[mpi.Envelope]{
	number("peer", func(e *mpi.Envelope) *mpi.Value { return &e.Peer }),
	number("peer_world", func(e *mpi.Envelope) *mpi.Value { return &e.PeerWorld }),
	number("tag", func(e *mpi.Envelope) *mpi.Value { return &e.Tag }),
	number("bytes", func(e *mpi.Envelope) *mpi.Value { return &e.Bytes }),
}

var claimFields = record[mpi.Claim]{
	number("count", func(c *mpi.Claim) *mpi.Value { return &c.Count }),
	number("bytes", func(c *mpi.Claim) *mpi.Value { return &c.Bytes }),
	text("datatype", func(c *mpi.Claim) *string { return &c.Datatype }),
	address("buffer", func(c *mpi.Claim) *target.Address { return &c.Buffer }),
}

var channelFields = record[mpi.Channel]{
	number("peer", func(c *mpi.Channel) *int32 { return &c.Peer }),
	number("sent", func(c *mpi.Channel) *uint16 { return &c.Sent }),
	number("received", func(c *mpi.Channel) *uint16 { return &c.Received }),
}

var collectiveFields = record[mpi.Collective]{
	address("request", func(c *mpi.Collective) *target.Address { return &c.Request }),
	number("instance", func(c *mpi.Collective) *int64 { return &c.Instance }),
	nested("awaits", awaitedFields, func(c *mpi.Collective) *mpi.Awaited { return &c.Awaits }),
}

var awaitedFields = record[mpi.Awaited]{
	addresses("requests", func(a *mpi.Awaited) *[]target.Address { return &a.Requests }),
	number("others", func(a *mpi.Awaited) *int { return &a.Others }),
	number("remote", func(a *mpi.Awaited) *int { return &a.Remote }),
	numbers("peers", func(a *mpi.Awaited) *[]mpi.Value { return &a.Peers }),
	number("freed", func(a *mpi.Awaited) *int { return &a.Freed }),
	flag("any", func(a *mpi.Awaited) *bool { return &a.Any }),
}

var callFields = record[mpi.Call]{
	number("thread", func(c *mpi.Call) *int { return &c.Thread }),
	text("name", func(c *mpi.Call) *string { return &c.Name }),
	text("inner", func(c *mpi.Call) *string { return &c.Inner }),
	text("state", func(c *mpi.Call) *mpi.CallState { return &c.State }),
	nested("awaits", awaitedFields, func(c *mpi.Call) *mpi.Awaited { return &c.Awaits }),
	flag("idles", func(c *mpi.Call) *bool { return &c.Idles }),
	optional("arguments", argumentsFields, func(c *mpi.Call) **mpi.Arguments { return &c.Arguments }),
	essential(text("own_transport", func(c *mpi.Call) *string { return &c.OwnTransport })),
	flag("in_fence", func(c *mpi.Call) *bool { return &c.InFence }),
	optional("inferred", inferenceFields, func(c *mpi.Call) **mpi.Inference { return &c.Inferred }),
}

var inferenceFields = record[mpi.Inference]{
	list("transfers", transferFields, func(i *mpi.Inference) *[]mpi.Transfer { return &i.Transfers }),
	flag("reread", func(i *mpi.Inference) *bool { return &i.Reread }),
	flag("counts_rounds", func(i *mpi.Inference) *bool { return &i.CountsRounds }),
	number("resident", func(i *mpi.Inference) *int64 { return &i.Resident }),
}

var transferFields = record[mpi.Transfer]{
	text("call", func(t *mpi.Transfer) *string { return &t.Call }),
	number("kind", func(t *mpi.Transfer) *mpi.Kind { return &t.Kind }),
	text("communicator", func(t *mpi.Transfer) *string { return &t.Communicator }),
	number("on_world", func(t *mpi.Transfer) *mpi.Answer { return &t.OnWorld }),
	number("peer", func(t *mpi.Transfer) *mpi.Value { return &t.Peer }),
	number("tag", func(t *mpi.Transfer) *mpi.Value { return &t.Tag }),
	flag("short", func(t *mpi.Transfer) *bool { return &t.Short }),
}

var argumentsFields = record[mpi.Arguments]{
	text("communicator", func(a *mpi.Arguments) *string { return &a.Communicator }),
	number("root", func(a *mpi.Arguments) *mpi.Value { return &a.Root }),
	text("lock", func(a *mpi.Arguments) *mpi.LockKind { return &a.Lock }),
}

var windowFields = record[mpi.Window]{
	flag("known", func(w *mpi.Window) *bool { return &w.Known }),
	optional("access", groupFields, func(w *mpi.Window) **mpi.Group { return &w.Access }),
	optional("exposure", groupFields, func(w *mpi.Window) **mpi.Group { return &w.Exposure }),
	number("completed", func(w *mpi.Window) *int { return &w.Completed }),
	list("locks", windowLockFields, func(w *mpi.Window) *[]mpi.WindowLock { return &w.Locks }),
	essential(optional("service", serviceFields, func(w *mpi.Window) **mpi.WindowService { return &w.Service })),
}

var serviceFields = record[mpi.WindowService]{
	number("holders", func(s *mpi.WindowService) *int { return &s.Holders }),
	text("granted", func(s *mpi.WindowService) *mpi.LockKind { return &s.Granted }),
	numbers("queued", func(s *mpi.WindowService) *[]mpi.Value { return &s.Queued }),
	flag("may_hold_any", func(s *mpi.WindowService) *bool { return &s.MayHoldAny }),
	numbers("outstanding", func(s *mpi.WindowService) *[]mpi.Value { return &s.Outstanding }),
	flag("exposed", func(s *mpi.WindowService) *bool { return &s.Exposed }),
	numbers("unposted", func(s *mpi.WindowService) *[]mpi.Value { return &s.Unposted }),
	numbers("owed", func(s *mpi.WindowService) *[]mpi.Value { return &s.Owed }),
	number("posts", func(s *mpi.WindowService) *int { return &s.Posts }),
}

var windowLockFields = record[mpi.WindowLock]{
	number("target", func(w *mpi.WindowLock) *mpi.Value { return &w.Target }),
	text("kind", func(w *mpi.WindowLock) *mpi.LockKind { return &w.Kind }),
}

var groupFields = record[mpi.Group]{
	list("runs", runFields, func(g *mpi.Group) *[]mpi.Run { return &g.Runs }),
	list("foreign", foreignRunFields, func(g *mpi.Group) *[]mpi.ForeignRun { return &g.Foreign }),
}

var foreignRunFields = record[mpi.ForeignRun]{
	number("local", func(r *mpi.ForeignRun) *int { return &r.Local }),
	number("count", func(r *mpi.ForeignRun) *int { return &r.Count }),
	text("world", func(r *mpi.ForeignRun) *string { return &r.World }),
	number("rank", func(r *mpi.ForeignRun) *int { return &r.Rank }),
	number("stride", func(r *mpi.ForeignRun) *int { return &r.Stride }),
}

var runFields = record[mpi.Run]{
	number("local", func(r *mpi.Run) *int { return &r.Local }),
	number("count", func(r *mpi.Run) *int { return &r.Count }),
	number("world", func(r *mpi.Run) *mpi.Value { return &r.World }),
	number("stride", func(r *mpi.Run) *int { return &r.Stride }),
}
