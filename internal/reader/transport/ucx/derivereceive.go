package ucx

import "github.com/rankscope/rankscope/internal/layouts/resolve"

// receiveShape is what differs between the receives of two builds.
type receiveShape struct {
	// iteratorSize is that of recv.dt_iter. It is 0 until 1.16, which replaced the buffer and the length by it.
	iteratorSize int64
	// debugWords counts the pointers that --enable-debug-data puts before the tag: one, and two since 1.17.
	debugWords int64
}

func (s receiveShape) hasDebugData() bool { return s.debugWords > 0 }

func receiveShapes() []receiveShape {
	return []receiveShape{
		{iteratorSize: 0, debugWords: 0},
		{iteratorSize: 0, debugWords: 1},
		{iteratorSize: 7 * word, debugWords: 0},
		{iteratorSize: 7 * word, debugWords: 1},
		{iteratorSize: 7 * word, debugWords: 2},
		{iteratorSize: 8 * word, debugWords: 0},
		{iteratorSize: 8 * word, debugWords: 1},
		{iteratorSize: 8 * word, debugWords: 2},
	}
}

// receive lays a receive out if exactly one shape agrees with the library's code. Otherwise it gives the zero shape.
func (d deriver) receive() receiveShape {
	if !d.measureReceiveInfo() {
		return receiveShape{}
	}
	info := d.names.Receive.Info.Name
	var fitting []receiveShape
	for _, shape := range receiveShapes() {
		trial := newDeriver(d.seen)
		trial.Entries[info] = d.Entries[info]
		if trial.layOutReceive(shape).Anchor(info) == nil && trial.isWrittenAs(shape) {
			fitting = append(fitting, shape)
		}
	}
	if len(fitting) != 1 {
		return receiveShape{}
	}
	d.layOutReceive(fitting[0])
	return fitting[0]
}

// measureReceiveInfo takes the lowest offset that the test of a receive uses behind the common members.
func (d deriver) measureReceiveInfo() bool {
	size := d.Entries[d.names.Request.Whole.Name].Size
	lowest := size
	for _, fromEnd := range d.seen.receiveTestOffsets {
		if offset := size + fromEnd; offset >= commonSize {
			lowest = min(lowest, offset)
		}
	}
	if lowest == size {
		return false
	}
	d.MeasuredSpan(d.names.Receive.Info.Name, lowest, 2*word)
	return true
}

// layOutReceive follows ucp/core/ucp_request.h, up to recv.tag.info.
func (d deriver) layOutReceive(shape receiveShape) *resolve.Struct {
	f := &d.names.Receive
	s := d.Assumed("ucp_request_t").At(commonSize)
	if shape.iteratorSize == 0 {
		s.Embedded(f.Link.Name, word)
		s.Member(f.Buffer.Name)
		s.Skip("recv.datatype", word)
		s.Member(f.Bytes.Name)
		s.Skip("recv.mem_type", intSize)
		s.Skip("recv.state", 6*word)
		s.Member(f.Worker.Name)
		s.Skip("recv.uct_ctx", 7*word)
		s.Skip("recv.remaining", word)
	} else {
		s.Skip("recv.op_attr", intSize)
		s.AlignTo(word)
		afterIterator := s.Offset() + shape.iteratorSize
		iterator(s, "recv.dt_iter", f.IteratorClass.Name, f.IteratorBytes.Name, f.IteratorBuffer.Name)
		s.At(afterIterator)
		s.Member(f.Worker.Name)
		s.Skip("recv.uct_ctx", 7*word)
		s.Embedded(f.Link.Name, word)
	}
	s.Skip("recv.remote_req_id", word)
	if shape.debugWords >= 1 {
		s.Skip("recv.proto_rndv_config", word)
	}
	if shape.debugWords >= 2 {
		s.Skip("recv.proto_rndv_request", word)
	}
	s.Member(f.Tag.Name)
	s.Member(f.Mask.Name)
	s.Member(f.Sequence.Name)
	s.Skip("recv.tag.cb", word)
	return s
}

// isWrittenAs reports whether the function that posts a receive writes where it must: to the worker, the debug
// data, the tag, the mask and the number.
func (d deriver) isWrittenAs(shape receiveShape) bool {
	f := &d.names.Receive
	first := d.Entries[f.Tag.Name].Offset - shape.debugWords*word
	last := d.Entries[f.Sequence.Name].Offset
	for offset := first; offset <= last; offset += word {
		if !d.seen.receiveStores[offset] {
			return false
		}
	}
	return d.seen.receiveStores[d.Entries[f.Worker.Name].Offset]
}
