package snapshot

import (
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
)

var watchFields = record[Watch]{
	number("duration", func(w *Watch) *time.Duration { return &w.Duration }),
	number("period", func(w *Watch) *time.Duration { return &w.Period }),
	number("looks", func(w *Watch) *int { return &w.Looks }),
	text("end", func(w *Watch) *WatchEnd { return &w.End }),
	nested("progress", pausesFields, func(w *Watch) *Pauses { return &w.Progress }),
	nested("work", pausesFields, func(w *Watch) *Pauses { return &w.Work }),
	list("processes", watchedFields, func(w *Watch) *[]Watched { return &w.Processes }),
}

var pausesFields = record[Pauses]{
	number("changes", func(p *Pauses) *int { return &p.Changes }),
	number("first", func(p *Pauses) *time.Duration { return &p.First }),
	number("longest", func(p *Pauses) *time.Duration { return &p.Longest }),
	number("current", func(p *Pauses) *time.Duration { return &p.Current }),
}

var watchedFields = record[Watched]{
	number("rank", func(w *Watched) *mpi.Value { return &w.Rank }),
	text("host", func(w *Watched) *string { return &w.Host }),
	number("pid", func(w *Watched) *int { return &w.PID }),
	text("conduct", func(w *Watched) *Conduct { return &w.Conduct }),
	number("still", func(w *Watched) *time.Duration { return &w.Still }),
	number("quiet", func(w *Watched) *time.Duration { return &w.Quiet }),
	number("looks", func(w *Watched) *int { return &w.Looks }),
	number("computing", func(w *Watched) *int { return &w.Computing }),
	number("waiting", func(w *Watched) *int { return &w.Waiting }),
}

var usageFields = record[Usage]{
	list("threads", threadUsageFields, func(u *Usage) *[]ThreadUsage { return &u.Threads }),
	number("offspring_time", func(u *Usage) *time.Duration { return &u.OffspringTime }),
	number("offspring_traces", func(u *Usage) *uint64 { return &u.OffspringTraces }),
}

var threadUsageFields = record[ThreadUsage]{
	number("id", func(u *ThreadUsage) *int { return &u.ID }),
	number("sleeps", func(u *ThreadUsage) *uint64 { return &u.Sleeps }),
	number("bytes", func(u *ThreadUsage) *uint64 { return &u.Bytes }),
	number("fingerprint", func(u *ThreadUsage) *uint64 { return &u.Fingerprint }),
}
