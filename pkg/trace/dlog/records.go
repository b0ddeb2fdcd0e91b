package dlog

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// recordType says what a record's body holds.
type recordType int

const (
	// endOfLog has no body.
	endOfLog recordType = iota + 1
	// intervalRecord has a state's number, a start and an end.
	intervalRecord
	// edgeRecord has the number of an event, which starts or ends a state.
	edgeRecord
	// messageRecord has sendEvent or receiveEvent, the other rank, the tag and the size.
	messageRecord
	// intervalNameRecord has a state's number, and its colour and name.
	intervalNameRecord
	// edgeNameRecord has the numbers of the events that start and end a state, and its colour and name.
	edgeNameRecord
	// communicatorRecord is not used.
	communicatorRecord
)

// minBodySize is by type.
var minBodySize = [...]int{
	endOfLog:           0,
	intervalRecord:     20,
	edgeRecord:         8,
	messageRecord:      16,
	intervalNameRecord: 64,
	edgeNameRecord:     72,
	communicatorRecord: 8,
}

const maxRecordSize = 1024

// The offsets in a header.
const (
	typeOffset   = 0
	lengthOffset = 4
	timeOffset   = 8
	rankOffset   = 16
	headerSize   = 24
)

// The events of a messageRecord.
const (
	sendEvent    = -101
	receiveEvent = -102
)

// record is a header and its body.
type record struct {
	order binary.ByteOrder
	data  []byte
	// number counts from 1, and stands in for a line.
	number int
}

func (r record) intAt(offset int) int { return int(int32(r.order.Uint32(r.data[offset:]))) }

func (r record) floatAt(offset int) float64 {
	return math.Float64frombits(r.order.Uint64(r.data[offset:]))
}

func (r record) textAt(offset, size int) string {
	text, _, _ := bytes.Cut(r.data[offset:offset+size], []byte{0})
	return string(bytes.TrimSpace(text))
}

func (r record) recordType() recordType { return recordType(r.intAt(typeOffset)) }
func (r record) length() int            { return r.intAt(lengthOffset) }
func (r record) time() float64          { return r.floatAt(timeOffset) }
func (r record) rank() int              { return r.intAt(rankOffset) }

// bodyInt is the number at an index of the body.
func (r record) bodyInt(index int) int { return r.intAt(headerSize + 4*index) }

// stateNumber is that of an intervalRecord or an intervalNameRecord.
func (r record) stateNumber() int { return r.bodyInt(0) }

// event is that of an edgeRecord or a messageRecord.
func (r record) event() int { return r.bodyInt(0) }

// startEvent and endEvent are those of an edgeNameRecord.
func (r record) startEvent() int { return r.bodyInt(1) }
func (r record) endEvent() int   { return r.bodyInt(2) }

// peer, tag and messageSize are those of a messageRecord.
func (r record) peer() int        { return r.bodyInt(1) }
func (r record) tag() int         { return r.bodyInt(2) }
func (r record) messageSize() int { return r.bodyInt(3) }

// interval takes an intervalRecord's times from its end, since 32-bit machines leave out the padding before them.
func (r record) interval() (start, end float64) {
	const paddedBodySize = 24
	bodyEnd := min(len(r.data), headerSize+paddedBodySize)
	return r.floatAt(bodyEnd - 16), r.floatAt(bodyEnd - 8)
}

// colorAndName are those of an intervalNameRecord or an edgeNameRecord.
func (r record) colorAndName() (color, name string) {
	const (
		colorSize = 24
		nameSize  = 32
	)
	// Both are at the end of the body.
	colorOffset := headerSize + minBodySize[r.recordType()] - colorSize - nameSize
	return r.textAt(colorOffset, colorSize), r.textAt(colorOffset+colorSize, nameSize)
}

// plausible reports whether the data starts with a known type, and a length that suits it.
func (r record) plausible() bool {
	if len(r.data) < timeOffset {
		return false
	}
	if r.recordType() < endOfLog || r.recordType() > communicatorRecord {
		return false
	}
	return r.length() >= headerSize+minBodySize[r.recordType()] && r.length() <= maxRecordSize
}

func (r record) timesArePossible() bool {
	possible := func(time float64) bool { return math.Abs(time) < traceio.MaxTime }
	switch r.recordType() {
	case intervalRecord:
		start, end := r.interval()
		return possible(start) && possible(end) && start <= end
	case edgeRecord, messageRecord:
		return possible(r.time())
	default:
		return true
	}
}

// byteOrder gives nil unless data starts with a record.
func byteOrder(data []byte) binary.ByteOrder {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		first := record{order: order, data: data}
		if first.plausible() {
			return order
		}
	}
	return nil
}

// splitRecords goes on past an endOfLog, because the ranks' logs may have been joined.
func splitRecords(file []byte, report trace.Report) []record {
	var records []record
	order := byteOrder(file)
	rest := file
	for number := 1; !isPadding(rest); number++ {
		r := record{order: order, data: rest, number: number}
		cutOff := len(rest) < headerSize || r.plausible() && r.length() > len(rest)
		if cutOff {
			text := fmt.Sprintf("record %d, the last, is cut off and is left out", number)
			report(trace.Problem{Severity: trace.Notice, Text: text})
			break
		}
		if !r.plausible() {
			text := fmt.Sprintf("record %d, at byte %d, has type %d and length %d. It and the rest are left out",
				number, len(file)-len(rest), r.recordType(), r.length())
			report(trace.Problem{Severity: trace.Invalid, Text: text})
			break
		}
		r.data = rest[:r.length()]
		rest = rest[r.length():]
		if !r.timesArePossible() || r.rank() < 0 {
			text := fmt.Sprintf("record %d has an impossible time or rank", number)
			report(trace.Problem{Severity: trace.Invalid, Text: text})
			continue
		}
		records = append(records, r)
	}
	return records
}

// isPadding reports whether data is empty or all zeros.
func isPadding(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }
