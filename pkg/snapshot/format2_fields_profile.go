package snapshot

import (
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
)

var profileFields = record[Profile]{
	number("duration", func(p *Profile) *time.Duration { return &p.Duration }),
	number("looks", func(p *Profile) *int { return &p.Looks }),
	text("end", func(p *Profile) *WatchEnd { return &p.End }),
	list("stacks", stackFields, func(p *Profile) *[]Stack { return &p.Stacks }),
	list("processes", profiledFields, func(p *Profile) *[]Profiled { return &p.Processes }),
}

var profiledFields = record[Profiled]{
	text("host", func(p *Profiled) *string { return &p.Host }),
	number("pid", func(p *Profiled) *int { return &p.PID }),
	number("looks", func(p *Profiled) *int { return &p.Looks }),
	number("waiting", func(p *Profiled) *int { return &p.Waiting }),
	number("stopped", func(p *Profiled) *int { return &p.Stopped }),
	list("samples", stackCountFields, func(p *Profiled) *[]StackCount { return &p.Samples }),
	list("awaited", awaitedCountFields, func(p *Profiled) *[]AwaitedCount { return &p.Awaited }),
	number("awaiting_looks", func(p *Profiled) *int { return &p.AwaitingLooks }),
	number("span", func(p *Profiled) *time.Duration { return &p.Span }),
	list("cores", coreUseFields, func(p *Profiled) *[]CoreUse { return &p.Cores }),
	number("major_faults", func(p *Profiled) *uint64 { return &p.MajorFaults }),
	number("swapped_bytes", func(p *Profiled) *uint64 { return &p.SwappedBytes }),
}

var stackCountFields = record[StackCount]{
	number("stack", func(c *StackCount) *int { return &c.Stack }),
	number("logical", func(c *StackCount) *int { return &c.Logical }),
	text("call", func(c *StackCount) *string { return &c.Call }),
	number("count", func(c *StackCount) *int { return &c.Count }),
}

var awaitedCountFields = record[AwaitedCount]{
	nested("ranks", groupFields, func(c *AwaitedCount) *mpi.Group { return &c.Ranks }),
	number("count", func(c *AwaitedCount) *int { return &c.Count }),
}

var coreUseFields = record[CoreUse]{
	text("cores", func(u *CoreUse) *string { return &u.Cores }),
	number("ran", func(u *CoreUse) *time.Duration { return &u.Ran }),
	number("queued", func(u *CoreUse) *time.Duration { return &u.Queued }),
}

var loadFields = record[ProcessLoad]{
	timestamp("time", func(l *ProcessLoad) *time.Time { return &l.Time }),
	list("threads", threadLoadFields, func(l *ProcessLoad) *[]ThreadLoad { return &l.Threads }),
	number("major_faults", func(l *ProcessLoad) *uint64 { return &l.MajorFaults }),
	number("swapped_bytes", func(l *ProcessLoad) *uint64 { return &l.SwappedBytes }),
}

var threadLoadFields = record[ThreadLoad]{
	number("id", func(t *ThreadLoad) *int { return &t.ID }),
	nested("use", coreUseFields, func(t *ThreadLoad) *CoreUse { return &t.CoreUse }),
}
