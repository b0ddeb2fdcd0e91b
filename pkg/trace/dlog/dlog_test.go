package dlog

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/paje"
)

// sample is made from the format's declarations, with a rank's records together.
func sample(order binary.AppendByteOrder, padded bool) (file []byte) {
	ints := func(numbers ...int32) (body []byte) {
		for _, n := range numbers {
			body = order.AppendUint32(body, uint32(n))
		}
		return body
	}
	float := func(x float64) []byte {
		data, _ := binary.Append(nil, order.(binary.ByteOrder), x)
		return data
	}
	add := func(kind int32, time float64, rank int32, body ...[]byte) {
		data := slices.Concat(body...)
		file = slices.Concat(file, ints(kind, int32(24+len(data))), float(time), ints(rank, 0), data)
	}
	text := func(s string, size int) []byte { return append([]byte(s), make([]byte, size-len(s))...) }
	interval := func(state int32, start, end float64) {
		add(2, end, 0, ints(state, 0)[:map[bool]int{false: 4, true: 8}[padded]], float(start), float(end))
	}
	add(7, 0, 0, ints(0, 1))
	interval(9, 1, 2)
	interval(9, 2, 2)
	interval(8, 1, 4)
	add(4, 3, 0, ints(-101, 1, 7, 100))
	add(4, 5, 0, ints(-101, 1, 7, 200))
	add(4, 5, 0, ints(-101, 1, 8, 1))
	add(4, 5, 0, ints(-101, -1, 8, 1))
	add(1, 6, 0)
	add(3, 0.5, 1, ints(21, 0))
	add(3, 1, 1, ints(20, 0))
	add(3, 2, 1, ints(20, 0))
	add(4, 2.5, 1, ints(-102, 0, 7, 100))
	add(3, 3, 1, ints(21, 0))
	add(4, 6, 1, ints(-102, 0, 7, 200))
	add(5, 0, 1, ints(9, 0), text("steel blue", 24), text("inner", 32))
	add(6, 0, 1, ints(1, 20, 21, 0), text("red:gray3", 24), text("MPI_RECV", 32))
	return file
}

func TestBothByteOrdersGiveTheSameIntervalsAndArrows(t *testing.T) {
	want := []string{
		"inner is &{0.27450980392156865 0.5098039215686274 0.7058823529411765}", "MPI_RECV is &{1 0 0}",
		"record 10, at 0.5 on rank 1: MPI_RECV ends, and has no start",
		"inner in rank-0 from 1 to 2, 1 deep", "inner in rank-0 from 2 to 2, 1 deep",
		"message in 0 from 3 to 2.5, 0 deep", "MPI_RECV in rank-1 from 2 to 3, 1 deep", "state 8 in rank-0 from 1 to 4, 0 deep", "message in 0 from 5 to 6, 0 deep",
		"message with key 0_1_8 leaves rank-0 at 5, and never arrives", `MPI_RECV starts at 1 in "rank-1", and has no end`,
	}
	for name, file := range map[string][]byte{"little": sample(binary.LittleEndian, true), "big": sample(binary.BigEndian, true), "32-bit": sample(binary.LittleEndian, false)} {
		var got []string
		report := func(p trace.Problem) { got = append(got, p.String()) }
		pairer := trace.NewPairer(func(s *trace.Span) {
			if s.Type.Kind != trace.DefineContainerType && !s.Unpaired {
				got = append(got, fmt.Sprintf("%v, %d deep", s, s.Depth))
			}
		}, report)
		reader, err := NewReader(bytes.NewReader(file), report)
		if err != nil {
			t.Fatal(err)
		}
		for event := (trace.Event{}); reader.Read(&event) == nil; pairer.Add(&event) {
			if event.Kind == trace.DefineValue {
				got = append(got, fmt.Sprint(event.Value, " is ", event.Color))
			}
		}
		if err := pairer.Close(); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%s: %s", name, cmp.Diff(want, got))
		}
	}
}

// FuzzReader also holds that whatever is read makes a Paje file without faults.
func FuzzReader(f *testing.F) {
	f.Add(sample(binary.LittleEndian, true))
	f.Add(sample(binary.BigEndian, false)[:333])
	f.Fuzz(func(t *testing.T, data []byte) {
		var file bytes.Buffer
		ignore := func(trace.Problem) {}
		reader, err := NewReader(bytes.NewReader(data), ignore)
		if err != nil {
			return
		}
		strict := func(p trace.Problem) {
			if p.Severity == trace.Invalid {
				t.Error(p)
			}
		}
		if err = trace.Copy(t.Context(), paje.NewWriter(&file, strict), reader); err == nil {
			err = trace.Copy(t.Context(), trace.NewPairer(func(*trace.Span) {}, strict), paje.NewReader(&file, strict))
		}
		if err != nil {
			t.Error(err)
		}
	})
}
