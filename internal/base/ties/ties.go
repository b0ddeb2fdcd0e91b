// Package ties groups things that share a name, directly or through others.
package ties

import "slices"

// Groups takes the names of each thing, and gives the indexes of the things in each group. Both the groups and their
// members are in the order of the things. The empty name ties nothing.
func Groups(names [][]string) [][]int {
	bearers := map[string][]int{}
	for thing, its := range names {
		for _, name := range its {
			bearers[name] = append(bearers[name], thing)
		}
	}
	delete(bearers, "")

	var groups [][]int
	isGrouped := make([]bool, len(names))
	for first := range names {
		var group []int
		for pending := []int{first}; len(pending) > 0; pending = pending[1:] {
			thing := pending[0]
			if isGrouped[thing] {
				continue
			}
			isGrouped[thing] = true
			group = append(group, thing)
			for _, name := range names[thing] {
				pending = append(pending, bearers[name]...)
				delete(bearers, name)
			}
		}
		if len(group) > 0 {
			slices.Sort(group)
			groups = append(groups, group)
		}
	}
	return groups
}

// Among keeps only the names that are sought. Things then stay apart that merely happen to have one name.
func Among(names [][]string, sought []string) [][]string {
	isSought := map[string]bool{}
	for _, name := range sought {
		isSought[name] = true
	}
	kept := make([][]string, len(names))
	for thing, its := range names {
		kept[thing] = slices.DeleteFunc(slices.Clone(its), func(name string) bool { return !isSought[name] })
	}
	return kept
}
