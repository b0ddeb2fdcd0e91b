package snapshot

import "time"

var systemCallFields = record[SystemCall]{
	text("name", func(c *SystemCall) *string { return &c.Name }),
	flag("timed", func(c *SystemCall) *bool { return &c.Timed }),
	number("limit", func(c *SystemCall) *time.Duration { return &c.Limit }),
	text("channel", func(c *SystemCall) *string { return &c.Channel }),
	list("objects", objectFields, func(c *SystemCall) *[]Object { return &c.Objects }),
	flag("complete", func(c *SystemCall) *bool { return &c.Complete }),
	number("transferred", func(c *SystemCall) *uint64 { return &c.Transferred }),
}

var objectFields = record[Object]{
	text("kind", func(o *Object) *ObjectKind { return &o.Kind }),
	text("stream", func(o *Object) *string { return &o.Stream }),
	number("descriptor", func(o *Object) *int { return &o.Descriptor }),
	number("id", func(o *Object) *uint64 { return &o.ID }),
	text("path", func(o *Object) *string { return &o.Path }),
	text("mount", func(o *Object) *string { return &o.Mount }),
	text("file_system", func(o *Object) *string { return &o.FileSystem }),
	flag("unresolved", func(o *Object) *bool { return &o.Unresolved }),
	text("protocol", func(o *Object) *string { return &o.Protocol }),
	text("address", func(o *Object) *string { return &o.Address }),
	text("local", func(o *Object) *string { return &o.Local }),
	flag("listens", func(o *Object) *bool { return &o.Listens }),
	flag("writes", func(o *Object) *bool { return &o.Writes }),
	list("peers", peerFields, func(o *Object) *[]Peer { return &o.Peers }),
	flag("searched", func(o *Object) *bool { return &o.Searched }),
	flag("peers_complete", func(o *Object) *bool { return &o.PeersComplete }),
}

var peerFields = record[Peer]{
	number("pid", func(p *Peer) *int { return &p.PID }),
	text("command", func(p *Peer) *string { return &p.Command }),
	flag("launcher", func(p *Peer) *bool { return &p.Launcher }),
}
