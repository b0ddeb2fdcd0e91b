package generic

import (
	"errors"
	"testing"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
)

func TestQueuesAreUnsupportedAndNeverEmpty(t *testing.T) {
	r := library{implementation: "libother.so"}
	var comm mpi.Communicator
	errs := map[string]error{}
	_, errs["communicators"] = reader.Collect(r.Communicators())
	_, errs["sends"] = reader.Collect(r.Sends(comm))
	_, errs["receives"] = reader.Collect(r.Receives(comm))
	_, errs["unexpected"] = reader.Collect(r.Unexpected(comm))
	_, errs["channels"] = reader.Collect(r.Channels(comm))
	_, errs["collectives"] = reader.Collect(r.Collectives(comm))
	for list, err := range errs {
		if !errors.Is(err, mpi.ErrUnsupported) {
			t.Errorf("%s gave %v", list, err)
		}
	}
}
