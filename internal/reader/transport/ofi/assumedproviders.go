package ofi

// tcpMatcher follows prov/tcp/src/xnet.h.
func (a assumer) tcpMatcher() {
	f := &a.f.TCP
	s := a.Assumed("xnet_srx")
	s.Skip("rx_fid", endpointSize)
	s.Member(f.Domain.Name)
	s.Skip("rx_queue", listSize)
	s.Embedded(f.Wildcards.Name, listSize)
	s.Embedded(f.Directed.Name, arraySize)
	s.Embedded(f.Saved.Name, arraySize)
	s.Skip("match_tag_rx", word)
	s.Member(f.Posted.Name)
	s.Skip("op_flags, min_multi_recv_size", 2*word)
	s.Member(f.Endpoint.Name)
}

// tcpTransfers follows xnet.h and xnet_proto.h.
func (a assumer) tcpTransfers() {
	f := &a.f.Transfer
	s := a.Assumed("xnet_xfer_entry")
	s.Skip("entry", word)
	s.Member(f.Buffer.Name)
	s.Member(f.PartCount.Name)
	s.Embedded(f.Parts.Name, (mostParts+1)*partSize)
	s.Skip("saving_ep, cq, cntr", 3*word)
	s.Member(f.Sequence.Name)
	s.Member(f.Tag.Name)
	s.Member(f.Ignore.Name)
	s.Member(f.Address.Name)
	s.Member(f.Flags.Name)
	s.Member(f.Control.Name)
	s.Skip("async_index", intSize)
	s.Member(f.Context.Name)
	s.Skip("resp_entry", word)
	s.Embedded(f.Header.Name, tcpHeaderRoom)

	header := a.Assumed("xnet_base_hdr")
	header.Member(a.f.TCPHeader.Version.Name)
	header.Member(a.f.TCPHeader.Operation.Name)
	header.Member(a.f.TCPHeader.Flags.Name)
	header.SkipArray("op_data, rma_iov_cnt", 2, 1)
	header.Member(a.f.TCPHeader.Length.Name)
	header.Member(a.f.TCPHeader.Size.Name)
	header.End()
}

// tcpConnections follows xnet.h.
func (a assumer) tcpConnections() {
	connection := a.Assumed("xnet_conn")
	connection.Member(a.f.Connection.Socket.Name)
	connection.Member(a.f.Connection.Endpoint.Name)
	connection.Member(a.f.Connection.Peer.Name)

	f := &a.f.Socket
	s := a.Assumed("xnet_ep_queues")
	s.Embedded(f.Header.Name, tcpHeaderRoom)
	s.Skip("cur_rx.hdr_len, hdr_done, data_left", 3*word)
	s.Member(f.Receiving.Name)
	s.Skip("cur_rx.handler, claim_ctx", 2*word)
	s.Skip("cur_tx.data_left", word)
	s.Member(f.Sending.Name)
	s.Embedded(f.Stalled.Name, listSize)
	s.Skip("rx_queue", listSize)
	s.Embedded(f.Queued.Name, listSize)
	s.Skip("priority_queue", listSize)
	s.Embedded(f.Unacknowledged.Name, listSize)
	s.Embedded(f.Lent.Name, listSize)
	s.Skip("rma_read_queue", listSize)
	s.Member(f.Announced.Name)
	s.Skip("rts_queue.free_list", 1)
	s.Member(f.Cleared.Name)
}

// sharedMatcher follows ofi_util.h.
func (a assumer) sharedMatcher() {
	f := &a.f.Shared
	s := a.Assumed("util_srx_ctx")
	s.Skip("peer_srx", endpointSize+2*word)
	s.Skip("dir_recv", 1)
	s.Skip("min_multi_recv_size, rx_op_flags, rx_msg_flags, iov_limit, update_func", 5*word)
	s.Member(f.Completions.Name)
	s.Member(f.Posted.Name)
	s.Skip("msg_queue", listSize)
	s.Embedded(f.Wildcards.Name, listSize)
	s.Skip("src_recv_queues", arraySize)
	s.Embedded(f.Directed.Name, arraySize)
	s.Skip("unspec_unexp_msg_queue", listSize)
	s.Embedded(f.Anonymous.Name, listSize)
	s.Embedded(f.Senders.Name, listSize)
	s.Skip("src_unexp_peers", arraySize)
	s.Member(f.Pool.Name)

	sender := a.Assumed("util_unexp_peer")
	sender.Skip("entry, msg_queue", 2*listSize)
	sender.Embedded(a.f.Sender.Messages.Name, listSize)
}

