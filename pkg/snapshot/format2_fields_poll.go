package snapshot

import "github.com/rankscope/rankscope/pkg/mpi"

var pollFields = record[mpi.Poll]{
	list("tests", testFields, func(p *mpi.Poll) *[]mpi.Test { return &p.Tests }),
	text("work", func(p *mpi.Poll) *mpi.LoopWork { return &p.Work }),
	flag("sleeps", func(p *mpi.Poll) *bool { return &p.Sleeps }),
}

var testFields = record[mpi.Test]{
	text("call", func(t *mpi.Test) *string { return &t.Call }),
	optional("awaits", awaitedFields, func(t *mpi.Test) **mpi.Awaited { return &t.Awaits }),
	text("communicator", func(t *mpi.Test) *string { return &t.Communicator }),
	number("source", func(t *mpi.Test) *mpi.Value { return &t.Source }),
	number("tag", func(t *mpi.Test) *mpi.Value { return &t.Tag }),
}
