package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// networkEvidence continues a sentence with the cause that the fabric shows, or else with what waits in the sockets.
func (w *writer) networkEvidence() string {
	signs := signsInFabric(w.snapshot)
	if len(signs) == 0 {
		signs = w.signsInSockets()
	}
	if len(signs) == 0 {
		return ""
	}
	return ": " + strings.Join(signs, "; ")
}

// signsInFabric are the links that are down and the errors that rise.
func signsInFabric(s *snapshot.Snapshot) []string {
	nodes, meters := s.Fabric()
	var signs []string
	for _, node := range nodes {
		signs = append(signs, linksDown(node)...)
	}
	for _, node := range nodes {
		signs = append(signs, risingErrors(node, meters[node.Host])...)
	}
	if more := len(signs) - shownSteps; more > 0 {
		signs = append(signs[:shownSteps], fmt.Sprintf("`rankscope fabric` shows %d more signs", more))
	}
	return signs
}

func linksDown(node snapshot.Node) []string {
	anyUp := slices.ContainsFunc(node.Ports, func(port fabric.Port) bool { return !port.Down() })
	var signs []string
	for i := range node.Ports {
		port := &node.Ports[i]
		sent := port.Sent()
		// Many adapters have a second port without a cable.
		isSpare := anyUp && sent != nil && sent.Value == 0
		if port.Down() && !isSpare {
			signs = append(signs, fmt.Sprintf("the link of %v on %s is down (%s)", port, node.Host, port.State))
		}
	}
	return signs
}

func risingErrors(node snapshot.Node, meter *fabric.Meter) []string {
	var signs []string
	for i := range node.Ports {
		port := &node.Ports[i]
		for _, counter := range port.Counters {
			gain, _ := meter.Gain(port, &counter)
			if counter.Unit() == fabric.Errors && gain.Value > 0 {
				sign := fmt.Sprintf("%s of %v on %s rose by %d", counter.Name, port, node.Host, gain.Value)
				signs = append(signs, sign)
			}
		}
	}
	return signs
}
