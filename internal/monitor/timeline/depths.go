package timeline

import "github.com/rankscope/rankscope/pkg/snapshot"

// UnknownDepth is the depth of a queue that cannot be read.
const UnknownDepth = -1

// QueueDepths counts the application's open sends and receives, and its unexpected messages.
type QueueDepths struct {
	Sends, Receives, Unexpected int
}

// UnknownDepths gives the depths before any queue has been read.
func UnknownDepths() QueueDepths {
	return QueueDepths{Sends: UnknownDepth, Receives: UnknownDepth, Unexpected: UnknownDepth}
}

// DepthsOf counts over all communicators of a process.
func DepthsOf(process *snapshot.Process) QueueDepths {
	depths := UnknownDepths()
	communicators := process.Communicators()
	for i := range communicators {
		comm := &communicators[i]
		depths.Sends = addQueue(depths.Sends, &comm.Sends)
		depths.Receives = addQueue(depths.Receives, &comm.Receives)
		depths.Unexpected = addQueue(depths.Unexpected, &comm.Unexpected)
	}
	return depths
}

func addQueue(depth int, queue *snapshot.Queue) int {
	if queue.State == snapshot.Complete || queue.State == snapshot.Partial {
		depth = max(depth, 0)
	}
	for i := range queue.Items {
		if op := &queue.Items[i]; op.Open() && !op.Internal {
			depth++
		}
	}
	return depth
}

// Add sums up what is known. A depth stays unknown only if it is so on both sides.
func (d *QueueDepths) Add(other QueueDepths) {
	d.Sends = addDepths(d.Sends, other.Sends)
	d.Receives = addDepths(d.Receives, other.Receives)
	d.Unexpected = addDepths(d.Unexpected, other.Unexpected)
}

func addDepths(a, b int) int {
	switch {
	case a == UnknownDepth:
		return b
	case b == UnknownDepth:
		return a
	default:
		return a + b
	}
}
