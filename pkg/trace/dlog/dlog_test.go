package dlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/paje"
)

// logBuilder writes records by the format's declarations. Its numbers are literals, so that they check the reader's.
type logBuilder struct {
	order binary.AppendByteOrder
	// unpadded leaves out the padding before a double, as 32-bit machines do.
	unpadded bool
	rank     int32
	file     []byte
}

func (b *logBuilder) ints(numbers ...int32) []byte {
	var data []byte
	for _, number := range numbers {
		data = b.order.AppendUint32(data, uint32(number))
	}
	return data
}

func (b *logBuilder) double(x float64) []byte { return b.order.AppendUint64(nil, math.Float64bits(x)) }

func chars(text string, size int) []byte {
	data := make([]byte, size)
	copy(data, text)
	return data
}

func (b *logBuilder) record(recordType int32, time float64, parts ...[]byte) {
	body := slices.Concat(parts...)
	header := slices.Concat(b.ints(recordType, int32(24+len(body))), b.double(time), b.ints(b.rank, 0))
	b.file = slices.Concat(b.file, header, body)
}

func (b *logBuilder) interval(state int32, start, end float64) {
	number := b.ints(state, 0)
	if b.unpadded {
		number = b.ints(state)
	}
	b.record(2, end, number, b.double(start), b.double(end))
}

func (b *logBuilder) endOfLog(time float64)          { b.record(1, time) }
func (b *logBuilder) communicator()                  { b.record(7, 0, b.ints(0, 1)) }
func (b *logBuilder) edge(time float64, event int32) { b.record(3, time, b.ints(event, 0)) }

func (b *logBuilder) send(time float64, to, tag, size int32) {
	b.record(4, time, b.ints(-101, to, tag, size))
}

func (b *logBuilder) receive(time float64, from, tag, size int32) {
	b.record(4, time, b.ints(-102, from, tag, size))
}

func (b *logBuilder) nameInterval(state int32, color, name string) {
	b.record(5, 0, b.ints(state, 0), chars(color, 24), chars(name, 32))
}

func (b *logBuilder) nameEdges(start, end int32, color, name string) {
	b.record(6, 0, b.ints(1, start, end, 0), chars(color, 24), chars(name, 32))
}

// sample has each rank's records together, and the names last.
func sample(b logBuilder) []byte {
	const (
		enterRecv = 20
		leaveRecv = 21
		procNull  = -1
	)
	b.communicator()
	b.interval(9, 1, 2)
	b.interval(9, 2, 2)
	b.interval(8, 1, 4)
	b.send(3, 1, 7, 100)
	b.send(5, 1, 7, 200)
	b.send(5, 1, 8, 1)
	b.send(5, procNull, 8, 1)
	b.endOfLog(6)

	b.rank = 1
	b.edge(0.5, leaveRecv)
	b.edge(1, enterRecv)
	b.edge(2, enterRecv)
	b.receive(2.5, 0, 7, 100)
	b.edge(3, leaveRecv)
	b.receive(6, 0, 7, 200)
	b.nameInterval(9, "steel blue", "inner")
	b.nameEdges(enterRecv, leaveRecv, "red:gray3", "MPI_RECV")
	return b.file
}

// describe gives a row for each colour, problem, state and whole message of a file.
func describe(t *testing.T, file []byte) []string {
	t.Helper()
	var rows []string
	report := func(p trace.Problem) { rows = append(rows, p.String()) }
	emit := func(s *trace.Span) {
		if s.Type.Kind != trace.DefineContainerType && !s.Unpaired {
			rows = append(rows, fmt.Sprintf("%v, %d deep", s, s.Depth))
		}
	}
	reader, err := NewReader(bytes.NewReader(file), report)
	if err != nil {
		t.Fatal(err)
	}
	pairer := trace.NewPairer(emit, report)
	for {
		var event trace.Event
		err := reader.Read(&event)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			t.Fatal(err)
		}
		if event.Kind == trace.DefineValue {
			rows = append(rows, fmt.Sprint(event.Value, " is ", event.Color))
		}
		pairer.Add(&event)
	}
	if err := pairer.Close(); err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestBothByteOrdersGiveTheSameIntervalsAndArrows(t *testing.T) {
	want := []string{
		"inner is &{0.27450980392156865 0.5098039215686274 0.7058823529411765}",
		"MPI_RECV is &{1 0 0}",
		"record 10, at 0.5 on rank 1: MPI_RECV ends, and has no start",
		"inner in rank-0 from 1 to 2, 1 deep",
		"inner in rank-0 from 2 to 2, 1 deep",
		"message in 0 from 3 to 2.5, 0 deep",
		"MPI_RECV in rank-1 from 2 to 3, 1 deep",
		"state 8 in rank-0 from 1 to 4, 0 deep",
		"message in 0 from 5 to 6, 0 deep",
		"message with key 0_1_8 leaves rank-0 at 5, and never arrives",
		`MPI_RECV starts at 1 in "rank-1", and has no end`,
	}
	machines := map[string]logBuilder{
		"little-endian": {order: binary.LittleEndian},
		"big-endian":    {order: binary.BigEndian},
		"32-bit":        {order: binary.LittleEndian, unpadded: true},
	}
	for name, builder := range machines {
		if diff := cmp.Diff(want, describe(t, sample(builder))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAnIntervalThatOutlastsItsOuterOneIsSplit(t *testing.T) {
	b := logBuilder{order: binary.LittleEndian}
	b.interval(1, 1, 3)
	b.interval(2, 2, 4)
	want := []string{
		"state 2 in rank-0 from 2 to 3, 1 deep",
		"state 1 in rank-0 from 1 to 3, 0 deep",
		"state 2 in rank-0 from 3 to 4, 0 deep",
	}
	if diff := cmp.Diff(want, describe(t, b.file)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// FuzzReader also holds that whatever is read makes a Paje file without faults.
func FuzzReader(f *testing.F) {
	f.Add(sample(logBuilder{order: binary.LittleEndian}))
	f.Add(sample(logBuilder{order: binary.BigEndian, unpadded: true})[:333])
	f.Fuzz(func(t *testing.T, data []byte) {
		reader, err := NewReader(bytes.NewReader(data), func(trace.Problem) {})
		if err != nil {
			return
		}
		failOnInvalid := func(p trace.Problem) {
			if p.Severity == trace.Invalid {
				t.Error(p)
			}
		}
		var file bytes.Buffer
		if err := trace.Copy(t.Context(), paje.NewWriter(&file, failOnInvalid), reader); err != nil {
			t.Fatal(err)
		}
		pairer := trace.NewPairer(func(*trace.Span) {}, failOnInvalid)
		if err := trace.Copy(t.Context(), pairer, paje.NewReader(&file, failOnInvalid)); err != nil {
			t.Fatal(err)
		}
	})
}
