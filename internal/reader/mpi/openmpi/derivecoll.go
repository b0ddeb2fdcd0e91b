package openmpi

// collComponents follows coll_base_util.h, coll_adapt_context.h and coll_ucc.h below ompi/mca/coll.
func (d deriver) collComponents() {
	f := d.fields
	enabled := d.subclass("mca_coll_base_avail_coll_t", "opal_list_item_t")
	enabled.Skip("ac_priority", intSize)
	enabled.Member(f.EnabledColl.Module.Name)
	enabled.Member(f.EnabledColl.Name.Name)
	if enabled.Offset() != d.sizeOf("mca_coll_base_avail_coll_t") {
		delete(d.Entries, f.EnabledColl.Name.Name)
	}

	// The context of a reduction starts in the same way.
	segment := d.subclass("ompi_coll_adapt_bcast_context_t", "opal_free_list_item_t")
	segment.Skip("buff", word)
	segment.Member(f.AdaptSegment.Index.Name)

	ucc := d.subclass("mca_coll_ucc_module_t", "mca_coll_base_module_t")
	ucc.Member(f.UCCModule.Communicator.Name)
	ucc.Skip("rank", intSize)
	ucc.Member(f.UCCModule.Team.Name)
}

// partitionedRequests follows ompi/mca/part/persist/part_persist_request.h.
func (d deriver) partitionedRequests() {
	f := &d.fields.Partitioned
	s := d.Assumed("mca_part_persist_request_t")
	s.Skip("req_ompi", d.sizeOf("ompi_request_t"))
	s.Skip("req_part_complete", intSize)
	s.Skip("req_free_called", intSize)
	s.Skip("req_type", intSize)
	s.Member(f.Communicator.Name)
	s.Skip("req_datatype", word)
	s.Skip("req_convertor", d.sizeOf("opal_convertor_t"))
	s.Skip("req_addr", word)
	s.Skip("req_parts", word)
	s.Skip("req_count", word)
	s.Member(f.Peer.Name)
}
