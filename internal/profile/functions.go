package profile

// This file finds the function in which some ranks spend more time than the others.

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Excess is a function that takes some ranks longer than the others.
type Excess struct {
	// Site has the line at which they were found most often.
	Site snapshot.Site
	// Callee is the function outside the user's code that most of that time is in, or empty.
	Callee string
	// Share is the part of their threads' time in it, and OthersShare that of the other ranks.
	Share, OthersShare float64
}

// functionTable has what is needed of each stack of a profile.
type functionTable []stackFunctions

type stackFunctions struct {
	// sites has each of the user's functions once, the innermost first.
	sites  []snapshot.Site
	callee string
	isIdle bool
}

func newFunctionTable(profile *snapshot.Profile) functionTable {
	table := make(functionTable, len(profile.Stacks))
	for i := range profile.Stacks {
		table[i] = functionsOf(profile.Stacks[i].Frames)
	}
	return table
}

func functionsOf(frames []snapshot.Frame) stackFunctions {
	functions := stackFunctions{isIdle: len(frames) == 0 || frames[0].InOpenMP}
	seen := map[string]bool{}
	for i, frame := range frames {
		if !frame.IsUsers() {
			continue
		}
		if len(functions.sites) == 0 && i > 0 {
			functions.callee = frames[i-1].Function
		}
		site := frame.Site
		site.Function = cmp.Or(site.Function, path.Base(frame.Module))
		if !seen[site.Function] {
			functions.sites = append(functions.sites, site)
		}
		seen[site.Function] = true
	}
	return functions
}

// work ranges over the samples of some ranks that are not of a wait. It gives each its share of all their samples.
func (t functionTable) work(ranks []*Rank, visit func(functions *stackFunctions, share float64)) {
	total := 0
	for _, rank := range ranks {
		for _, sample := range rank.Samples {
			total += sample.Count
		}
	}
	for _, rank := range ranks {
		for _, sample := range rank.Samples {
			functions := &t[sample.Stack]
			if !functions.isIdle && (sample.Call == "" || !isCommunication(sample.Call)) {
				visit(functions, float64(sample.Count)/float64(total))
			}
		}
	}
}

// sharesOf counts a function with all that it calls.
func (t functionTable) sharesOf(ranks []*Rank) map[string]float64 {
	shares := map[string]float64{}
	t.work(ranks, func(functions *stackFunctions, share float64) {
		for _, site := range functions.sites {
			shares[site.Function] += share
		}
	})
	return shares
}

// excessOf picks the innermost function that has more than half of the largest excess.
func (t functionTable) excessOf(ranks []*Rank, usual map[string]float64) Excess {
	shares := t.sharesOf(ranks)
	largest := 0.0
	for function, share := range shares {
		largest = max(largest, share-usual[function])
	}
	if largest == 0 {
		return Excess{}
	}
	innermost := map[string]float64{}
	t.work(ranks, func(functions *stackFunctions, share float64) {
		i := slices.IndexFunc(functions.sites, func(site snapshot.Site) bool {
			return shares[site.Function]-usual[site.Function] > largest/2
		})
		if i >= 0 {
			innermost[functions.sites[i].Function] += share
		}
	})
	// A caller is innermost only in the samples that its callees leave, so it comes after them.
	candidates := slices.Sorted(maps.Keys(innermost))
	function := slices.MinFunc(candidates, func(a, b string) int {
		byCallees := cmp.Compare(shares[a]-innermost[a], shares[b]-innermost[b])
		byExcess := cmp.Compare(usual[a]-shares[a], usual[b]-shares[b])
		return cmp.Or(byCallees, byExcess)
	})
	excess := Excess{Share: shares[function], OthersShare: usual[function]}
	excess.Site, excess.Callee = t.hottestPlace(ranks, function, excess.Share)
	return excess
}

func (t functionTable) hottestPlace(ranks []*Rank, function string, whole float64) (snapshot.Site, string) {
	sites := map[snapshot.Site]float64{}
	callees := map[string]float64{}
	var hottest snapshot.Site
	callee := ""
	t.work(ranks, func(functions *stackFunctions, share float64) {
		i := slices.IndexFunc(functions.sites, func(site snapshot.Site) bool { return site.Function == function })
		if i < 0 {
			return
		}
		site := functions.sites[i]
		sites[site] += share
		if sites[site] > sites[hottest] {
			hottest = site
		}
		callees[functions.callee] += share
		if callees[functions.callee] > whole/2 {
			callee = functions.callee
		}
	})
	return hottest, callee
}

// MostlyIn gives for each rank the MPI call, or else the user's innermost function, that its threads were in most.
func (r *Report) MostlyIn() []string {
	functions := newFunctionTable(r.Profile)
	places := make([]string, len(r.Ranks))
	for i, rank := range r.Ranks {
		counts := map[string]int{}
		for _, sample := range rank.Samples {
			place := sample.Call
			if stack := &functions[sample.Stack]; place == "" && !stack.isIdle && len(stack.sites) > 0 {
				place = stack.sites[0].Function
			}
			counts[place] += sample.Count
			if place != "" && (places[i] == "" || counts[place] > counts[places[i]]) {
				places[i] = place
			}
		}
	}
	return places
}
