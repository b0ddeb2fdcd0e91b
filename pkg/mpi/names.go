package mpi

// A large job has millions of operations, so these types are bytes and not strings.
// A value that has no name, such as 0 for unknown, gives "".

func (k Kind) String() string {
	switch k {
	case Send:
		return "send"
	case Receive:
		return "receive"
	case Probe:
		return "probe"
	case Message:
		return "message"
	default:
		return ""
	}
}

func (s Status) String() string {
	switch s {
	case Pending:
		return "pending"
	case Matched:
		return "matched"
	case Complete:
		return "complete"
	case Cancelled:
		return "cancelled"
	case Inactive:
		return "inactive"
	case OutOfOrder:
		return "out-of-order"
	default:
		return ""
	}
}

func (m Mode) String() string {
	switch m {
	case Standard:
		return "standard"
	case Synchronous:
		return "synchronous"
	case Buffered:
		return "buffered"
	case Ready:
		return "ready"
	default:
		return ""
	}
}

func (a Answer) String() string {
	switch a {
	case No:
		return "no"
	case Yes:
		return "yes"
	case Inferred:
		return "inferred"
	default:
		return ""
	}
}
