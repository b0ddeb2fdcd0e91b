package snapshot

import (
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
)

var distributedFields = record[Distributed]{
	text("backend", func(d *Distributed) *string { return &d.Backend }),
	flag("pending", func(d *Distributed) *bool { return &d.Pending }),
	number("steps", func(d *Distributed) *uint32 { return &d.Steps }),
	number("cpu_time", func(d *Distributed) *time.Duration { return &d.CPUTime }),
}

var distributedCallFields = record[DistributedCall]{
	text("name", func(c *DistributedCall) *string { return &c.Name }),
	flag("all_ranks", func(c *DistributedCall) *bool { return &c.AllRanks }),
	optional("peers", groupFields, func(c *DistributedCall) **mpi.Group { return &c.Peers }),
}
