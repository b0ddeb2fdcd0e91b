package openmpi

import (
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/arch"
)

// ob1 follows the headers in ompi/mca/pml/ob1.
func (d deriver) ob1() {
	if d.sizeOf("mca_pml_ob1_comm_t") == 0 {
		return
	}
	d.ob1Receives()
	d.ob1Matching()
	d.ob1Fragments()
	d.ob1Headers()
	d.measureEagerHeaderLength()
}

// ob1Receives follows pml_ob1_recvreq.h.
func (d deriver) ob1Receives() {
	f := &d.fields.OB1Receive
	s := d.Assumed("mca_pml_ob1_recv_request_t")
	s.Skip("req_recv", d.sizeOf("mca_pml_base_recv_request_t"))
	s.Member(f.Sender.Name)
	s.Skip("req_lock", intSize)
	s.Skip("req_pipeline_depth", intSize)
	s.Member(f.Moved.Name)
}

// ob1Matching follows pml_ob1_comm.h. Another matching engine gives both structures other sizes.
func (d deriver) ob1Matching() {
	f := d.fields
	mutexSize := d.sizeOf("opal_mutex_t")
	listSize := d.sizeOf("opal_list_t")

	comm := d.subclass("mca_pml_ob1_comm_t", "opal_object_t")
	comm.Member(f.OB1Communicator.Posted.Name)
	comm.Skip("matching_lock", mutexSize)
	comm.Embedded(f.OB1Communicator.Wildcards.Name, listSize)
	comm.Skip("proc_lock", mutexSize)
	comm.Member(f.OB1Communicator.Peers.Name)
	comm.Member(f.OB1Communicator.PeerCount.Name)
	comm.Skip("last_probed", word)
	if comm.Offset() != d.sizeOf("mca_pml_ob1_comm_t") {
		delete(d.Entries, f.OB1Communicator.Peers.Name)
	}

	peer := d.subclass("mca_pml_ob1_comm_proc_t", "opal_object_t")
	peer.Skip("ompi_proc", word)
	peer.Member(f.Peer.Expected.Name)
	// 5.0 has comm_index in this padding.
	peer.Member(f.Peer.Sent.Name)
	peer.Member(f.Peer.OutOfOrder.Name)
	peer.Embedded(f.Peer.Receives.Name, listSize)
	peer.Embedded(f.Peer.Unexpected.Name, listSize)
	if peer.Offset() != d.sizeOf("mca_pml_ob1_comm_proc_t") {
		delete(d.Entries, f.Peer.Unexpected.Name)
	}
}

// ob1Fragments follows pml_ob1_recvfrag.h, and opal/mca/btl/btl.h for a segment.
func (d deriver) ob1Fragments() {
	const (
		maxSegments = 16
		arraySize   = maxSegments * 2 * word
		// afterHeader is the size of the members that follow the header, with the padding of the last.
		afterHeader = 3*word + 2*arraySize + word
	)
	f := d.fields
	s := d.subclass("mca_pml_ob1_recv_frag_t", "opal_free_list_item_t")
	// The header is a union, whose size varies.
	s.Embedded(f.Fragment.Header.Name, d.sizeOf("mca_pml_ob1_recv_frag_t")-s.Offset()-afterHeader)
	s.Skip("num_segments", word)
	s.Member(f.Fragment.Range.Name)
	s.Skip("btl", word)
	s.Embedded(f.Fragment.Segments.Name, arraySize)
	s.Skip("buffers", arraySize)
	s.Skip("addr", 1)

	segment := d.Assumed("mca_btl_base_segment_t")
	segment.Member(f.Segment.Data.Name)
	segment.Member(f.Segment.Length.Name)
}

// ob1Headers follows pml_ob1_hdr.h. An eager header ends after hdr_seq.
func (d deriver) ob1Headers() {
	f := &d.fields.Header
	s := d.Assumed("mca_pml_ob1_rendezvous_hdr_t")
	s.Member(f.Type.Name)
	s.Skip("hdr_match.hdr_common.hdr_flags", 1)
	s.Skip("hdr_match.hdr_ctx", 2)
	s.Member(f.Source.Name)
	s.Member(f.Tag.Name)
	s.Member(f.Sequence.Name)
	s.Member(f.Bytes.Name)
	s.Member(f.Sender.Name)
}

// measureEagerHeaderLength finds 14, or 16 in heterogeneous builds. Nothing in memory tells which, but the handler
// of eager messages starts by comparing a segment's length with it.
func (d deriver) measureEagerHeaderLength() {
	const plain, padded, searched = 14, 16, 512
	handler := arch.Code{Start: d.address(eagerHandler), Size: searched}
	length := d.Entries[d.fields.Segment.Length.Name]
	for limit := range d.Analyser().FieldComparands(handler, length.Offset) {
		// A compiler may test "below n" as "at most n-1".
		if limit >= plain-1 && limit <= padded {
			d.MeasuredConstant(d.fields.EagerHeaderLength.Name, resolve.Align(limit, 2))
			return
		}
	}
}
