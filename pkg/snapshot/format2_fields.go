package snapshot

// The format2_fields*.go files name each field that a snapshot stores. To add one, add a line. Their order does not
// matter. In a file from before the field it is zero, so zero must mean "not known". If a release that skips the
// field would give a wrong verdict, wrap the line in essential. Never rename a part, or change what it means.

import (
	"cmp"
	"time"

	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// tables are the lists that are long enough to be spread over blocks.
var tables = []table{
	&tableOf[Stack]{
		name:    "stacks",
		fields:  stackFields,
		lists:   func(s *Snapshot) []*[]Stack { return []*[]Stack{&s.Stacks} },
		compare: byPosition[Stack],
	},
	&tableOf[mpi.Group]{
		name:    "groups",
		fields:  groupFields,
		lists:   func(s *Snapshot) []*[]mpi.Group { return []*[]mpi.Group{&s.Groups} },
		compare: byPosition[mpi.Group],
	},
	&tableOf[Process]{
		name:    "processes",
		fields:  processFields,
		lists:   inEachPass(func(p *Pass) *[]Process { return &p.Processes }),
		compare: func(a, b *Process) int { return cmp.Compare(a.Rank, b.Rank) },
	},
	&tableOf[Child]{
		name:    "children",
		fields:  childFields,
		lists:   inEachPass(func(p *Pass) *[]Child { return &p.Children }),
		compare: byPosition[Child],
	},
	&tableOf[Node]{
		name:    "nodes",
		fields:  nodeFields,
		lists:   inEachPass(func(p *Pass) *[]Node { return &p.Nodes }),
		compare: byPosition[Node],
	},
}

// jobFields and passFields have all of a snapshot that is in no table.
var jobFields = record[Snapshot]{
	text("arch", func(s *Snapshot) *target.Arch { return &s.Arch }),
	list("passes", passFields, func(s *Snapshot) *[]Pass { return &s.Passes }),
	optional("watch", watchFields, func(s *Snapshot) **Watch { return &s.Watch }),
	optional("profile", profileFields, func(s *Snapshot) **Profile { return &s.Profile }),
}

var passFields = record[Pass]{
	// Without it, states that never held at one time could pass for a deadlock.
	essential(flag("overlaps", func(p *Pass) *bool { return &p.Overlaps })),
	text("reach", func(p *Pass) *Reach { return &p.Reach }),
}

var processFields = record[Process]{
	number("rank", func(p *Process) *mpi.Value { return &p.Rank }),
	number("job_size", func(p *Process) *int { return &p.JobSize }),
	text("job", func(p *Process) *string { return &p.Job }),
	essential(optional("kinship", kinshipFields, func(p *Process) **Kinship { return &p.Kinship })),
	number("pid", func(p *Process) *int { return &p.PID }),
	text("host", func(p *Process) *string { return &p.Host }),
	text("command", func(p *Process) *string { return &p.Command }),
	timestamp("time", func(p *Process) *time.Time { return &p.Time }),
	number("paused", func(p *Process) *time.Duration { return &p.Paused }),
	text("state", func(p *Process) *State { return &p.State }),
	texts("problems", func(p *Process) *[]string { return &p.Problems }),
	list("modules", moduleFields, func(p *Process) *[]Module { return &p.Modules }),
	list("threads", threadFields, func(p *Process) *[]Thread { return &p.Threads }),
	optional("mpi", mpiFields, func(p *Process) **MPI { return &p.MPI }),
	optional("openmp", openMPFields, func(p *Process) **OpenMP { return &p.OpenMP }),
	optional("crash", crashFields, func(p *Process) **Crash { return &p.Crash }),
	optional("script", scriptFields, func(p *Process) **Script { return &p.Script }),
	optional("network", networkFields, func(p *Process) **Network { return &p.Network }),
	optional("usage", usageFields, func(p *Process) **Usage { return &p.Usage }),
	optional("load", loadFields, func(p *Process) **ProcessLoad { return &p.Load }),
	optional("launcher", launcherFields, func(p *Process) **Launcher { return &p.Launcher }),
	optional("variables", variablesFields, func(p *Process) **Variables { return &p.Variables }),
	// Without these, a wait that the program can end would pass for a deadlock.
	essential(flag("cancels_requests", func(p *Process) *bool { return &p.Abilities.CancelsRequests })),
	essential(flag("cancels_threads", func(p *Process) *bool { return &p.Abilities.CancelsThreads })),
	essential(flag("cancels_anywhere", func(p *Process) *bool { return &p.Abilities.CancelsAnywhere })),
	essential(flag("hooks_into_progress", func(p *Process) *bool { return &p.Abilities.HooksIntoProgress })),
	essential(flag("kills", func(p *Process) *bool { return &p.Abilities.Kills })),
	// A release that skips these does not know the waits that they end either.
	flag("handles_signals", func(p *Process) *bool { return &p.Abilities.HandlesSignals }),
	flag("sets_timers", func(p *Process) *bool { return &p.Abilities.SetsTimers }),
	flag("is_called_back", func(p *Process) *bool { return &p.Abilities.IsCalledBack }),
	flag("starts_sends", func(p *Process) *bool { return &p.Abilities.StartsSends }),
	flag("starts_other_requests", func(p *Process) *bool { return &p.Abilities.StartsOtherRequests }),
	flag("joins_other_jobs", func(p *Process) *bool { return &p.Abilities.JoinsOtherJobs }),
	// Without this, the helpers of its back end would seem unable to end a wait.
	essential(optional("distributed", distributedFields, func(p *Process) **Distributed { return &p.Distributed })),
}

var kinshipFields = record[Kinship]{
	text("world", func(k *Kinship) *string { return &k.World }),
	texts("kin", func(k *Kinship) *[]string { return &k.Kin }),
	flag("spawned", func(k *Kinship) *bool { return &k.Spawned }),
}

var launcherFields = record[Launcher]{
	list("stopped", peerFields, func(l *Launcher) *[]Peer { return &l.Stopped }),
}

var moduleFields = record[Module]{
	text("path", func(m *Module) *string { return &m.Path }),
	address("start", func(m *Module) *target.Address { return &m.Start }),
}

var threadFields = record[Thread]{
	number("id", func(t *Thread) *int { return &t.ID }),
	text("activity", func(t *Thread) *target.Activity { return &t.Activity }),
	number("cpu_time", func(t *Thread) *time.Duration { return &t.CPUTime }),
	number("stack", func(t *Thread) *int { return &t.Stack }),
	flag("helper", func(t *Thread) *bool { return &t.Helper }),
	optional("call", callFields, func(t *Thread) **mpi.Call { return &t.Call }),
	optional("wait", waitFields, func(t *Thread) **Wait { return &t.Wait }),
	number("fingerprint", func(t *Thread) *uint64 { return &t.Fingerprint }),
	optional("opener", openerFields, func(t *Thread) **Opener { return &t.Opener }),
	optional("callout", calloutFields, func(t *Thread) **Callout { return &t.Callout }),
	optional("poll", pollFields, func(t *Thread) **mpi.Poll { return &t.Poll }),
	optional("system", systemCallFields, func(t *Thread) **SystemCall { return &t.System }),
	optional("caught", crashFields, func(t *Thread) **Crash { return &t.Caught }),
	flag("lacks_registers", func(t *Thread) *bool { return &t.LacksRegisters }),
	flag("just_woke", func(t *Thread) *bool { return &t.JustWoke }),
	number("wakeups", func(t *Thread) *uint32 { return &t.Wakeups }),
	flag("undisturbed", func(t *Thread) *bool { return &t.Undisturbed }),
	optional("distributed", distributedCallFields, func(t *Thread) **DistributedCall { return &t.Distributed }),
}

var calloutFields = record[Callout]{
	nested("site", siteFields, func(c *Callout) *Site { return &c.Site }),
	text("module", func(c *Callout) *string { return &c.Module }),
	text("system", func(c *Callout) *string { return &c.System }),
}

var waitFields = record[Wait]{
	text("kind", func(w *Wait) *WaitKind { return &w.Kind }),
	address("object", func(w *Wait) *target.Address { return &w.Object }),
	text("name", func(w *Wait) *string { return &w.Name }),
	number("others", func(w *Wait) *int { return &w.Others }),
	number("thread", func(w *Wait) *int { return &w.Thread }),
	text("call", func(w *Wait) *string { return &w.Call }),
	number("turn", func(w *Wait) *uint64 { return &w.Turn }),
	text("signals", func(w *Wait) *string { return &w.Signals }),
	// Without these, a wait for a mutex or a thread that can end by itself would pass for a deadlock.
	essential(flag("timed", func(w *Wait) *bool { return &w.Timed })),
	essential(flag("shared", func(w *Wait) *bool { return &w.Shared })),
	essential(flag("robust", func(w *Wait) *bool { return &w.Robust })),
	flag("inferred", func(w *Wait) *bool { return &w.Inferred }),
}

var openerFields = record[Opener]{
	number("thread", func(o *Opener) *int { return &o.Thread }),
	number("frames", func(o *Opener) *int { return &o.Frames }),
}

var crashFields = record[Crash]{
	text("signal", func(c *Crash) *string { return &c.Signal }),
	number("thread", func(c *Crash) *int { return &c.Thread }),
	number("frame", func(c *Crash) *int { return &c.Frame }),
	flag("fault", func(c *Crash) *bool { return &c.Fault }),
	address("address", func(c *Crash) *target.Address { return &c.Address }),
	flag("overflow", func(c *Crash) *bool { return &c.Overflow }),
	flag("protected", func(c *Crash) *bool { return &c.Protected }),
}

var stackFields = record[Stack]{
	list("frames", frameFields, func(s *Stack) *[]Frame { return &s.Frames }),
	nested("site", siteFields, func(s *Stack) *Site { return &s.Site }),
	text("incomplete", func(s *Stack) *string { return &s.Incomplete }),
	optional("user", userLineFields, func(s *Stack) **UserLine { return &s.User }),
}

var userLineFields = record[UserLine]{
	nested("site", siteFields, func(u *UserLine) *Site { return &u.Site }),
	nested("call", libraryCallFields, func(u *UserLine) *LibraryCall { return &u.Call }),
	flag("erased", func(u *UserLine) *bool { return &u.Erased }),
}

var libraryCallFields = record[LibraryCall]{
	text("script", func(c *LibraryCall) *string { return &c.Script }),
	text("compiled", func(c *LibraryCall) *string { return &c.Compiled }),
}

var siteFields = record[Site]{
	text("function", func(s *Site) *string { return &s.Function }),
	text("file", func(s *Site) *string { return &s.File }),
	number("line", func(s *Site) *int { return &s.Line }),
}

var frameFields = record[Frame]{
	nested("site", siteFields, func(f *Frame) *Site { return &f.Site }),
	text("module", func(f *Frame) *string { return &f.Module }),
	number("offset", func(f *Frame) *uint64 { return &f.Offset }),
	flag("inlined", func(f *Frame) *bool { return &f.Inlined }),
	flag("application", func(f *Frame) *bool { return &f.Application }),
	flag("in_mpi", func(f *Frame) *bool { return &f.InMPI }),
	flag("in_openmp", func(f *Frame) *bool { return &f.InOpenMP }),
	flag("library", func(f *Frame) *bool { return &f.Library }),
}

var outcomeFields = record[Outcome]{
	text("state", func(o *Outcome) *Completeness { return &o.State }),
	text("reason", func(o *Outcome) *string { return &o.Reason }),
}

var nodeFields = record[Node]{
	text("host", func(n *Node) *string { return &n.Host }),
	timestamp("time", func(n *Node) *time.Time { return &n.Time }),
	list("ports", portFields, func(n *Node) *[]fabric.Port { return &n.Ports }),
}

var portFields = record[fabric.Port]{
	text("device", func(p *fabric.Port) *string { return &p.Device }),
	number("number", func(p *fabric.Port) *int { return &p.Number }),
	text("state", func(p *fabric.Port) *string { return &p.State }),
	text("physical_state", func(p *fabric.Port) *string { return &p.PhysicalState }),
	text("link_layer", func(p *fabric.Port) *string { return &p.LinkLayer }),
	text("rate", func(p *fabric.Port) *string { return &p.Rate }),
	list("counters", counterFields, func(p *fabric.Port) *[]fabric.Counter { return &p.Counters }),
}

var counterFields = record[fabric.Counter]{
	text("name", func(c *fabric.Counter) *string { return &c.Name }),
	number("value", func(c *fabric.Counter) *uint64 { return &c.Value }),
	text("problem", func(c *fabric.Counter) *string { return &c.Problem }),
	flag("saturated", func(c *fabric.Counter) *bool { return &c.Saturated }),
	flag("vendor", func(c *fabric.Counter) *bool { return &c.Vendor }),
}
