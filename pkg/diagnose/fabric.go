package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/fabric"
)

// fabricEvidence continues a sentence with the links that are down and the errors that rise.
func (a *analysis) fabricEvidence() string {
	const shown = 3
	var down, rising []string
	nodes, meters := a.snapshot.Fabric()
	for _, node := range nodes {
		spare := slices.ContainsFunc(node.Ports, func(p fabric.Port) bool { return !p.Down() })
		for i := range node.Ports {
			port := &node.Ports[i]
			// Many adapters have a second port without a cable.
			if sent := port.Sent(); port.Down() && (!spare || sent == nil || sent.Value > 0) {
				down = append(down, fmt.Sprintf("the link of %v on %s is down (%s)", port, node.Host, port.State))
			}
			for _, counter := range port.Counters {
				if gain, _ := meters[node.Host].Gain(port, &counter); counter.Unit() == fabric.Errors && gain.Value > 0 {
					rising = append(rising, fmt.Sprintf("%s of %v on %s rose by %d", counter.Name, port, node.Host, gain.Value))
				}
			}
		}
	}
	facts := append(down, rising...)
	if len(facts) > shown {
		facts = append(facts[:shown], fmt.Sprintf("`rankscope fabric` shows %d more signs", len(facts)-shown))
	}
	if len(facts) == 0 {
		return ""
	}
	return ": " + strings.Join(facts, "; ")
}
