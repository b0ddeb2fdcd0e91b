package diagnose

import "github.com/rankscope/rankscope/internal/base/slab"

// node is a condition, such as "this thread can act", "this rank can send" or "this message can arrive".
type node struct {
	// needs are the conditions that this one waits for: all of them, or one if anyOf is set. So a node without needs is
	// releasable, unless it is an anyOf.
	needs []*node
	anyOf bool
	// runnable says that the condition can come true whatever becomes of its needs.
	runnable bool
	// sink says why a chain of waits stops at a runnable node. If it is notASink, the blame passes on to the needs.
	sink sinkKind
	// lastResort marks a sink that counts only if there is no other.
	lastResort bool
	// blamesFirst says that the first need alone takes the blame. The others only keep the condition from being proven.
	blamesFirst bool
	// releasable is the result of reduce: the condition can still come true.
	releasable bool

	// unmet and firstWaiter are the state of reduce.
	unmet       int32
	firstWaiter int32
	// order, lowLink and component are the state of the search for knots. A component is known by its first node.
	order     int32
	lowLink   int32
	component *node

	// thread is set on a thread's own node. process is set on that too, on a rank's sender, and on most sinks.
	thread  *thread
	process *process
	// likelyReleaser, if not nil, takes the blame alone, although others could release the node too.
	likelyReleaser *node
	// detail is a phrase that describes a sink.
	detail string
}

// sinkKind says what stands at the end of a chain of waits, and can still act.
type sinkKind uint8

const (
	notASink sinkKind = iota
	// sinkWorking is a thread outside any known wait.
	sinkWorking
	// sinkPolling is a thread that tests for something again and again.
	sinkPolling
	// sinkStopped is a thread that a signal has stopped while its peers run.
	sinkStopped
	// sinkInFlight is a message, or a handshake, that is on its way.
	sinkInFlight
	// sinkMoving is a wait that is over, or that has changed between the passes.
	sinkMoving
	// sinkOutside is something that the job does not control: I/O, or another job.
	sinkOutside
	// sinkMissing is a process that could not be read.
	sinkMissing
	// sinkOpaque is state that could not be read or is not understood.
	sinkOpaque
)

// markSink makes a node the runnable end of a chain.
func (n *node) markSink(kind sinkKind) {
	n.runnable = true
	n.sink = kind
}

// blamedNeeds are those that lead to the culprits.
func (n *node) blamedNeeds() []*node {
	if n.blamesFirst {
		return n.needs[:1]
	}
	return n.needs
}

// graph is a wait-for graph. It keeps its nodes in blocks, so that they never move.
type graph struct {
	blocks [][]node
	memory slab.Pool[node]
}

func (g *graph) add(n node) *node {
	const blockSize = 64
	if len(g.blocks) == 0 || len(g.blocks[len(g.blocks)-1]) == blockSize {
		g.blocks = append(g.blocks, g.memory.Take(blockSize)[:0])
	}
	block := &g.blocks[len(g.blocks)-1]
	*block = append(*block, n)
	return &(*block)[len(*block)-1]
}

func (g *graph) nodes(yield func(*node) bool) {
	for _, block := range g.blocks {
		for i := range block {
			if !yield(&block[i]) {
				return
			}
		}
	}
}

func (g *graph) allOf(needs []*node) *node {
	if len(needs) == 1 {
		return needs[0]
	}
	return g.add(node{needs: needs})
}

func (g *graph) anyOf(needs []*node) *node {
	if len(needs) == 1 {
		return needs[0]
	}
	return g.add(node{anyOf: true, needs: needs})
}

// mayResolve is a condition that may come true by itself, and so is part of no deadlock. While it does not, it is
// blamed on another.
func (g *graph) mayResolve(blamed *node) *node {
	return g.add(node{runnable: true, needs: []*node{blamed}})
}

// addSink adds the end of a chain. The process may be nil, and the detail empty.
func (g *graph) addSink(kind sinkKind, p *process, detail string) *node {
	return g.add(node{runnable: true, sink: kind, process: p, detail: detail})
}
