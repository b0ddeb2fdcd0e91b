package openmpi

// requests follows ompi/request/request.h and wait_sync.h.
func (d deriver) requests() {
	f := &d.fields.Request
	s := d.subclass("ompi_request_t", "opal_free_list_item_t")
	s.Skip("req_type", intSize)
	s.AlignTo(word)
	s.Member(f.Source.Name)
	s.Member(f.Tag.Name)
	s.Skip("req_status.MPI_ERROR", intSize)
	s.Member(f.Cancelled.Name)
	s.Member(f.Bytes.Name)
	s.Member(f.Completion.Name)
	s.Member(f.State.Name)
	s.Member(f.Persistent.Name)

	end := d.fromEnd("ompi_request_t", 3*word)
	end.Member(f.Callback.Name)
	end.Member(f.CallbackData.Name)
	end.Skip("req_mpi_object", word)

	d.Assumed("ompi_wait_sync_t").Member(d.fields.Sync.Needed.Name)
}

// pmlRequests follows pml_base_request.h and pml_base_sendreq.h in ompi/mca/pml/base.
func (d deriver) pmlRequests() {
	f := &d.fields.PMLRequest
	s := d.Assumed("mca_pml_base_request_t")
	s.Skip("req_ompi", d.sizeOf("ompi_request_t"))
	s.Member(f.Finished.Name)
	s.Member(f.Freed.Name)
	s.Member(f.Kind.Name)
	s.Member(f.Communicator.Name)
	s.Member(f.Datatype.Name)
	s.Skip("req_convertor", d.sizeOf("opal_convertor_t"))
	s.Member(f.Buffer.Name)
	s.Member(f.Count.Name)
	s.Member(f.Peer.Name)
	s.Member(f.Tag.Name)
	s.Member(f.Proc.Name)
	s.Member(f.Sequence.Name)
	if s.Offset() != d.sizeOf("mca_pml_base_request_t") {
		// Without this required member the derived layout is refused.
		delete(d.Entries, f.Peer.Name)
	}

	send := d.Assumed("mca_pml_base_send_request_t")
	send.Skip("req_base", s.Offset())
	send.Skip("req_addr", word)
	send.Skip("req_bytes_packed", word)
	send.Member(d.fields.Send.Mode.Name)
}

// nonblockingCollectives follows ompi/mca/coll/libnbc/coll_libnbc.h.
func (d deriver) nonblockingCollectives() {
	f := d.fields
	if pool, ok := d.findEmbedded(d.readRawSymbol(libnbcSymbol), freeListClass); ok {
		libnbc := d.Assumed("ompi_coll_libnbc_component_t").At(pool)
		libnbc.Skip("requests", d.sizeOf("opal_free_list_t"))
		libnbc.Embedded(f.NBCComponent.Active.Name, d.sizeOf("opal_list_t"))
	}

	const ownSize = 8 * word
	if d.sizeOf("ompi_coll_base_nbc_request_t")+ownSize != d.sizeOf("ompi_coll_libnbc_request_t") {
		return
	}
	s := d.subclass("ompi_coll_libnbc_request_t", "ompi_coll_base_nbc_request_t")
	s.Member(f.NBC.Communicator.Name)
	s.Skip("row_offset", word)
	s.Skip("nbc_complete", 1)
	s.Member(f.NBC.Tag.Name)
	s.Member(f.NBC.StepCount.Name)
	s.Member(f.NBC.Steps.Name)
	s.Skip("comminfo", word)
	s.Skip("schedule", word)
	s.Skip("tmpbuf", word)
}

// communicatorRequests follows comm_request.h and comm_request.c in ompi/communicator.
func (d deriver) communicatorRequests() {
	// The array of requests takes what a step's callback and count leave.
	arraySize := d.sizeOf("ompi_comm_request_item_t") - d.sizeOf("opal_list_item_t") - 2*word
	if arraySize <= 0 {
		return
	}
	step := d.subclass("ompi_comm_request_item_t", "opal_list_item_t")
	step.Skip("callback", word)
	step.Embedded(d.fields.CommStep.Requests.Name, arraySize)

	listSize := d.sizeOf("opal_list_t")
	d.fromEnd("ompi_comm_request_t", listSize).Embedded(d.fields.CommRequest.Schedule.Name, listSize)
}
