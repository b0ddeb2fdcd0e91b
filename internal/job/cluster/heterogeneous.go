package cluster

// A heterogeneous job is several Slurm jobs, its components, with one series of steps. One step can span them, so
// the nodes of all are asked, whichever is named.

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/base/hostlist"
)

// Leader gives the id of the whole job: for a component, that of the first.
func (a *Allocation) Leader() string {
	leader, _, isComponent := strings.Cut(a.DisplayID, "+")
	if isComponent {
		return leader
	}
	return a.ID
}

func (a *Allocation) isComponent() bool { return strings.Contains(a.DisplayID, "+") }

// offset is a component's number for srun's --het-group.
func (a *Allocation) offset() int {
	_, number, _ := strings.Cut(a.DisplayID, "+")
	offset, _ := strconv.Atoi(number)
	return offset
}

// findHeterogeneous takes what squeue has listed for the id: all components, or only the one that has that number.
func findHeterogeneous(ctx context.Context, id string, found []Allocation) (*Allocation, error) {
	leader := found[0].Leader()
	if number, _, _ := strings.Cut(id, "+"); number != leader {
		all, err := listJob(ctx, leader)
		if err != nil {
			return nil, err
		}
		found = all
	}
	return joinComponents(id, found)
}

// joinComponents makes one allocation of them, and notes the one that an id names.
func joinComponents(id string, components []Allocation) (*Allocation, error) {
	if len(components) == 0 {
		return nil, noSuchJob(id)
	}
	slices.SortFunc(components, func(a, b Allocation) int { return a.offset() - b.offset() })
	whole := components[0]
	whole.ID = whole.Leader()
	whole.components = make([]string, components[len(components)-1].offset()+1)
	whole.componentOf = map[string]int{}
	for _, component := range components {
		whole.components[component.offset()] = component.ID
		if err := whole.addNodesOf(component); err != nil {
			return nil, err
		}
	}
	if id == whole.ID {
		return &whole, checkRunning(id, &whole)
	}

	named := slices.IndexFunc(components, func(a Allocation) bool { return id == a.DisplayID || id == a.ID })
	if named < 0 {
		last := components[len(components)-1]
		return nil, fmt.Errorf("there is no Slurm job %s. The components are %s to %s",
			id, whole.DisplayID, last.DisplayID)
	}
	if err := checkRunning(id, &components[named]); err != nil {
		return nil, err
	}
	whole.namedNodes, _ = hostlist.Parse(components[named].NodeList)
	return &whole, nil
}

// addNodesOf leaves out a component that has been cancelled, and a node that an earlier one has too.
func (a *Allocation) addNodesOf(component Allocation) error {
	if component.State != stateRunning {
		return nil
	}
	nodes, err := hostlist.Parse(component.NodeList)
	for _, node := range nodes {
		if _, isKnown := a.componentOf[node]; !isKnown {
			a.componentOf[node] = component.offset()
			a.Nodes = append(a.Nodes, node)
		}
	}
	return err
}

// jobIDs lists those that the job's processes can have. It is empty outside Slurm.
func (a *Allocation) jobIDs() []string {
	switch {
	case a.ID == "":
		return nil
	case len(a.components) == 0:
		return []string{a.ID}
	default:
		return slices.DeleteFunc(slices.Clone(a.components), func(id string) bool { return id == "" })
	}
}

// isOnNamedComponent holds for any job if no single component is named.
func (a *Allocation) isOnNamedComponent(job Job, replies map[string]*Reply) bool {
	hasPart := func(node string) bool { return replies[node] != nil && replies[node].lists(job.Key) }
	return a.namedNodes == nil || slices.ContainsFunc(a.namedNodes, hasPart)
}
