package reader

import "github.com/rankscope/rankscope/pkg/target"

// Visited has the items that a walk has passed. It finds a cycle in a list that has no back links to check.
type Visited map[target.Address]bool

// Add records an item, and reports whether it is new. If it is not, the list has a cycle.
func (v Visited) Add(item target.Address) bool {
	seen := v[item]
	v[item] = true
	return !seen
}
