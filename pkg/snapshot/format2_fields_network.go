package snapshot

var networkFields = record[Network]{
	// Without the essential fields here, a message that the network holds up could pass for a deadlock.
	essential(text("unseen", func(n *Network) *string { return &n.Unseen })),
	flag("unseen_to_all", func(n *Network) *bool { return &n.UnseenToAll }),
	optional("sockets", socketsFields, func(n *Network) **Sockets { return &n.Sockets }),
}

var socketsFields = record[Sockets]{
	number("namespace", func(s *Sockets) *uint64 { return &s.Namespace }),
	numbers("listening", func(s *Sockets) *[]uint16 { return &s.Listening }),
	list("connections", connectionFields, func(s *Sockets) *[]Connection { return &s.Connections }),
	list("orphans", connectionFields, func(s *Sockets) *[]Connection { return &s.Orphans }),
	number("stuck_at_launcher", func(s *Sockets) *int { return &s.StuckAtLauncher }),
	number("carried", func(s *Sockets) *uint64 { return &s.Carried }),
}

var connectionFields = record[Connection]{
	number("id", func(c *Connection) *uint64 { return &c.ID }),
	number("local_port", func(c *Connection) *uint16 { return &c.LocalPort }),
	number("remote_port", func(c *Connection) *uint16 { return &c.RemotePort }),
	flag("leaves", func(c *Connection) *bool { return &c.Leaves }),
	essential(flag("opening", func(c *Connection) *bool { return &c.Opening })),
	flag("ended", func(c *Connection) *bool { return &c.Ended }),
	flag("blocking", func(c *Connection) *bool { return &c.Blocking }),
	flag("retried", func(c *Connection) *bool { return &c.Retried }),
	essential(number("unacknowledged", func(c *Connection) *int { return &c.Unacknowledged })),
	number("unread", func(c *Connection) *int { return &c.Unread }),
}
