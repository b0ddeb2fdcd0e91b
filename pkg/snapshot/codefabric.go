package snapshot

import "github.com/rankscope/rankscope/pkg/fabric"

func codeNode(c *coder, v, m *Node) {
	text(c, &v.Host, m.Host)
	moment(c, &v.Time, m.Time)
	list(c, &v.Ports, m.Ports, codePort)
}

func codePort(c *coder, v, m *fabric.Port) {
	text(c, &v.Device, m.Device)
	number(c, &v.Number, m.Number)
	text(c, &v.State, m.State)
	text(c, &v.PhysicalState, m.PhysicalState)
	text(c, &v.LinkLayer, m.LinkLayer)
	text(c, &v.Rate, m.Rate)
	list(c, &v.Counters, m.Counters, codeCounter)
}

func codeCounter(c *coder, v, m *fabric.Counter) {
	text(c, &v.Name, m.Name)
	number(c, &v.Value, m.Value)
	text(c, &v.Problem, m.Problem)
	flag(c, &v.Saturated, m.Saturated)
	flag(c, &v.Vendor, m.Vendor)
}
