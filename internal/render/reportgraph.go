package render

import (
	"fmt"
	"math"
	"slices"
)

const boxWidth, boxHeight = 232, 76

// drawing is the wait-for graph with its nodes on an ellipse, where a cycle looks like one.
type drawing struct {
	ViewBox string
	Width   int
	Boxes   []box
	Arrows  []string
	// Omitted counts the nodes for which there is no room.
	Omitted int
}

type box struct {
	X, Y                      float64
	State, Who, In, At, Title string
	// Process is where the first member stands in the snapshot, or -1.
	Process int
}

func shortened(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

func (r *reportPage) draw(g waitGraph) drawing {
	const most = 14
	d := drawing{Omitted: max(0, len(g.keys)-most)}
	for _, key := range g.keys[:len(g.keys)-d.Omitted] {
		group, state := g.values[key], string(key.state)
		if key.culprit {
			state = "culprit"
		}
		d.Boxes = append(d.Boxes, box{State: state, Who: group.who(), In: key.in, At: key.at, Title: joined(group.who(), key.in, key.at, key.doing), Process: r.places[group.members[0]]})
	}
	var edges [][2]int
	others, own := g.others(), len(d.Boxes)
	for _, e := range g.edges {
		if e.from < own && e.other != "" {
			edges = append(edges, [2]int{e.from, own + slices.Index(others, e.other)})
		} else if e.from < own && e.to < own {
			edges = append(edges, [2]int{e.from, e.to})
		}
	}
	for _, name := range others {
		d.Boxes = append(d.Boxes, box{State: "other", Who: name, Title: name, Process: -1})
	}
	d.place(edges)
	for _, e := range edges {
		d.Arrows = append(d.Arrows, arrow(d.Boxes[e[0]], d.Boxes[e[1]], slices.Contains(edges, [2]int{e[1], e[0]})))
	}
	return d
}

// place follows the waits, so that each box lies beside the one that it waits for.
func (d *drawing) place(edges [][2]int) {
	var order []int
	var visit func(int)
	visit = func(n int) {
		if slices.Contains(order, n) {
			return
		}
		order = append(order, n)
		for _, e := range edges {
			if e[0] == n {
				visit(e[1])
			}
		}
	}
	for n := range d.Boxes {
		visit(n)
	}
	count := float64(len(order))
	across, down := max(270, count*48), max(105, count*28)
	var left, top, right, bottom float64
	for i, n := range order {
		angle := 2 * math.Pi * (float64(i) - 0.5) / count
		b := &d.Boxes[n]
		if b.X, b.Y = math.Round(across*math.Sin(angle)), math.Round(-down*math.Cos(angle)); i == 0 {
			left, top, right, bottom = b.X, b.Y, b.X, b.Y
		}
		left, top, right, bottom = min(left, b.X), min(top, b.Y), max(right, b.X), max(bottom, b.Y)
		b.Who, b.In, b.At = shortened(b.Who, 24), shortened(b.In, 28), shortened(b.At, 30)
	}
	const margin = 12
	// A box that waits for itself has a loop above it.
	above := float64(margin)
	if slices.ContainsFunc(edges, func(e [2]int) bool { return e[0] == e[1] }) {
		above = 48
	}
	d.Width = int(right-left) + boxWidth + 2*margin
	d.ViewBox = fmt.Sprintf("%g %g %d %g", left-boxWidth/2-margin, top-boxHeight/2-above, d.Width, bottom-top+boxHeight+margin+above)
}

// arrow gives an SVG path from border to border. One that has a counterpart bends out of its way.
func arrow(from, to box, bends bool) string {
	if from == to {
		return fmt.Sprintf("M%g %g c0 -50 70 -50 70 -4", from.X-35, from.Y-boxHeight/2)
	}
	middleX, middleY := (from.X+to.X)/2, (from.Y+to.Y)/2
	if length := math.Hypot(to.X-from.X, to.Y-from.Y); bends {
		middleX, middleY = middleX+(to.Y-from.Y)*30/length, middleY-(to.X-from.X)*30/length
	}
	border := func(b box, gap float64) (x, y float64) {
		part := min((boxWidth/2+gap)/math.Abs(middleX-b.X), (boxHeight/2+gap)/math.Abs(middleY-b.Y))
		return b.X + part*(middleX-b.X), b.Y + part*(middleY-b.Y)
	}
	startX, startY := border(from, 0)
	endX, endY := border(to, 4)
	return fmt.Sprintf("M%.0f %.0f Q%.0f %.0f %.0f %.0f", startX, startY, middleX, middleY, endX, endY)
}
