package view

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"slices"

	"github.com/rankscope/rankscope/internal/profile"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Sample is a stack as it is shown, from the outermost frame in, and how often one process was found there.
type Sample struct {
	Frames []Frame
	// Call is the MPI call that the thread was in, or empty.
	Call  string
	Count int
}

// Samples ranges over those of the ranks that are listed.
func Samples(report *profile.Report, o Options) iter.Seq2[*profile.Rank, Sample] {
	return func(yield func(*profile.Rank, Sample) bool) {
		shown := shownStacks{}
		for _, rank := range listedRanks(report, o) {
			for _, counted := range rank.Samples {
				frames := shown.framesOf(report, counted, o)
				if !yield(rank, Sample{Frames: frames, Call: counted.Call, Count: counted.Count}) {
					return
				}
			}
		}
	}
}

// shownStacks has the frames of the stacks that have been met.
type shownStacks map[pathKey][]Frame

func (s shownStacks) framesOf(report *profile.Report, counted snapshot.StackCount, o Options) []Frame {
	key := pathKey{stack: counted.Stack, call: counted.Call}
	if o.Logical {
		key.stack = counted.Logical
	}
	if s[key] == nil {
		s[key] = sampledFrames(&report.Stacks[key.stack], key.call, o)
	}
	return s[key]
}

func listedRanks(report *profile.Report, o Options) []*profile.Rank {
	return slices.DeleteFunc(slices.Clone(report.Ranks), func(rank *profile.Rank) bool {
		return !o.Lists(rank.Process)
	})
}

// sampledFrames names a function without a name after its module, as profilers do.
func sampledFrames(stack *snapshot.Stack, call string, o Options) []Frame {
	frames := shownFrames(stack, call, o)
	for i := range frames {
		if frames[i].Function == unnamedFunction && frames[i].Module != "" {
			frames[i].Function = "[" + path.Base(frames[i].Module) + "]"
		}
	}
	if len(frames) == 0 {
		return []Frame{{Function: "(no stack)"}}
	}
	return frames
}

// TimeNode is a function in the tree of samples. Each place that calls MPI has a node of its own.
type TimeNode struct {
	Function    string
	Application bool
	IsMPI       bool
	// Share is the part of all samples that it is in, and OwnShare the part in which it is innermost.
	Share, OwnShare float64
	Members         Members
	// Children have the largest first.
	Children []*TimeNode

	byKey map[Frame]*TimeNode
	// places counts samples by their line: those in which it is innermost if there are any, and else all.
	places, ownPlaces hottestPlace
	// shareOfRank is the part of the last member's samples, and largestShareOfRank the most of any member.
	shareOfRank, largestShareOfRank float64
}

type hottestPlace struct {
	counts map[string]int
	place  string
}

func (h *hottestPlace) add(place string, count int) {
	if h.counts == nil {
		h.counts = map[string]int{}
	}
	h.counts[place] += count
	if h.counts[place] > h.counts[h.place] {
		h.place = place
	}
}

// Place is the line at which the function was found most often.
func (n *TimeNode) Place() string {
	if 2*n.OwnShare >= n.Share || n.places.place == "" {
		return n.ownPlaces.place
	}
	return n.places.place
}

// MergeSamples gives a root that stands for all of them.
func MergeSamples(report *profile.Report, o Options) *TimeNode {
	root := &TimeNode{Function: "all", Share: 1}
	total := 0
	ofRank := map[*profile.Rank]int{}
	for rank, sample := range Samples(report, o) {
		total += sample.Count
		ofRank[rank] += sample.Count
	}
	for rank, sample := range Samples(report, o) {
		root.Members.add(rank.Process)
		node := root
		share := float64(sample.Count) / float64(total)
		place := ""
		for i, frame := range sample.Frames {
			node, place = node.child(frame, sample.Frames[:i], sample.Call)
			node.Share += share
			node.places.add(place, sample.Count)
			node.addMember(rank.Process, float64(sample.Count)/float64(ofRank[rank]))
		}
		node.OwnShare += share
		node.ownPlaces.add(place, sample.Count)
	}
	return root
}

// child also gives the place to show for the frame.
func (n *TimeNode) child(frame Frame, callers []Frame, call string) (*TimeNode, string) {
	key := Frame{Function: frame.Function, Application: frame.Application}
	place := frame.Place
	if frame.File != "" {
		place = fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
	} else if frame.Module != "" {
		place = path.Base(frame.Module)
	}
	isMPI := frame.Function == call
	if isMPI && len(callers) > 0 && callers[len(callers)-1].File != "" {
		caller := callers[len(callers)-1]
		place = fmt.Sprintf("from %s:%d", path.Base(caller.File), caller.Line)
		key.Place = place
	}
	if n.byKey == nil {
		n.byKey = map[Frame]*TimeNode{}
	}
	if n.byKey[key] == nil {
		n.byKey[key] = &TimeNode{
			Function:    frame.Function,
			Application: frame.Application,
			IsMPI:       isMPI || n.IsMPI && !frame.Application,
		}
		n.Children = append(n.Children, n.byKey[key])
	}
	return n.byKey[key], place
}

func (n *TimeNode) addMember(process *snapshot.Process, share float64) {
	if len(n.Members) == 0 || n.Members[len(n.Members)-1] != process {
		n.shareOfRank = 0
	}
	n.Members.add(process)
	n.shareOfRank += share
	n.largestShareOfRank = max(n.largestShareOfRank, n.shareOfRank)
}

// weight keeps what takes most of the time of one rank among thousands, which may be the one that holds them up.
func (n *TimeNode) weight() float64 {
	const discountOfOneRank = 10
	return max(n.Share, n.largestShareOfRank/discountOfOneRank)
}

// Prune sorts the tree below the node, and keeps its heaviest nodes. It reports whether it has dropped any.
func (n *TimeNode) Prune(most int, leastShare float64) (isCut bool) {
	// No node weighs more than its caller, and the stable sort leaves it behind that.
	all := n.descendants(nil)
	slices.SortStableFunc(all, func(a, b *TimeNode) int { return cmp.Compare(b.weight(), a.weight()) })
	kept := map[*TimeNode]bool{}
	for _, node := range all[:min(len(all), most)] {
		if node.weight() >= leastShare {
			kept[node] = true
		}
	}
	for _, node := range append(all, n) {
		node.Children = slices.DeleteFunc(node.Children, func(child *TimeNode) bool { return !kept[child] })
		slices.SortStableFunc(node.Children, func(a, b *TimeNode) int { return cmp.Compare(b.Share, a.Share) })
	}
	return len(kept) < len(all)
}

func (n *TimeNode) descendants(list []*TimeNode) []*TimeNode {
	for _, child := range n.Children {
		list = child.descendants(append(list, child))
	}
	return list
}
