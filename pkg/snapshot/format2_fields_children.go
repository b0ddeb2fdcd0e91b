package snapshot

var childFields = record[Child]{
	nested("process", processFields, func(c *Child) *Process { return &c.Process }),
	number("parent", func(c *Child) *int { return &c.Parent }),
	flag("all_kin_read", func(c *Child) *bool { return &c.AllKinRead }),
}
