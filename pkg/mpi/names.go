package mpi

// A large job has millions of operations, so these types are bytes and not strings.

func name(n uint8, names ...string) string {
	if n == 0 || int(n) > len(names) {
		return ""
	}
	return names[n-1]
}

func (k Kind) String() string { return name(uint8(k), "send", "receive", "probe", "message") }

func (s Status) String() string {
	return name(uint8(s), "pending", "matched", "complete", "cancelled", "inactive", "out-of-order")
}

func (m Mode) String() string { return name(uint8(m), "standard", "synchronous", "buffered", "ready") }

func (a Answer) String() string { return name(uint8(a), "no", "yes", "inferred") }
