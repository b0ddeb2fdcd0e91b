package fabric

import "strings"

// wordSize is the number of bytes in the words in which a port counts its data.
const wordSize = 4

// kind is what a counter's name tells.
type kind struct {
	unit Unit
	// bits is the least width that a device gives the counter.
	bits int
	// inWords says that the file's number is of words, and not of bytes.
	inWords     bool
	description string
}

// maximum is the largest number that the counter's file can hold.
func (k kind) maximum() uint64 { return 1<<k.bits - 1 }

// scale turns the file's number into the unit.
func (k kind) scale() uint64 {
	if k.inWords {
		return wordSize
	}
	return 1
}

func (c *Counter) kind() kind {
	if !c.Vendor {
		if standard, known := standardKind(c.Name); known {
			return standard
		}
	}
	unit, description := describeVendorCounter(strings.TrimPrefix(c.Name, vendorFolder+"/"))
	return kind{unit: unit, bits: 32, description: description}
}

// standardKind also knows the names in counters_ext, such as port_xmit_data_64 and port_unicast_xmit_packets.
func standardKind(name string) (kind, bool) {
	name, has64Bits := strings.CutSuffix(name, "_64")
	if strings.Contains(name, "cast_") {
		name = strings.TrimPrefix(name, "port_")
	}
	found, known := standardKinds[name]
	if has64Bits {
		found.bits = 64
	}
	return found, known
}

var standardKinds = map[string]kind{
	"port_xmit_data": {
		unit: Bytes, bits: 32, inWords: true, description: "data sent",
	},
	"port_rcv_data": {
		unit: Bytes, bits: 32, inWords: true, description: "data received",
	},
	"port_xmit_packets": {
		unit: Packets, bits: 32, description: "packets sent",
	},
	"port_rcv_packets": {
		unit: Packets, bits: 32, description: "packets received",
	},
	"unicast_xmit_packets": {
		unit: Packets, bits: 64, description: "packets sent to one port",
	},
	"unicast_rcv_packets": {
		unit: Packets, bits: 64, description: "packets received for this port alone",
	},
	"multicast_xmit_packets": {
		unit: Packets, bits: 64, description: "packets sent to a group",
	},
	"multicast_rcv_packets": {
		unit: Packets, bits: 64, description: "packets received for a group",
	},
	"port_xmit_wait": {
		unit: Ticks, bits: 32, description: "time with data queued that could not be sent",
	},
	"symbol_error": {
		unit: Errors, bits: 16, description: "garbled symbols on a lane",
	},
	"port_rcv_errors": {
		unit: Errors, bits: 16, description: "packets that arrived damaged",
	},
	"port_rcv_remote_physical_errors": {
		unit: Errors, bits: 16, description: "packets that an earlier hop marked as damaged",
	},
	"port_rcv_switch_relay_errors": {
		unit: Errors, bits: 16, description: "packets that could not be passed on",
	},
	"port_xmit_discards": {
		unit: Errors, bits: 16, description: "packets not sent, because the link was down or congested",
	},
	"port_rcv_discards": {
		unit: Errors, bits: 16, description: "arriving packets that were dropped",
	},
	"VL15_dropped": {
		unit: Events, bits: 16, description: "management packets dropped for lack of room",
	},
	"link_error_recovery": {
		unit: Errors, bits: 8, description: "times that the link recovered from an error",
	},
	"link_downed": {
		unit: Errors, bits: 8, description: "times that the link failed to recover and went down",
	},
	"port_xmit_constraint_errors": {
		unit: Errors, bits: 8, description: "packets not sent because of a partition or filter",
	},
	"port_rcv_constraint_errors": {
		unit: Errors, bits: 8, description: "arriving packets refused by a partition or filter",
	},
	"local_link_integrity_errors": {
		unit: Errors, bits: 4, description: "times that physical errors passed their threshold",
	},
	"excessive_buffer_overrun_errors": {
		unit: Errors, bits: 4, description: "times that receive buffers overran repeatedly",
	},
}

// describeVendorCounter gives the unit and the meaning of a driver's own counter.
func describeVendorCounter(name string) (Unit, string) {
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
	default:
		return unitBySuffix(name), "the driver's own counter"
	}
}

// unitBySuffix guesses the unit of a counter that is not known. It may give none.
func unitBySuffix(name string) Unit {
	name = strings.ToLower(name)
	endsIn := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	switch {
	case endsIn("bytes"), endsIn("octets"):
		return Bytes
	case endsIn("pkts"), endsIn("packets"):
		return Packets
	case endsIn("_err"), endsIn("_error"), endsIn("_errors"):
		return Errors
	default:
		return ""
	}
}
