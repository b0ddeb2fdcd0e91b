// Package simjob simulates the snapshots of very large hung jobs, as Open MPI's ob1 would give them unless a shape
// says otherwise.
//
// What differs by chance between real ranks is random here too, so that the
// snapshots are as hard to compress. Each node has a fixed seed.
package simjob

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// RanksPerNode is the number of ranks on each simulated node.
const RanksPerNode = 100

// Shape is one way to hang.
type Shape struct {
	Name string
	// Culprits are those of a job of some size.
	Culprits func(size int) []int
	// hang puts one rank into its part of the hang.
	hang func(*rank)
	// passes is the least number that confirms it.
	passes int
}

// Shapes lists the hangs.
func Shapes() []Shape {
	return []Shape{
		{Name: "ring", Culprits: ringCulprits, hang: ring, passes: 2},
		{Name: "skipped-collective", Culprits: skippedCollectiveCulprits, hang: skippedCollective, passes: 2},
		{Name: "halo", Culprits: haloCulprits, hang: halo, passes: 2},
		{Name: "mpich", Culprits: skippedCollectiveCulprits, hang: skippedCollectiveOnMPICH, passes: mpichPasses},
		{Name: "hybrid", Culprits: ringCulprits, hang: hybridRing, passes: 2},
	}
}

// Job merges a snapshot of each node, with the passes that confirm a deadlock.
// Its size is a multiple of [RanksPerNode].
func (s Shape) Job(size int) (*snapshot.Snapshot, error) {
	var parts []*snapshot.Snapshot
	for number := range size / RanksPerNode {
		part, err := newNode(number, size).capture(s)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	merged, err := snapshot.Merge(parts...)
	if err != nil {
		return nil, err
	}
	// As with --slurm, each pass waits for the last on all nodes.
	for i := range merged.Passes {
		merged.Passes[i].Overlaps = false
	}
	return merged, nil
}

// node is one host, whose ranks are sampled one after another.
type node struct {
	builder   snapshot.Builder
	random    *rand.Rand
	host      string
	firstRank int
	jobSize   int
	lastPID   int
	now       time.Time
}

func newNode(number, jobSize int) *node {
	random := rand.New(rand.NewPCG(uint64(number), 1))
	return &node{
		random:    random,
		host:      fmt.Sprintf("node%05d", number),
		firstRank: number * RanksPerNode,
		jobSize:   jobSize,
		lastPID:   2000 + random.IntN(4_000_000),
		now:       time.Unix(1_800_000_000, random.Int64N(2e9)),
	}
}

func (n *node) upTo(most time.Duration) time.Duration {
	return time.Duration(n.random.Int64N(int64(most)))
}

func (n *node) capture(shape Shape) (*snapshot.Snapshot, error) {
	pass := make([]snapshot.Process, RanksPerNode)
	for i := range pass {
		pass[i] = n.sample(shape, n.firstRank+i)
	}
	for range shape.passes {
		next := make([]snapshot.Process, RanksPerNode)
		for i := range next {
			next[i] = n.sampleAgain(pass[i])
		}
		if err := n.builder.AddPass(pass); err != nil {
			return nil, err
		}
		pass = next
	}
	taken := n.builder.Snapshot()
	taken.Arch = target.AMD64
	return taken, nil
}

func (n *node) sample(shape Shape, number int) snapshot.Process {
	n.lastPID += 1 + n.random.IntN(4)
	n.now = n.now.Add(n.upTo(3 * time.Millisecond))
	r := newRank(n, number)
	shape.hang(r)
	r.Time = n.now
	r.Paused = n.upTo(time.Millisecond)
	r.mainThread().CPUTime = time.Hour + n.upTo(10*time.Second)
	sleepers := r.Threads[1:]
	for i := range sleepers {
		sleepers[i].CPUTime = n.upTo(20 * time.Millisecond)
	}
	return r.Process
}

// sampleAgain is a second later. The main thread has spun for most of that time, and nothing else has changed.
func (n *node) sampleAgain(p snapshot.Process) snapshot.Process {
	p.Time = p.Time.Add(time.Second + n.upTo(50*time.Millisecond))
	p.Paused = n.upTo(time.Millisecond)
	p.Threads = slices.Clone(p.Threads)
	p.Threads[0].CPUTime += 900*time.Millisecond + n.upTo(100*time.Millisecond)
	return p
}
