package mpich

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Prove reads another job of the probe as any job is read, and compares all with what its ranks have said.
func (l *Learner) Prove(ranks []Rank) error {
	if err := l.enrol(ranks); err != nil {
		return err
	}
	l.learnThreadLevel()
	for number, p := range l.ranks {
		p.Process.Layouts = &resolve.Sources{Given: []layout.Table{l.Table()}, NoBuiltIn: true}
		p.search()
		if err := errors.Join(append(p.resolved.Refused, p.layoutErr)...); err != nil {
			return err
		}
		if err := p.compare(); err != nil {
			return fmt.Errorf("on rank %d, %w", number, err)
		}
	}
	return nil
}

func (p *pupil) compare() error {
	table, set := p.communicators(), p.readRequests()
	if err := errors.Join(table.err, set.err); err != nil {
		return err
	}
	for _, told := range p.comms {
		comm := table.byHandle[told.handle]
		if comm == nil || comm.Name != told.name || int64(comm.Rank) != told.rank || !reflect.DeepEqual([]*mpi.Group{comm.Local, comm.Remote}, []*mpi.Group{told.local, told.remote}) {
			return fmt.Errorf("communicator %s is read as %+v", told.name, comm)
		}
	}
	unexplained := map[*operation]bool{}
	for _, op := range set.operations {
		unexplained[op] = !op.Internal
	}
	for _, told := range p.ops {
		i := slices.IndexFunc(set.operations, func(op *operation) bool { return unexplained[op] && told.describes(op) })
		if i >= 0 {
			unexplained[set.operations[i]] = false
		} else if told.kind != "done" && p.networkLimit() == nil {
			if i = slices.IndexFunc(set.operations, func(op *operation) bool { return op.Tag == mpi.Value(told.tag) }); i >= 0 {
				return fmt.Errorf("%+v is read as %+v", told, set.operations[i].Operation)
			}
			return fmt.Errorf("%+v is not found", told)
		}
	}
	for op := range maps.Keys(unexplained) {
		// Some devices hold a message to oneself as an unexpected one too.
		if unexplained[op] && (op.Kind != mpi.Message || op.comm.Local.Size() > 1) {
			return fmt.Errorf("there is a %s with tag %v that the probe did not make", op.Kind, op.Tag)
		}
	}
	return nil
}

// describes allows only a send, or traffic through OFI, to lack what its sender does not keep.
func (told toldOperation) describes(op *operation) bool {
	kind := mpi.Receive
	if strings.HasSuffix(told.kind, "send") {
		kind = mpi.Send
	} else if strings.HasSuffix(told.kind, "message") {
		kind = mpi.Message
	}
	lenient := kind == mpi.Send || op.Peer == mpi.Unknown
	is := func(got, want mpi.Value) bool { return got == want || got == mpi.Unknown && lenient }
	return op.Kind == kind && op.comm.handle == told.comm && is(op.Peer, wildcardOr(int32(told.peer), anySource)) && is(op.Tag, wildcardOr(int32(told.tag), anyTag)) &&
		is(op.Bytes, mpi.Value(told.bytes)) && (op.Count == mpi.Unknown || op.Count == mpi.Value(told.count)) && (op.Buffer == 0 || op.Buffer == told.buffer)
}
