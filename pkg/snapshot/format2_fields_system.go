package snapshot

var systemCallFields = record[SystemCall]{
	text("name", func(c *SystemCall) *string { return &c.Name }),
	flag("timed", func(c *SystemCall) *bool { return &c.Timed }),
	text("channel", func(c *SystemCall) *string { return &c.Channel }),
	list("objects", objectFields, func(c *SystemCall) *[]Object { return &c.Objects }),
}

var objectFields = record[Object]{
	text("kind", func(o *Object) *ObjectKind { return &o.Kind }),
	text("stream", func(o *Object) *string { return &o.Stream }),
	text("path", func(o *Object) *string { return &o.Path }),
	text("mount", func(o *Object) *string { return &o.Mount }),
	text("file_system", func(o *Object) *string { return &o.FileSystem }),
	text("address", func(o *Object) *string { return &o.Address }),
	flag("writes", func(o *Object) *bool { return &o.Writes }),
	list("peers", peerFields, func(o *Object) *[]Peer { return &o.Peers }),
}

var peerFields = record[Peer]{
	number("pid", func(p *Peer) *int { return &p.PID }),
	text("command", func(p *Peer) *string { return &p.Command }),
}
