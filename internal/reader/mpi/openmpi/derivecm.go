package openmpi

// cm follows pml_cm_sendreq.h, mtl_ofi_request.h, mtl_ofi_endpoint.h and opal_convertor.h. A request of PML cm starts
// as an mca_pml_base_request_t does, up to its convertor.
func (d deriver) cm() {
	const contextSize, statusSize = 8 * word, 3 * word
	f := d.fields
	convertor := d.subclass("opal_convertor_t", "opal_object_t")
	convertor.Skip("remoteArch", intSize)
	convertor.Skip("flags", intSize)
	convertor.Skip("local_size", word)
	convertor.Skip("remote_size", word)
	convertor.Member(f.Convertor.Datatype.Name)
	convertor.Skip("use_desc", word)
	convertor.Member(f.Convertor.Count.Name)
	convertor.Skip("stack_size", intSize)
	convertor.Member(f.Convertor.Buffer.Name)

	if d.sizeOfClass(ofiPeerClass) == 0 {
		return
	}
	d.fromEnd("mca_mtl_ofi_endpoint_t", word).Member(f.OFIPeer.Address.Name)

	send := d.Assumed("mca_pml_cm_hvy_send_request_t")
	send.Skip("req_send.req_base", d.sizeOf("mca_pml_cm_request_t"))
	send.Member(f.CMSend.Mode.Name)
	send.Skip("req_addr", word)
	send.Skip("req_count", word)
	send.Member(f.CMSend.Peer.Name)
	send.Member(f.CMSend.Tag.Name)

	s := d.Assumed("ompi_mtl_ofi_request_t")
	s.Member(f.OFIRequest.Request.Name)
	s.Skip("super.completion_callback", word)
	s.Member(f.OFIRequest.Kind.Name)
	s.Embedded(f.OFIRequest.Context.Name, contextSize)
	s.Skip("completion_count", intSize)
	s.Skip("event_callback", word)
	s.Skip("error_callback", word)
	s.Skip("status", statusSize)
	s.Skip("match_state", intSize)
	s.Member(f.OFIRequest.Communicator.Name)
	s.Skip("mtl", word)
	s.Skip("buffer", word)
	s.Member(f.OFIRequest.Bytes.Name)
	s.Member(f.OFIRequest.Convertor.Name)
	s.Skip("req_started", 1)
	s.Member(f.OFIRequest.Word.Name)
	s.Skip("mask_bits", word)
	s.Member(f.OFIRequest.Address.Name)
	s.Member(f.OFIRequest.Parent.Name)
}
