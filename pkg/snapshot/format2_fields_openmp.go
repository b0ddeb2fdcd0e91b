package snapshot

import (
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

var openMPFields = record[OpenMP]{
	nested("info", openMPInfoFields, func(o *OpenMP) *ompd.Info { return &o.Info }),
	nested("outcome", outcomeFields, func(o *OpenMP) *Outcome { return &o.Outcome }),
	list("threads", openMPThreadFields, func(o *OpenMP) *[]ompd.Thread { return &o.Threads }),
	list("regions", regionFields, func(o *OpenMP) *[]ompd.Region { return &o.Regions }),
	list("tasks", taskFields, func(o *OpenMP) *[]ompd.Task { return &o.Tasks }),
	list("locks", lockFields, func(o *OpenMP) *[]ompd.Lock { return &o.Locks }),
	list("settings", settingFields, func(o *OpenMP) *[]ompd.Setting { return &o.Settings }),
	list("environment", settingFields, func(o *OpenMP) *[]ompd.Setting { return &o.Environment }),
	list("defaults", settingFields, func(o *OpenMP) *[]ompd.Setting { return &o.Defaults }),
}

var openMPInfoFields = record[ompd.Info]{
	text("implementation", func(i *ompd.Info) *string { return &i.Implementation }),
	number("version", func(i *ompd.Info) *int { return &i.Version }),
	flag("started", func(i *ompd.Info) *bool { return &i.Started }),
	flag("debug", func(i *ompd.Info) *bool { return &i.Debug }),
	// Without it, no task could come to a thread that holds a mutex at a barrier.
	essential(flag("makes_tasks", func(i *ompd.Info) *bool { return &i.MakesTasks })),
}

var openMPThreadFields = record[ompd.Thread]{
	number("os_thread", func(t *ompd.Thread) *int { return &t.OSThread }),
	number("region", func(t *ompd.Thread) *ompd.RegionID { return &t.Region }),
	number("number", func(t *ompd.Thread) *int { return &t.Number }),
	number("task", func(t *ompd.Thread) *ompd.TaskID { return &t.Task }),
	text("state", func(t *ompd.Thread) *ompd.State { return &t.State }),
	// Without it, a mutex of the runtime's own could pass for one of a cycle.
	essential(flag("busy", func(t *ompd.Thread) *bool { return &t.Busy })),
	text("barrier", func(t *ompd.Thread) *ompd.BarrierKind { return &t.Barrier }),
	// Without it, the barrier would need every member.
	essential(flag("cancellable", func(t *ompd.Thread) *bool { return &t.Cancellable })),
	flag("doacross", func(t *ompd.Thread) *bool { return &t.Doacross }),
	address("lock", func(t *ompd.Thread) *target.Address { return &t.Lock }),
	numbers("awaits", func(t *ompd.Thread) *[]ompd.TaskID { return &t.Awaits }),
	flag("held", func(t *ompd.Thread) *bool { return &t.Held }),
	number("progress", func(t *ompd.Thread) *uint64 { return &t.Progress }),
	optional("tool", toolThreadFields, func(t *ompd.Thread) **ompd.ToolThread { return &t.Tool }),
}

var toolThreadFields = record[ompd.ToolThread]{
	text("state", func(t *ompd.ToolThread) *string { return &t.State }),
	number("wait_id", func(t *ompd.ToolThread) *uint64 { return &t.WaitID }),
	number("data", func(t *ompd.ToolThread) *uint64 { return &t.Data }),
}

var regionFields = record[ompd.Region]{
	number("id", func(r *ompd.Region) *ompd.RegionID { return &r.ID }),
	address("address", func(r *ompd.Region) *target.Address { return &r.Address }),
	number("parent", func(r *ompd.Region) *ompd.RegionID { return &r.Parent }),
	number("parent_number", func(r *ompd.Region) *int { return &r.ParentNumber }),
	number("level", func(r *ompd.Region) *int { return &r.Level }),
	number("active_level", func(r *ompd.Region) *int { return &r.ActiveLevel }),
	list("members", teamMemberFields, func(r *ompd.Region) *[]ompd.Member { return &r.Members }),
	nested("code", codeFields, func(r *ompd.Region) *ompd.Code { return &r.Code }),
	address("frame", func(r *ompd.Region) *target.Address { return &r.Frame }),
	text("barrier", func(r *ompd.Region) *ompd.BarrierKind { return &r.Barrier }),
	numbers("missing", func(r *ompd.Region) *[]int { return &r.Missing }),
	// Without it, the threads that wait would have nothing left to run.
	essential(flag("unlisted_tasks", func(r *ompd.Region) *bool { return &r.UnlistedTasks })),
	optional("tool", toolRegionFields, func(r *ompd.Region) **ompd.ToolRegion { return &r.Tool }),
}

var toolRegionFields = record[ompd.ToolRegion]{
	number("data", func(t *ompd.ToolRegion) *uint64 { return &t.Data }),
	flag("lightweight", func(t *ompd.ToolRegion) *bool { return &t.Lightweight }),
}

var teamMemberFields = record[ompd.Member]{
	number("os_thread", func(m *ompd.Member) *int { return &m.OSThread }),
	flag("lost", func(m *ompd.Member) *bool { return &m.Lost }),
	number("task", func(m *ompd.Member) *ompd.TaskID { return &m.Task }),
}

var codeFields = record[ompd.Code]{
	address("address", func(c *ompd.Code) *target.Address { return &c.Address }),
	text("function", func(c *ompd.Code) *string { return &c.Function }),
	text("file", func(c *ompd.Code) *string { return &c.File }),
	number("line", func(c *ompd.Code) *int { return &c.Line }),
}

var taskFields = record[ompd.Task]{
	number("id", func(t *ompd.Task) *ompd.TaskID { return &t.ID }),
	address("address", func(t *ompd.Task) *target.Address { return &t.Address }),
	number("region", func(t *ompd.Task) *ompd.RegionID { return &t.Region }),
	number("parent", func(t *ompd.Task) *ompd.TaskID { return &t.Parent }),
	text("status", func(t *ompd.Task) *ompd.TaskStatus { return &t.Status }),
	number("os_thread", func(t *ompd.Task) *int { return &t.OSThread }),
	flag("explicit", func(t *ompd.Task) *bool { return &t.Explicit }),
	flag("tied", func(t *ompd.Task) *bool { return &t.Tied }),
	flag("final", func(t *ompd.Task) *bool { return &t.Final }),
	nested("code", codeFields, func(t *ompd.Task) *ompd.Code { return &t.Code }),
	numbers("predecessors", func(t *ompd.Task) *[]ompd.TaskID { return &t.Predecessors }),
	optional("controls", controlsFields, func(t *ompd.Task) **ompd.Controls { return &t.Controls }),
	optional("tool", toolTaskFields, func(t *ompd.Task) **ompd.ToolTask { return &t.Tool }),
}

var toolTaskFields = record[ompd.ToolTask]{
	number("scheduling_parent", func(t *ompd.ToolTask) *ompd.TaskID { return &t.SchedulingParent }),
	address("exit_frame", func(t *ompd.ToolTask) *target.Address { return &t.ExitFrame }),
	address("enter_frame", func(t *ompd.ToolTask) *target.Address { return &t.EnterFrame }),
	number("data", func(t *ompd.ToolTask) *uint64 { return &t.Data }),
}

var controlsFields = record[ompd.Controls]{
	number("threads", func(c *ompd.Controls) *int { return &c.Threads }),
	flag("dynamic", func(c *ompd.Controls) *bool { return &c.Dynamic }),
	nested("schedule", scheduleFields, func(c *ompd.Controls) *ompd.Schedule { return &c.Schedule }),
	number("max_active_levels", func(c *ompd.Controls) *int { return &c.MaxActiveLevels }),
	number("thread_limit", func(c *ompd.Controls) *int { return &c.ThreadLimit }),
	text("bind", func(c *ompd.Controls) *string { return &c.Bind }),
	number("default_device", func(c *ompd.Controls) *int { return &c.DefaultDevice }),
}

var scheduleFields = record[ompd.Schedule]{
	text("kind", func(s *ompd.Schedule) *string { return &s.Kind }),
	flag("monotonic", func(s *ompd.Schedule) *bool { return &s.Monotonic }),
	number("chunk", func(s *ompd.Schedule) *int { return &s.Chunk }),
}

var lockFields = record[ompd.Lock]{
	address("address", func(l *ompd.Lock) *target.Address { return &l.Address }),
	text("kind", func(l *ompd.Lock) *ompd.LockKind { return &l.Kind }),
	text("name", func(l *ompd.Lock) *string { return &l.Name }),
	numbers("waiters", func(l *ompd.Lock) *[]int { return &l.Waiters }),
	number("owner", func(l *ompd.Lock) *int { return &l.Owner }),
	flag("owner_inferred", func(l *ompd.Lock) *bool { return &l.OwnerInferred }),
	essential(flag("owner_unproven", func(l *ompd.Lock) *bool { return &l.OwnerUnproven })),
	numbers("holders", func(l *ompd.Lock) *[]int { return &l.Holders }),
}

var settingFields = record[ompd.Setting]{
	text("name", func(s *ompd.Setting) *string { return &s.Name }),
	text("value", func(s *ompd.Setting) *string { return &s.Value }),
	flag("inferred", func(s *ompd.Setting) *bool { return &s.Inferred }),
}
