package ucx

import (
	"slices"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/pkg/layout"
)

// deriver works a layout out from libucp's code, and leaves out what does not add up. The assumed members are
// written out as the headers of UCX 1.12 to 1.22 have them.
type deriver struct {
	resolve.Builder
	seen evidence
	// names has fields with no values.
	names *fields
}

const (
	// intSize is that of a C int, and of an enum.
	intSize = 4
	// commonSize is that of the members which all requests start with. Sends and receives share the rest.
	commonSize = 3 * word
)

func newDeriver(seen evidence) deriver {
	return deriver{Builder: resolve.NewBuilder(declarations()), seen: seen, names: bindFields(layout.Table{})}
}

func derive(seen evidence) resolve.Builder {
	d := newDeriver(seen)
	d.request()
	d.send()
	shape := d.receive()
	d.matcher()
	d.message(shape.hasDebugData())
	d.wireHeaders()
	d.confirmRendezvousSize()
	d.pool()
	return d.Builder
}

// request follows ucp/core/ucp_request.h.
func (d deriver) request() {
	f := &d.names.Request
	s := d.Assumed("ucp_request_t")
	s.Skip("status", 1)
	s.Member(f.Flags.Name)
	s.Member(f.ID.Name)
	s.Member(f.UserData.Name)
	if d.seen.flagsFromEnd != 0 {
		d.MeasuredSpan(f.Whole.Name, 0, d.Entries[f.Flags.Name].Offset-d.seen.flagsFromEnd)
	}
}

// send follows ucp/core/ucp_request.h.
func (d deriver) send() {
	f := &d.names.Send
	s := d.Assumed("ucp_request").At(commonSize)
	s.Member(f.Endpoint.Name)
	s.Member(f.Buffer.Name)
	s.Skip("send.datatype", word)
	s.Member(f.Bytes.Name)
	s.Skip("send.cb", word)
	s.Skip("send.list", 2*word)
	s.Member(f.Protocol.Name)
	iterator(s, "send.state.dt_iter", f.IteratorClass.Name, f.IteratorBytes.Name, f.IteratorBuffer.Name)

	// The size of the state varies, and so does the place of the tag behind it.
	const first, last = commonSize + 18*word, commonSize + 20*word
	for _, offset := range d.seen.sendTagOffsets {
		if offset >= first && offset <= last {
			d.Measured(f.Tag.Name, offset)
			return
		}
	}
	// Where neither function shows it, the tag is taken to be the first word there that is written.
	for offset := int64(first); offset <= last; offset += word {
		if d.seen.sendStores[offset] {
			s.At(offset).Member(f.Tag.Name)
			return
		}
	}
}

// iterator lays out a ucp_datatype_iter_t up to its buffer. It follows ucp/dt/datatype_iter.h.
func iterator(s *resolve.Struct, path, class, bytes, buffer string) {
	s.AlignTo(word)
	s.Member(class)
	// The kind of memory lies in this padding.
	s.Member(bytes)
	s.Skip(path+".offset", word)
	s.Member(buffer)
}

// matcher follows ucp/tag/tag_match.h, and queue_types.h and list.h in ucs/datastruct.
func (d deriver) matcher() {
	f := d.names
	queue := d.Assumed("ucp_request_queue_t")
	queue.Member(f.Queue.Head.Name)
	queue.Member(f.Queue.Tail.Name)
	queue.Skip("sw_count", intSize)
	queue.Skip("block_count", intSize)
	queue.End()

	link := d.Assumed("ucs_list_link_t")
	link.Member(f.Link.Previous.Name)
	link.Member(f.Link.Next.Name)
	link.End()

	s := d.Assumed("ucp_tag_match_t")
	s.Embedded(f.Matcher.Wildcards.Name, queue.Offset())
	s.Member(f.Matcher.Buckets.Name)
	s.Member(f.Matcher.Posted.Name)
	s.Member(f.Matcher.Count.Name)
	s.Embedded(f.Matcher.Unexpected.Name, link.Offset())
	s.Member(f.Matcher.UnexpectedBuckets.Name)
}

// message follows ucp/core/ucp_request.h.
func (d deriver) message(hasDebugData bool) {
	f := &d.names.Message
	s := d.Assumed("ucp_recv_desc_t")
	s.Embedded(f.Links.Name, 2*d.Entries[d.names.Link.Whole.Name].Size)
	s.Member(f.Length.Name)
	s.Member(f.HeaderLength.Name)
	s.Member(f.Flags.Name)
	s.Skip("release_desc_offset", 2)
	if hasDebugData {
		s.Skip("name", word)
	}
	s.End()
}

// wireHeaders follows ucp/rndv/rndv.h and ucp/tag/eager.h. They are a format on the wire, which no option changes.
func (d deriver) wireHeaders() {
	f := d.names
	rendezvous := d.Assumed("ucp_rndv_rts_hdr_t")
	rendezvous.Skip("hdr", word)
	rendezvous.Skip("sreq.ep_id", word)
	rendezvous.Member(f.Rendezvous.Sender.Name)
	rendezvous.Skip("address", word)
	rendezvous.Member(f.Rendezvous.Bytes.Name)

	first := d.Assumed("ucp_eager_first_hdr_t")
	first.Skip("super", word)
	first.Member(f.First.Bytes.Name)
	first.Skip("msg_id", word)

	synchronous := d.Assumed("ucp_eager_sync_hdr_t")
	synchronous.Skip("super", word)
	synchronous.Skip("req.ep_id", word)
	synchronous.Member(f.Synchronous.Sender.Name)

	synchronousFirst := d.Assumed("ucp_eager_sync_first_hdr_t")
	synchronousFirst.Skip("super", first.Offset())
	synchronousFirst.Skip("req.ep_id", word)
	synchronousFirst.Member(f.SynchronousFirst.Sender.Name)
}

// confirmRendezvousSize makes the member a measured one if a probe is seen to read it where it is assumed.
func (d deriver) confirmRendezvousSize() {
	name := d.names.Rendezvous.Bytes.Name
	offset := d.Entries[name].Offset
	descriptorSize := d.Entries[d.names.Message.Whole.Name].Size
	if slices.Contains(d.seen.probeOffsets, descriptorSize+offset) {
		d.Measured(name, offset)
	}
}

// pool follows ucs/datastruct/mpool.h.
func (d deriver) pool() {
	f := d.names
	data := d.Assumed("ucs_mpool_data_t")
	data.Member(f.Pool.Size.Name)
	data.Member(f.Pool.Alignment.Name)

	chunk := d.Assumed("ucs_mpool_chunk_t")
	chunk.Member(f.Chunk.Next.Name)
	chunk.Member(f.Chunk.Elements.Name)
	chunk.Member(f.Chunk.Count.Name)
}
