package render

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/trace"
)

// A page holds the end of a long trace, which is where a hang is.
const mostLanes, mostSlices, mostArrows = 256, 60_000, 10_000

// Timeline is a [trace.Writer] that keeps what a report draws.
type Timeline struct {
	*trace.Pairer
	lanes map[laneKey]int
	// first has each container's first lane, or that of a container inside it.
	first  map[*trace.Container]int
	order  map[*trace.Container]int
	values map[string]int
	links  []trace.Span
	data   timelineData
}

type laneKey struct {
	container *trace.Container
	kind      *trace.Type
}

type timelineData struct {
	Start, End float64
	Lanes      []laneData
	Values     []string
	// A slice is its lane, value, depth, start and end. An arrow is two lanes and two times, where -1 is no lane.
	Slices [][5]float64
	Arrows [][4]float64
	Notes  []string
	// Cut says that earlier intervals or further lanes are left out.
	Cut bool
}

type laneData struct {
	Name, Type string
	Order      int
}

// NewTimeline starts an empty one.
func NewTimeline(report trace.Report) *Timeline {
	t := &Timeline{lanes: map[laneKey]int{}, first: map[*trace.Container]int{}, order: map[*trace.Container]int{}, values: map[string]int{}}
	t.Pairer = trace.NewPairer(t.add, report)
	return t
}

// Write implements [trace.Writer].
func (t *Timeline) Write(e *trace.Event) error {
	if t.Add(e) && e.Kind == trace.CreateContainer && len(t.order) < 1<<20 {
		if t.order[e.Container] = len(t.order); len(t.order) == 1 {
			t.data.Start = e.Time
		}
	}
	return nil
}

func (t *Timeline) add(s *trace.Span) {
	switch s.Type.Kind {
	case trace.DefineLinkType:
		if t.links = append(t.links, *s); len(t.links) == 2*mostArrows {
			t.links = slices.Delete(t.links, 0, mostArrows)
			t.cutAt(min(t.links[0].Start, t.links[0].End))
		}
	case trace.DefineEventType:
		if s.Container.Parent == nil && s.Type.Name != "unpaired" && len(t.data.Notes) < 8 {
			t.data.Notes = append(t.data.Notes, Printable(s.Type.Name+": "+s.Value))
		}
	case trace.DefineStateType:
		lane, known := t.lane(s)
		if !known {
			t.data.Cut = true
			return
		}
		if _, known := t.values[s.Value]; !known && len(t.values) < mostSlices {
			t.values[s.Value], t.data.Values = len(t.values), append(t.data.Values, Printable(s.Value))
		}
		if t.data.Slices = append(t.data.Slices, [5]float64{float64(lane), float64(t.values[s.Value]), float64(s.Depth), s.Start, s.End}); len(t.data.Slices) == 2*mostSlices {
			t.data.Slices = slices.Delete(t.data.Slices, 0, mostSlices)
			t.cutAt(t.data.Slices[0][4])
		}
	}
}

func (t *Timeline) cutAt(time float64) { t.data.Start, t.data.Cut = max(t.data.Start, time), true }

func (t *Timeline) lane(s *trace.Span) (int, bool) {
	key := laneKey{s.Container, s.Type}
	if lane, known := t.lanes[key]; known || len(t.lanes) == mostLanes {
		return lane, known
	}
	lane := len(t.lanes)
	t.lanes[key], t.data.Lanes = lane, append(t.data.Lanes, laneData{Printable(s.Container.Name), Printable(s.Type.Name), t.order[s.Container]})
	for c := s.Container; c != nil; c = c.Parent {
		if other, known := t.first[c]; !known || t.order[s.Container] < t.data.Lanes[other].Order {
			t.first[c] = lane
		}
	}
	return lane, true
}

// drawn gives nil for no timeline.
func (t *Timeline) drawn() *timelineData {
	if t == nil {
		return nil
	}
	d := t.data
	d.End, d.Lanes, d.Values, d.Notes, d.Arrows = t.End(), list(d.Lanes), list(d.Values), list(d.Notes), [][4]float64{}
	d.Slices = list(slices.DeleteFunc(d.Slices, func(s [5]float64) bool { return s[4] < d.Start }))
	slices.SortStableFunc(d.Slices, func(a, b [5]float64) int { return cmp.Compare(a[2], b[2]) })
	for _, link := range t.links {
		from, hasFrom := t.first[link.From]
		to, hasTo := t.first[link.To]
		if link.From == nil {
			from, hasFrom = -1, true
		} else if link.To == nil {
			to, hasTo = -1, true
		}
		if hasFrom && hasTo && (link.Unpaired || max(link.Start, link.End) >= d.Start) {
			d.Arrows = append(d.Arrows, [4]float64{float64(from), float64(to), link.Start, link.End})
		}
	}
	return &d
}
