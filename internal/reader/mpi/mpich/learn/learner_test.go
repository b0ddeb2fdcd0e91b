package learn

import (
	"bufio"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/pkg/mpi"
)

func object(numbers ...int32) []byte {
	var content []byte
	for _, number := range numbers {
		content = binary.LittleEndian.AppendUint32(content, uint32(number))
	}
	return content
}

func TestAMemberIsWhereEveryObjectHasItsValue(t *testing.T) {
	list := samples{
		{object: object(7, 7, 0, 7), value: 7},
		{object: object(0, -2, -2, -2), value: -2},
	}
	places := list.offsets(intSize)
	if !slices.Equal(places, offsets{4, 12}) || !slices.Equal(places.from(5), offsets{12}) {
		t.Errorf("got %v", places)
	}
}

func TestAMemberWithoutSamplesIsNotFound(t *testing.T) {
	l := newLearner()
	l.take("MPIR_Comm.rank", intSize, samples{}.offsets(intSize))
	if _, recorded := l.Entries["MPIR_Comm.rank"]; recorded || len(l.essentials) != 1 {
		t.Errorf("recorded %v, missing %v", recorded, l.essentials)
	}
}

func TestACounterGrowsWithMessagesAndNotWithPolling(t *testing.T) {
	// A constant, a counter of messages, a counter of polls, and part of a clock.
	before := mpich.Segment{Bytes: object(5, 6, 0, 1<<20)}
	after := mpich.Segment{Bytes: object(5, 46, 40, 1<<20+40)}
	polled := mpich.Segment{Bytes: object(5, 46, 340, 1<<20+40)}
	if got := messageCounters(before, after, polled); !slices.Equal(got, []int{4}) {
		t.Errorf("got %v", got)
	}
}

func TestAWildcardsMaskShowsThePartsOfTheTagWord(t *testing.T) {
	// 28 bits for the user, then 1 compared, 2 ignored and 1 reserved, then 16 for the source.
	if rankShift, tagBits := splitWildcardMask(0xffff_0000_9000_0000); rankShift != 32 || tagBits != 31 {
		t.Errorf("got %d and %d", rankShift, tagBits)
	}
}

func TestABrokenLineOfTheProbeIsQuoted(t *testing.T) {
	_, err := parseTranscript([]string{"level 1", "receive 12 oops"})
	if err == nil || !strings.Contains(err.Error(), "receive 12 oops") {
		t.Errorf("got %v", err)
	}
}

func TestAProofAcceptsOnlyWhatTheProbeDid(t *testing.T) {
	expected, err := parseTranscript([]string{"receive 5 1140850688 2 11 3 1275069445 12 4096"})
	if err != nil {
		t.Fatal(err)
	}
	receive := func(tag mpi.Value) mpich.Queued {
		envelope := mpi.Envelope{Peer: 2, Tag: tag, Bytes: 12}
		op := mpi.Operation{Kind: mpi.Receive, Envelope: envelope, Count: 3, Buffer: 4096}
		return mpich.Queued{Operation: op, Communicator: mpich.WorldHandle}
	}
	cases := map[string]struct {
		read   []mpich.Queued
		passes bool
	}{
		"the same":    {read: []mpich.Queued{receive(11)}, passes: true},
		"another tag": {read: []mpich.Queued{receive(12)}},
		"no tag":      {read: []mpich.Queued{receive(mpi.Unknown)}},
		"twice":       {read: []mpich.Queued{receive(11), receive(11)}},
		"nothing":     {},
	}
	for name, test := range cases {
		if err := compareOperations(expected, mpich.Reading{Operations: test.read}); (err == nil) != test.passes {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestALaunchersComplaintIsPassedOn(t *testing.T) {
	running := runningJob{launcher: "mpiexec", processes: make([]*os.Process, 2), lines: make([][]string, 2)}
	_, err := running.awaitStage(bufio.NewScanner(strings.NewReader("0 level 1\nno such host\n")))
	if err == nil || !strings.HasSuffix(err.Error(), "compiler\nno such host") {
		t.Errorf("got %v", err)
	}
}