// sharedEntries follows ofi_util.h and rdma/providers/fi_peer.h. Before 2.3, the links were inside peer_entry.
func (a assumer) sharedEntries() {
	f := &a.f.SharedEntry
	s := a.Assumed("util_rx_entry")
	s.Skip("d_entry", listSize)
	s.Skip("peer_entry.srx", word)
	s.Member(f.Address.Name)
	s.Member(f.Bytes.Name)
	s.Member(f.Tag.Name)
	s.Member(f.Data.Name)
	s.Member(f.Flags.Name)
	s.Member(f.Context.Name)
	s.Member(f.PartCount.Name)
	s.Skip("peer_entry.desc", word)
	s.Member(f.Origin.Name)
	s.Skip("peer_entry.owner_context", word)
	s.Member(f.Parts.Name)
	s.Member(f.Sequence.Name)
	s.Member(f.Ignore.Name)
}

// Sizes in prov/rxm/src/rxm.h.
const (
	// rxmPartsSize is that of a struct rxm_iov.
	rxmPartsSize = mostParts*(partSize+word) + word
	// rxmRendezvousSize is that of a struct rxm_rndv_hdr.
	rxmRendezvousSize = mostParts*3*word + word
	// rxmMessageTail has the members of an rxm_rx_buf from comp_flags to data.
	rxmMessageTail = 13 * word
)

// rxmBuffers follows rxm.h and ofi_proto.h.
func (a assumer) rxmBuffers() {
	f := &a.f.Packet
	packet := a.Assumed("rxm_pkt")
	packet.Member(f.Version.Name)
	packet.Member(f.Protocol.Name)
	packet.Skip("ctrl_hdr.conn_id", word)
	packet.Member(f.ID.Name)
	packet.Skip("ctrl_hdr.ctrl_data", word)
	packet.SkipArray("hdr.version, rx_index", 2, 1)
	packet.Member(f.Operation.Name)
	packet.Member(f.Flags.Name)
	packet.Member(f.Bytes.Name)
	packet.Member(f.Data.Name)
	packet.Member(f.Tag.Name)

	send := a.Assumed("rxm_tx_buf")
	send.Skip("hdr.fi_context", 4*word)
	send.Member(a.f.RxMSend.State.Name)
	send.Skip("hdr.desc", word)
	send.Member(a.f.RxMSend.Context.Name)
	send.Skip("flags", word)
	send.Skip("atomic_result", rxmPartsSize)
	send.Skip("write_rndv", mostParts*(partSize+word)+4*word+rxmRendezvousSize)
	send.Embedded(a.f.RxMSend.Packet.Name, packetSize)

	message := a.Assumed("rxm_rx_buf")
	message.Skip("hdr, ep, rx_ep", 8*word)
	message.Skip("repost_entry, unexp_entry", 2*listSize)
	message.Skip("conn, peer_entry, proto_info", 3*word)
	message.Skip("comp_flags to data", rxmMessageTail)
	message.Embedded(a.f.RxMMessage.Packet.Name, packetSize)
}

