package fabric

import "strings"

// kind is what a counter's name tells.
type kind struct {
	unit Unit
	// bits is the least width that a device gives the counter.
	bits int
	// scale turns the file's number into the unit.
	scale       uint64
	description string
}

func (k kind) maximum() uint64 { return 1<<k.bits - 1 }

func (c *Counter) kind() kind {
	if !c.Vendor {
		name, wide := strings.CutSuffix(c.Name, "_64")
		if strings.Contains(name, "cast_") {
			name = strings.TrimPrefix(name, "port_")
		}
		if k := standardKind(name); k.unit != "" {
			if wide {
				k.bits = 64
			}
			return k
		}
	}
	unit, description := vendorKind(strings.TrimPrefix(c.Name, vendorFolder+"/"))
	return kind{unit, 32, 1, description}
}

func standardKind(name string) kind {
	const wordSize = 4
	switch name {
	case "port_xmit_data":
		return kind{Bytes, 32, wordSize, "data sent"}
	case "port_rcv_data":
		return kind{Bytes, 32, wordSize, "data received"}
	case "port_xmit_packets":
		return kind{Packets, 32, 1, "packets sent"}
	case "port_rcv_packets":
		return kind{Packets, 32, 1, "packets received"}
	case "unicast_xmit_packets":
		return kind{Packets, 64, 1, "packets sent to one port"}
	case "unicast_rcv_packets":
		return kind{Packets, 64, 1, "packets received for this port alone"}
	case "multicast_xmit_packets":
		return kind{Packets, 64, 1, "packets sent to a group"}
	case "multicast_rcv_packets":
		return kind{Packets, 64, 1, "packets received for a group"}
	case "port_xmit_wait":
		return kind{Ticks, 32, 1, "time with data queued that could not be sent"}
	case "symbol_error":
		return kind{Errors, 16, 1, "garbled symbols on a lane"}
	case "port_rcv_errors":
		return kind{Errors, 16, 1, "packets that arrived damaged"}
	case "port_rcv_remote_physical_errors":
		return kind{Errors, 16, 1, "packets that an earlier hop marked as damaged"}
	case "port_rcv_switch_relay_errors":
		return kind{Errors, 16, 1, "packets that could not be passed on"}
	case "port_xmit_discards":
		return kind{Errors, 16, 1, "packets not sent, because the link was down or congested"}
	case "port_rcv_discards":
		return kind{Errors, 16, 1, "arriving packets that were dropped"}
	case "VL15_dropped":
		return kind{Events, 16, 1, "management packets dropped for lack of room"}
	case "link_error_recovery":
		return kind{Errors, 8, 1, "times that the link recovered from an error"}
	case "link_downed":
		return kind{Errors, 8, 1, "times that the link failed to recover and went down"}
	case "port_xmit_constraint_errors":
		return kind{Errors, 8, 1, "packets not sent because of a partition or filter"}
	case "port_rcv_constraint_errors":
		return kind{Errors, 8, 1, "arriving packets refused by a partition or filter"}
	case "local_link_integrity_errors":
		return kind{Errors, 4, 1, "times that physical errors passed their threshold"}
	case "excessive_buffer_overrun_errors":
		return kind{Errors, 4, 1, "times that receive buffers overran repeatedly"}
	}
	return kind{}
}

func vendorKind(name string) (Unit, string) {
	switch name {
	case "tx_bytes", "ip4OutOctets", "ip6OutOctets":
		return Bytes, "data sent"
	case "rx_bytes", "ip4InOctets", "ip6InOctets":
		return Bytes, "data received"
	case "tx_pkts", "sent_pkts":
		return Packets, "packets sent"
	case "rx_pkts", "rcvd_pkts":
		return Packets, "packets received"
	case "out_of_buffer":
		return Errors, "packets dropped because no receive was posted"
	case "rnr_nak_retry_err":
		return Errors, "answers that the receiver was not ready"
	case "local_ack_timeout_err":
		return Errors, "acknowledgements that did not come in time"
	case "packet_seq_err", "implied_nak_seq_err":
		return Errors, "signs that a packet was lost on its way"
	case "out_of_sequence":
		return Events, "packets that arrived out of order"
	case "duplicate_request":
		return Events, "requests that arrived twice"
	case "req_cqe_error", "resp_cqe_error":
		return Errors, "work that completed with an error"
	}
	const own = "the driver's own counter"
	switch lower := strings.ToLower(name); {
	case strings.HasSuffix(lower, "bytes") || strings.HasSuffix(lower, "octets"):
		return Bytes, own
	case strings.HasSuffix(lower, "pkts") || strings.HasSuffix(lower, "packets"):
		return Packets, own
	case strings.HasSuffix(lower, "_err") || strings.HasSuffix(lower, "_error") || strings.HasSuffix(lower, "_errors"):
		return Errors, own
	}
	return "", own
}
