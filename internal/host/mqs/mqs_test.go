package mqs

import (
	"errors"
	"iter"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/mpi"
)

var errDamaged = errors.New("the list is damaged")

// fakeLibrary gives each communicator the same queues.
type fakeLibrary struct {
	mpi.Library
	info            mpi.Info
	communicators   []mpi.Communicator
	communicatorErr error
	sends           []mpi.Operation
	receives        []mpi.Operation
	receiveErr      error
}

func listThen[T any](items []T, err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
		if err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

func (f fakeLibrary) withLibrary(use func(mpi.Library) error) error { return use(f) }

func (f fakeLibrary) Info() mpi.Info { return f.info }

func (f fakeLibrary) Communicators() iter.Seq2[mpi.Communicator, error] {
	return listThen(f.communicators, f.communicatorErr)
}

func (f fakeLibrary) Sends(mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return listThen(f.sends, nil)
}

func (f fakeLibrary) Receives(mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return listThen(f.receives, f.receiveErr)
}

func (f fakeLibrary) Unexpected(mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return listThen[mpi.Operation](nil, nil)
}

// atWorld gives a process whose current communicator is its only one.
func atWorld(t *testing.T, library fakeLibrary) *Process {
	t.Helper()
	library.communicators = []mpi.Communicator{{ID: "0"}}
	process := newProcess(library)
	if err := process.StartCommunicators(); err != nil {
		t.Fatal(err)
	}
	return process
}

// drain gives the tags of a queue, and the error that ends it.
func drain(process *Process, class Class) ([]int64, error) {
	if err := process.StartOperations(class); err != nil {
		return nil, err
	}
	var tags []int64
	for {
		op, err := process.NextOperation()
		if err != nil {
			return tags, err
		}
		tags = append(tags, op.Desired.Tag)
	}
}

func tagged(kind mpi.Kind, status mpi.Status, tag mpi.Value) mpi.Operation {
	return mpi.Operation{Kind: kind, Status: status, Envelope: mpi.Envelope{Tag: tag}}
}

func TestCommunicatorsEndWithTheErrorThatCutThemShort(t *testing.T) {
	for readErr, wantEnd := range map[error]error{nil: ErrEndOfList, errDamaged: errDamaged} {
		process := newProcess(fakeLibrary{
			communicators:   []mpi.Communicator{{ID: "0"}, {ID: "7"}},
			communicatorErr: readErr,
		})
		var ids []uint64
		end := process.StartCommunicators()
		for end == nil {
			comm, err := process.Communicator()
			if err != nil {
				t.Fatal(err)
			}
			ids = append(ids, comm.UniqueID)
			end = process.NextCommunicator()
		}
		if !cmp.Equal(ids, []uint64{0, 7}) || !errors.Is(end, wantEnd) {
			t.Errorf("got %v and then %q, want [0 7] and then %q", ids, end, wantEnd)
		}
	}
}

func TestAnIDThatIsNoNumberIsHashed(t *testing.T) {
	const fnv1aOfA = 0xaf63dc4c8601ec8c
	if got := uniqueID("a"); got != fnv1aOfA>>1 {
		t.Errorf("the id is %#x", got)
	}
}

func TestOnlyAWholeQueueEndsWithEndOfList(t *testing.T) {
	pending := tagged(mpi.Receive, mpi.Pending, 1)
	tests := []struct {
		name     string
		receives []mpi.Operation
		err      error
		wantTags []int64
		whole    bool
	}{
		{name: "empty", whole: true},
		{name: "unreadable", err: errDamaged},
		{name: "cut short", receives: []mpi.Operation{pending}, err: errDamaged, wantTags: []int64{1}},
		{
			name:     "an inactive request is no entry",
			receives: []mpi.Operation{tagged(mpi.Receive, mpi.Inactive, 2), pending},
			wantTags: []int64{1},
			whole:    true,
		},
		{
			name:     "an unknown tag is no wildcard",
			receives: []mpi.Operation{tagged(mpi.Receive, mpi.Pending, mpi.Unknown), pending},
			wantTags: []int64{1},
		},
	}
	for _, test := range tests {
		tags, end := drain(atWorld(t, fakeLibrary{receives: test.receives, receiveErr: test.err}), Receives)
		if !cmp.Equal(tags, test.wantTags) || errors.Is(end, ErrEndOfList) != test.whole {
			t.Errorf("%s: got the tags %v and then %q", test.name, tags, end)
		}
	}
}

func TestAClassThatDoesNotExistLeavesNoQueueChosen(t *testing.T) {
	process := atWorld(t, fakeLibrary{sends: []mpi.Operation{tagged(mpi.Send, mpi.Pending, 1)}})
	for _, class := range []Class{-1, 3} {
		if err := process.StartOperations(Sends); err != nil {
			t.Fatal(err)
		}
		refusal := process.StartOperations(class)
		_, err := process.NextOperation()
		if refusal == nil || !errors.Is(err, refusal) {
			t.Errorf("class %d gives %v, and then %v", class, refusal, err)
		}
	}
}

func TestUnreadableCommunicatorsAreAnErrorOnlyWhileMPIMayRun(t *testing.T) {
	wantByPhase := map[mpi.Phase]error{
		"":                 errDamaged,
		mpi.Running:        errDamaged,
		mpi.NotInitialized: nil,
		mpi.Finalized:      nil,
	}
	for phase, want := range wantByPhase {
		process := newProcess(fakeLibrary{info: mpi.Info{Phase: phase}, communicatorErr: errDamaged})
		if got := process.Check(); !errors.Is(got, want) {
			t.Errorf("in phase %q, got %v, want %v", phase, got, want)
		}
	}
}

func TestAnUnknownRankIsMinusOne(t *testing.T) {
	for rank, want := range map[mpi.Value]int{5: 5, mpi.Unknown: -1} {
		if got := newProcess(fakeLibrary{info: mpi.Info{Rank: rank}}).Rank(); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestOperationsTakeTheInterfacesNumbers(t *testing.T) {
	message := mpi.Envelope{Peer: 1, PeerWorld: 3, Tag: 7, Bytes: 16}
	converted := Envelope{LocalRank: 1, GlobalRank: 3, Tag: 7, Length: 16}
	unknown := mpi.Envelope{Peer: mpi.Unknown, PeerWorld: mpi.Unknown, Tag: mpi.Unknown, Bytes: mpi.Unknown}
	allNone := Envelope{LocalRank: -1, GlobalRank: -1, Tag: -1, Length: -1}
	tests := map[string]struct {
		op   mpi.Operation
		want Operation
	}{
		"a wildcard receive that has matched": {
			op: mpi.Operation{
				Kind:     mpi.Receive,
				Status:   mpi.Matched,
				Envelope: mpi.Envelope{Peer: mpi.Any, PeerWorld: mpi.Any, Tag: mpi.Any, Bytes: 32},
				Actual:   &message,
				Count:    4,
				Datatype: "MPI_DOUBLE",
				Buffer:   0x1000,
				Awaited:  mpi.Yes,
			},
			want: Operation{
				Status:  1,
				Desired: Envelope{LocalRank: -1, GlobalRank: -1, Tag: -1, Length: 32},
				Actual:  converted,
				TagWild: true,
				Buffer:  0x1000,
				Notes:   []string{"matched receive", "4 x MPI_DOUBLE", "awaited"},
			},
		},
		"a cancelled receive": {
			op:   mpi.Operation{Kind: mpi.Receive, Status: mpi.Cancelled, Envelope: message, Count: mpi.Unknown},
			want: Operation{Status: 2, Desired: converted, Actual: allNone, Notes: []string{"cancelled receive"}},
		},
		"an unexpected message": {
			op: mpi.Operation{Kind: mpi.Message, Status: mpi.Pending, Envelope: message, Count: mpi.Unknown},
			want: Operation{
				Desired:      converted,
				Actual:       converted,
				SystemBuffer: true,
				Notes:        []string{"pending message"},
			},
		},
		"a send that only its receiver knows": {
			op: mpi.Operation{Kind: mpi.Send, Status: mpi.Pending, Envelope: unknown, Count: mpi.Unknown},
			want: Operation{
				Desired: allNone,
				Actual:  allNone,
				TagWild: true,
				Notes:   []string{"pending send", "not known: peer, tag, length"},
			},
		},
	}
	for name, test := range tests {
		if diff := cmp.Diff(test.want, convertOperation(test.op)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
