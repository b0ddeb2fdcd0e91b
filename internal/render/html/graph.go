package html

import (
	"fmt"
	"math"
	"slices"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// The size of a box, in pixels. The template's rect has the same.
const (
	boxWidth  = 232
	boxHeight = 76
)

// drawing is the wait-for graph with its nodes on an ellipse, where a cycle looks like one.
type drawing struct {
	ViewBox string
	Width   int
	Boxes   []box
	// Arrows are SVG paths.
	Arrows []string
	// Omitted counts the nodes for which there is no room.
	Omitted int
}

type point struct {
	X, Y float64
}

type box struct {
	// point is the box's centre.
	point
	State, Who, In, At, Title string
	// Via is the library call, which gets a line of its own.
	Via string
	// Process is the index of the first member in the snapshot's last pass, or noProcess.
	Process int
}

const noProcess = -1

// edge joins two boxes, given by index.
type edge struct {
	from, to int
}

func drawGraph(graph view.WaitGraph, s *snapshot.Snapshot) drawing {
	const maxNodes = 14
	nodes := graph.Nodes[:min(len(graph.Nodes), maxNodes)]
	d := drawing{Omitted: len(graph.Nodes) - len(nodes)}
	for _, node := range nodes {
		d.Boxes = append(d.Boxes, nodeBox(node, s))
	}
	for _, name := range graph.Placeholders() {
		d.Boxes = append(d.Boxes, box{State: "other", Who: name, Title: name, Process: noProcess})
	}
	edges := edgesBetweenBoxes(graph, len(nodes))
	d.placeOnEllipse(edges)
	d.fitViewBox(edges)
	for _, e := range edges {
		d.Arrows = append(d.Arrows, d.arrow(e, edges))
	}
	return d
}

func nodeBox(node *view.ThreadGroup, s *snapshot.Snapshot) box {
	// This many characters fit each line of a box.
	const whoWidth, inWidth, atWidth = 24, 28, 30
	state := string(node.State)
	if node.Culprit {
		state = stateCulprit
	}
	who := node.Who()
	line := node.UserLine()
	site := snapshot.UserLine{Site: line.Site}
	return box{
		State:   state,
		Who:     shorten(who, whoWidth),
		In:      shorten(node.In, inWidth),
		At:      shorten(view.OrDash(site.String()), atWidth),
		Via:     shorten(line.Call.String(), atWidth),
		Title:   view.JoinCells(who, node.In, node.At, node.Doing),
		Process: processIndex(s, node.Members[0]),
	}
}

// processIndex gives 0 for a copy of a process, which the verdict on a crashed job has of the ranks that live on.
func processIndex(s *snapshot.Snapshot, process *snapshot.Process) int {
	processes := s.Latest()
	for i := range processes {
		if &processes[i] == process {
			return i
		}
	}
	return 0
}

// edgesBetweenBoxes drops the edges of omitted nodes. The boxes of the placeholders follow those of the nodes.
func edgesBetweenBoxes(graph view.WaitGraph, shownNodes int) []edge {
	placeholders := graph.Placeholders()
	var edges []edge
	for _, e := range graph.Edges {
		switch {
		case e.From >= shownNodes:
			continue
		case e.Placeholder != "":
			edges = append(edges, edge{from: e.From, to: shownNodes + slices.Index(placeholders, e.Placeholder)})
		case e.To < shownNodes:
			edges = append(edges, edge{from: e.From, to: e.To})
		}
	}
	return edges
}

// placeOnEllipse follows the waits, so that each box lies beside the one that it waits for.
func (d *drawing) placeOnEllipse(edges []edge) {
	var order []int
	for start := range d.Boxes {
		order = appendDepthFirst(order, start, edges)
	}
	count := float64(len(order))
	radiusX := max(270, count*48)
	radiusY := max(105, count*28)
	for position, index := range order {
		// Half a step back, so that the first two boxes are level at the top.
		angle := 2 * math.Pi * (float64(position) - 0.5) / count
		d.Boxes[index].X = math.Round(radiusX * math.Sin(angle))
		d.Boxes[index].Y = math.Round(-radiusY * math.Cos(angle))
	}
}

func appendDepthFirst(order []int, index int, edges []edge) []int {
	if slices.Contains(order, index) {
		return order
	}
	order = append(order, index)
	for _, e := range edges {
		if e.from == index {
			order = appendDepthFirst(order, e.to, edges)
		}
	}
	return order
}

func (d *drawing) fitViewBox(edges []edge) {
	const margin, loopHeight = 12, 48
	// A box that waits for itself has a loop above it.
	topMargin := float64(margin)
	if slices.ContainsFunc(edges, func(e edge) bool { return e.from == e.to }) {
		topMargin = loopHeight
	}
	topLeft, bottomRight := d.extremeCentres()
	d.Width = int(bottomRight.X-topLeft.X) + boxWidth + 2*margin
	height := bottomRight.Y - topLeft.Y + boxHeight + margin + topMargin
	left := topLeft.X - boxWidth/2 - margin
	top := topLeft.Y - boxHeight/2 - topMargin
	d.ViewBox = fmt.Sprintf("%g %g %d %g", left, top, d.Width, height)
}

func (d *drawing) extremeCentres() (topLeft, bottomRight point) {
	if len(d.Boxes) == 0 {
		return point{}, point{}
	}
	topLeft = d.Boxes[0].point
	bottomRight = d.Boxes[0].point
	for _, b := range d.Boxes {
		topLeft = point{X: min(topLeft.X, b.X), Y: min(topLeft.Y, b.Y)}
		bottomRight = point{X: max(bottomRight.X, b.X), Y: max(bottomRight.Y, b.Y)}
	}
	return topLeft, bottomRight
}

// arrow gives an SVG path from border to border. One that has a counterpart bends out of its way.
func (d *drawing) arrow(e edge, edges []edge) string {
	const bend, gapBeforeHead = 30, 4
	from := d.Boxes[e.from].point
	to := d.Boxes[e.to].point
	if e.from == e.to {
		return fmt.Sprintf("M%g %g c0 -50 70 -50 70 -4", from.X-35, from.Y-boxHeight/2)
	}
	control := point{X: (from.X + to.X) / 2, Y: (from.Y + to.Y) / 2}
	if slices.Contains(edges, edge{from: e.to, to: e.from}) {
		length := math.Hypot(to.X-from.X, to.Y-from.Y)
		control.X += (to.Y - from.Y) * bend / length
		control.Y -= (to.X - from.X) * bend / length
	}
	start := borderPoint(from, control, 0)
	end := borderPoint(to, control, gapBeforeHead)
	return fmt.Sprintf("M%.0f %.0f Q%.0f %.0f %.0f %.0f", start.X, start.Y, control.X, control.Y, end.X, end.Y)
}

// borderPoint is where a line from a box's centre towards a point has left the box by a gap.
func borderPoint(centre, towards point, gap float64) point {
	dx := towards.X - centre.X
	dy := towards.Y - centre.Y
	fraction := min((boxWidth/2+gap)/math.Abs(dx), (boxHeight/2+gap)/math.Abs(dy))
	return point{X: centre.X + fraction*dx, Y: centre.Y + fraction*dy}
}
