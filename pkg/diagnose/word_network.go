package diagnose

import (
	"cmp"
	"fmt"
)

// These complete "unless a message is held up in ...".
const (
	placeInSocket     = "a socket"
	placeOnUnreadNode = "a socket that a rank has left behind on another node"
	placeBetweenCores = "the network between the nodes"
)

// phrase completes "a message ...".
func (l *link) phrase() string {
	switch {
	case l.ofLauncher:
		return "of the launcher's"
	case l.from == nil && l.to == nil:
		return "between nodes"
	case l.from == nil:
		return "to " + l.to.name()
	case l.to == nil, l.isLoop():
		return phraseFrom(l.from)
	default:
		return phraseBetween(l.to, l.from.Rank)
	}
}

// describe is a clause on what waits, and where.
func (l *link) describe() string {
	if l.ofLauncher {
		return fmt.Sprintf("%d bytes wait in TCP at the launcher of %s", l.bytes, l.from.name())
	}
	from := "a socket that has been closed or was not read"
	if l.from != nil {
		from = l.from.name()
	}
	to := "another node"
	if l.to != nil {
		to = l.to.name()
	}
	switch l.bytes {
	case 0:
		return fmt.Sprintf("a TCP connection from %s to %s is still being made", from, to)
	case 1:
		return fmt.Sprintf("1 byte waits in TCP from %s to %s", from, to)
	default:
		return fmt.Sprintf("%d bytes wait in TCP from %s to %s", l.bytes, from, to)
	}
}

// signsInSockets has a clause for each of the first links, and one for the rest.
func (w *writer) signsInSockets() []string {
	links := w.network.links
	var signs []string
	for _, l := range links[:min(len(links), shownSteps)] {
		signs = append(signs, l.describe())
	}
	if more := len(links) - len(signs); more > 0 {
		signs = append(signs, fmt.Sprintf("so it is on %d more links", more))
	}
	return signs
}

// adviceOnSockets needs a link.
func (w *writer) adviceOnSockets() string {
	l := w.network.links[0]
	place := "on each node"
	if p := cmp.Or(l.from, l.to); p != nil && p.Host != "" {
		place = "on " + p.Host
	}
	return "The link is slow or cut, so suspect the network before the program. `ss -tnoi` " + place +
		" shows the connection."
}

// explainDoubtedDeadlock tells the deadlock first, and then what keeps it from being one.
func (w *writer) explainDoubtedDeadlock() {
	w.explainDeadlock()
	w.addFinding(Transport,
		"this is a deadlock, unless a message is held up in "+w.network.unseen+w.networkEvidence(),
		"Nothing counts these messages, so a slow or cut link would look the same. "+
			"If the network is sound, the bug is in the program.")
}
