package learn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// prove reads the last stage of another job as any job is read, and compares all with what its ranks have printed.
// If the device's members fail, the others get a second trial without them.
func (l *learner) prove(stage string, ranks []*probeRank) error {
	if stage != lastStage {
		return nil
	}
	if err := openRanks(ranks); err != nil {
		return err
	}
	l.learnThreadLevel(ranks[0])
	err := l.readAndCompare(ranks)
	if err != nil && !l.known().DeviceIsUnknown.Present {
		l.giveUpDeviceQueues(err)
		err = l.readAndCompare(ranks)
	}
	if err != nil {
		return errNoLayout(err)
	}
	return nil
}

// proveOverUCX also learns the tag word of a build whose default is another network module.
func (l *learner) proveOverUCX(stage string, ranks []*probeRank) error {
	if stage != lastStage {
		return nil
	}
	if err := openRanks(ranks); err != nil {
		return err
	}
	l.learnThreadLevel(ranks[0])
	l.learnTagWord(ranks[0])
	if !l.known().UCXTagBits.Present {
		return errors.New("the probe's receives are not found in its workers")
	}
	return l.readAndCompare(ranks)
}

func (l *learner) readAndCompare(ranks []*probeRank) error {
	for number, rank := range ranks {
		expected := l.allowForGaps(rank.expected)
		reading, err := rank.library.Read(l.table())
		if err == nil {
			err = cmp.Or(compareCommunicators(expected, reading), compareOperations(expected, reading))
		}
		if err != nil {
			return fmt.Errorf("what was learned fails on another job: on rank %d, %w", number, err)
		}
	}
	return nil
}

// allowForGaps expects nothing that the table is known not to give.
func (l *learner) allowForGaps(expected transcript) transcript {
	f := l.names
	expected.communicators = slices.Clone(expected.communicators)
	for i := range expected.communicators {
		if l.lacks(f.Communicator.Name.Name) {
			expected.communicators[i].name = ""
		}
	}
	expected.operations = slices.Clone(expected.operations)
	for i := range expected.operations {
		op := &expected.operations[i]
		op.mayLackSize = l.lacks(f.Datatype.Size.Name, f.CH4.Count.Name, f.CH4.Datatype.Name)
		op.mayBeMissing = (op.role == selfSend || op.role == selfReceive) && l.lacks(f.Self.Tag.Name)
	}
	return expected
}

func compareCommunicators(expected transcript, reading mpich.Reading) error {
	for _, want := range expected.communicators {
		comm := reading.Communicators[want.handle]
		sameMembers := sameGroup(comm.Local, want.local) && sameGroup(comm.Remote, want.remote)
		if comm.Name != want.name || int64(comm.Rank) != want.rank || !sameMembers {
			return fmt.Errorf("communicator %s is read as %+v", want.name, comm)
		}
	}
	return nil
}

func compareOperations(expected transcript, reading mpich.Reading) error {
	unmatched := slices.DeleteFunc(slices.Clone(reading.Operations), func(op mpich.Queued) bool { return op.Internal })
	for _, want := range expected.operations {
		i := slices.IndexFunc(unmatched, want.describes)
		switch {
		case i >= 0:
			unmatched = slices.Delete(unmatched, i, i+1)
		case want.role != completedReceive && !want.mayBeMissing && !reading.NetworkIsHidden:
			return notRead(want, reading)
		}
	}
	for _, op := range unmatched {
		// Some devices hold a message to oneself as an unexpected one too.
		isToSelf := op.Kind == mpi.Message && reading.Communicators[op.Communicator].Local.Size() == 1
		if !isToSelf {
			return fmt.Errorf("there is a %s with tag %v that the probe did not make", op.Kind, op.Tag)
		}
	}
	return nil
}

func notRead(want expectedOperation, reading mpich.Reading) error {
	for _, op := range reading.Operations {
		if op.Tag == mpi.Value(want.tag) {
			return fmt.Errorf("%+v is read as %+v", want, op.Operation)
		}
	}
	return fmt.Errorf("%+v is not found", want)
}

// describes allows only a send, or traffic through OFI, to lack what its process does not keep.
func (want expectedOperation) describes(op mpich.Queued) bool {
	if op.Kind != want.role.kind() || op.Communicator != want.comm {
		return false
	}
	mayLackEnvelope := op.Kind == mpi.Send || op.Peer == mpi.Unknown
	fits := func(read, expected mpi.Value) bool { return read == expected || read == mpi.Unknown && mayLackEnvelope }
	peer, tag := mpi.Value(want.peer), mpi.Value(want.tag)
	if want.isWildcard() {
		peer, tag = mpi.Any, mpi.Any
	}
	envelopeFits := fits(op.Peer, peer) && fits(op.Tag, tag)
	sizeFits := fits(op.Bytes, mpi.Value(want.bytes)) || op.Bytes == mpi.Unknown && want.mayLackSize
	countFits := op.Count == mpi.Unknown || op.Count == mpi.Value(want.count)
	bufferFits := op.Buffer == 0 || op.Buffer == want.buffer
	return envelopeFits && sizeFits && countFits && bufferFits
}
