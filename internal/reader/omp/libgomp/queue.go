package libgomp

import (
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// Values of enum priority_queue_type. Each kind of queue links its tasks through a node of its own.
const (
	teamQueue = iota
	childrenQueue
	taskgroupQueue
	queueKinds
)

// tasksInQueue lists the tasks of a priority queue, as far as its walk goes.
func (s *sample) tasksInQueue(queue layout.Cursor, kind int64) []target.Address {
	f := s.Fields
	nodeOffset := f.Task.Nodes.Offset + kind*f.Node.Whole.Size
	var tasks []target.Address
	for _, first := range s.ringsOf(queue) {
		// One task more than the limit shows the caller that the limit is reached.
		for node := first; node.Address() != 0 && len(tasks) <= openmp.MaxTasks; {
			next := node.Follow(f.Node.Next)
			if next.Pointer(f.Node.Previous) != node.Address() {
				next.Fail("the queue's link", openmp.Inconsistent("it does not lead back"))
				return tasks
			}
			tasks = append(tasks, node.Address().Add(-nodeOffset))
			if next.Address() == first.Address() {
				break
			}
			node = next
		}
	}
	return tasks
}

// ringsOf gives the first node of each priority. A queue has a ring for priority 0, or a tree of rings.
func (s *sample) ringsOf(queue layout.Cursor) []layout.Cursor {
	f := s.Fields
	rings := []layout.Cursor{queue.Follow(f.Queue.First)}
	pending := []layout.Cursor{queue.Follow(f.Queue.Tree)}
	for len(pending) > 0 && len(rings) < openmp.MaxTasks {
		tree := pending[0]
		pending = pending[1:]
		if tree.Address() != 0 {
			rings = append(rings, tree.Follow(f.Tree.First))
			pending = append(pending, tree.Follow(f.Tree.Left), tree.Follow(f.Tree.Right))
		}
	}
	return rings
}
