package dlog

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/rankscope/rankscope/pkg/trace"
)

// The types of record.
const (
	endOfLog = iota + 1
	wholeInterval
	intervalEdge
	messageEnd
	namesInterval
	namesEdges
	communicator
)

const (
	headerSize    = 24
	largestRecord = 1024
	sendEvent     = -101
	receiveEvent  = -102
)

// record is a header and its body.
type record struct {
	order binary.ByteOrder
	data  []byte
	// number counts from 1, and stands in for a line.
	number int
}

func (r record) int(offset int) int { return int(int32(r.order.Uint32(r.data[offset:]))) }

func (r record) float(offset int) float64 {
	return math.Float64frombits(r.order.Uint64(r.data[offset:]))
}

func (r record) text(offset, size int) string {
	text, _, _ := bytes.Cut(r.data[offset:offset+size], []byte{0})
	return string(bytes.TrimSpace(text))
}

func (r record) kind() int     { return r.int(0) }
func (r record) length() int   { return r.int(4) }
func (r record) time() float64 { return r.float(8) }
func (r record) rank() int     { return r.int(16) }

// field is the n-th number of the body.
func (r record) field(n int) int { return r.int(headerSize + 4*n) }

// interval takes its times from the end, since 32-bit machines leave out the padding before them.
func (r record) interval() (start, end float64) {
	last := min(len(r.data), headerSize+24)
	return r.float(last - 16), r.float(last - 8)
}

func (r record) plausible() bool {
	bodies := [...]int{endOfLog: 0, wholeInterval: 20, intervalEdge: 8, messageEnd: 16, namesInterval: 64, namesEdges: 72, communicator: 8}
	return len(r.data) >= 8 && r.kind() >= endOfLog && r.kind() <= communicator && r.length() >= headerSize+bodies[r.kind()] && r.length() <= largestRecord
}

func (r record) timesHold() bool {
	holds := func(time float64) bool { return math.Abs(time) < 1e30 }
	if r.kind() == wholeInterval {
		start, end := r.interval()
		return holds(start) && holds(end) && start <= end
	}
	return r.kind() != intervalEdge && r.kind() != messageEnd || holds(r.time())
}

// byteOrder gives nil unless data starts with a record.
func byteOrder(data []byte) binary.ByteOrder {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if (record{order: order, data: data}).plausible() {
			return order
		}
	}
	return nil
}

// split goes on past the end of a log, because the ranks' logs may have been joined.
func split(data []byte, report trace.Report) (records []record) {
	order, size := byteOrder(data), len(data)
	for number := 1; len(bytes.TrimLeft(data, "\x00")) > 0; number++ {
		r := record{order, data, number}
		if len(data) < headerSize || r.plausible() && r.length() > len(data) {
			report(trace.Problem{Severity: trace.Notice, Text: fmt.Sprintf("record %d, the last, is cut off and is left out", number)})
			break
		}
		if !r.plausible() {
			report(trace.Problem{Severity: trace.Invalid, Text: fmt.Sprintf("record %d, at byte %d, has type %d and length %d. It and the rest are left out", number, size-len(data), r.kind(), r.length())})
			break
		}
		if r.data, data = data[:r.length()], data[r.length():]; r.timesHold() && r.rank() >= 0 {
			records = append(records, r)
		} else {
			report(trace.Problem{Severity: trace.Invalid, Text: fmt.Sprintf("record %d has an impossible time or rank", number)})
		}
	}
	return records
}