// rxmQueues follows rxm.h of 1.15 to 1.22.
func (a assumer) rxmQueues() {
	queue := a.Assumed("rxm_recv_queue")
	queue.Member(a.f.RxMQueue.Endpoint.Name)
	queue.Member(a.f.RxMQueue.Kind.Name)
	queue.Member(a.f.RxMQueue.Stack.Name)
	queue.Embedded(a.f.RxMQueue.Receives.Name, listSize)
	queue.Embedded(a.f.RxMQueue.Messages.Name, listSize)

	f := &a.f.RxMReceive
	receive := a.Assumed("rxm_recv_entry")
	receive.Skip("entry", listSize)
	receive.Embedded(f.Parts.Name, mostParts*partSize)
	receive.SkipArray("rxm_iov.desc", mostParts, word)
	receive.Member(f.PartCount.Name)
	receive.Member(f.Address.Name)
	receive.Member(f.Context.Name)
	receive.Skip("flags", word)
	receive.Member(f.Tag.Name)
	receive.Member(f.Ignore.Name)
	receive.Skip("comp_flags", word)
	receive.Member(f.Bytes.Name)
	receive.Member(f.Queue.Name)
	receive.Skip("sar, rndv", listSize+4*word)
	receive.End()

	message := a.Assumed("rxm_unexp_msg")
	message.Skip("entry", listSize)
	message.Member(a.f.RxMUnexpected.Address.Name)
	message.Member(a.f.RxMUnexpected.Tag.Name)
	message.Skip("comp_flags to data", rxmMessageTail)
	message.Embedded(a.f.RxMUnexpected.Packet.Name, packetSize)
}

// shmSends follows smr.h and smr_util.h in prov/shm/src.
func (a assumer) shmSends() {
	const nameSize, treeSize = 256, 8 * word
	send := a.Assumed("smr_pend_entry")
	send.Skip("entry", listSize)
	send.Skip("rx_entry, ipc_entry, async_event", 3*word)
	send.Member(a.f.ShmSend.Kind.Name)
	send.Member(a.f.ShmSend.Command.Name)
	send.Skip("iov, iov_count, mr, bytes_done", mostParts*(partSize+word)+2*word)
	send.Member(a.f.ShmSend.Context.Name)

	f := &a.f.Command
	command := a.Assumed("smr_cmd_hdr")
	command.Skip("entry", word)
	command.Member(f.Operation.Name)
	command.SkipArray("proto, smr_flags, resv", 3, 1)
	command.Skip("rx_id", 2)
	command.Member(f.Peer.Name)
	command.Member(f.Bytes.Name)
	command.Skip("cq_data", word)
	command.Member(f.Tag.Name)
	command.Skip("proto_data", word)
	command.Member(f.Send.Name)

	peers := a.Assumed("smr_map")
	peers.Skip("cur_id, num_peers, flags", 2*word)
	peers.Skip("rbmap", treeSize)
	peers.Embedded(a.f.PeerMap.Peers.Name, word)

	peer := a.Assumed("smr_peer")
	peer.Skip("name", nameSize)
	peer.Member(a.f.ShmPeer.Assigned.Name)
	peer.Member(a.f.ShmPeer.Address.Name)
	peer.Skip("region", word)
	peer.Skip("pid_fd", intSize)
	peer.End()
}

// oldShmSends follows the same files of 2.3.
func (a assumer) oldShmSends() {
	const commandSize, commandAlignment = 256, 16
	send := a.Assumed("smr_tx_entry")
	send.Skip("cmd", commandSize)
	send.Skip("peer_id", word)
	send.Member(a.f.OldShmSend.Context.Name)
	send.Skip("iov, mr", mostParts*(partSize+word))
	send.Skip("iov_count, op_flags, bytes_done, map_ptr, map_name", 5*word)
	send.AlignTo(commandAlignment)
	send.End()

	f := &a.f.OldCommand
	command := a.Assumed("smr_msg_hdr")
	command.Skip("msg_id, id", 2*word)
	command.Member(f.Operation.Name)
	command.Member(f.Protocol.Name)
	command.Member(f.Bytes.Name)
	command.Member(f.Response.Name)
	command.Skip("data", word)
	command.Member(f.Tag.Name)

	message := a.Assumed("smr_cmd_ctx")
	message.Skip("rx_entry, ep", 2*word)
	message.Embedded(a.f.OldShmMessage.Command.Name, commandSize)
}
