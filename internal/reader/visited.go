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

// Circuit is the former name of Visited.
//
// Deprecated: use Visited.
type Circuit map[target.Address]bool

// Closes is the opposite of Visited.Add.
//
// Deprecated: use Visited.Add, which gives the opposite answer.
func (c Circuit) Closes(item target.Address) bool { return !Visited(c).Add(item) }
