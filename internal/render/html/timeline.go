package html

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/trace"
)

// A page holds the end of a long trace, which is where a hang is.
// A list of intervals or arrows that reaches twice its limit loses its older half.
const (
	maxLanes      = 256
	maxIntervals  = 60_000
	maxArrows     = 10_000
	maxNotes      = 8
	maxContainers = 1 << 20
)

// Timeline is a [trace.Writer] that keeps what a report draws.
type Timeline struct {
	pairer *trace.Pairer
	lanes  map[laneKey]int
	// arrowLanes is where an arrow meets a container: in its first lane, or that of a container inside it.
	arrowLanes map[*trace.Container]int
	// creationOrder numbers the containers.
	creationOrder map[*trace.Container]int
	// valueIndexes finds what data.Values already holds.
	valueIndexes map[string]int
	intervals    []interval
	links        []trace.Span
	data         timelineData
}

// laneKey says that a lane shows one type of state in one container.
type laneKey struct {
	container *trace.Container
	stateType *trace.Type
}

// timelineData is what page/timeline.js gets.
type timelineData struct {
	Start, End float64
	Lanes      []lane
	Values     []string
	// Slices are the intervals, outermost first.
	Slices []interval
	Arrows []arrow
	Notes  []string
	// Cut says that earlier intervals or further lanes are left out.
	Cut bool
}

type lane struct {
	Name, Type string
	Order      int
}

// interval is one state. lane and value index the lists of [timelineData].
type interval struct {
	lane, value, depth int
	start, end         float64
}

// MarshalJSON gives an array, which is much smaller than an object.
func (i interval) MarshalJSON() ([]byte, error) {
	return json.Marshal([]float64{float64(i.lane), float64(i.value), float64(i.depth), i.start, i.end})
}

// arrow is one message. One of its lanes is noLane if only the other end was seen.
type arrow struct {
	fromLane, toLane int
	start, end       float64
}

const noLane = -1

// MarshalJSON gives an array, which is much smaller than an object.
func (a arrow) MarshalJSON() ([]byte, error) {
	return json.Marshal([]float64{float64(a.fromLane), float64(a.toLane), a.start, a.end})
}

// NewTimeline starts an empty one.
func NewTimeline(report trace.Report) *Timeline {
	t := &Timeline{
		lanes:         map[laneKey]int{},
		arrowLanes:    map[*trace.Container]int{},
		creationOrder: map[*trace.Container]int{},
		valueIndexes:  map[string]int{},
		// The script expects lists, and not null.
		data: timelineData{Lanes: []lane{}, Values: []string{}, Notes: []string{}},
	}
	t.pairer = trace.NewPairer(t.addSpan, report)
	return t
}

// Write implements [trace.Writer].
func (t *Timeline) Write(event *trace.Event) error {
	valid := t.pairer.Add(event)
	if !valid || event.Kind != trace.CreateContainer || len(t.creationOrder) >= maxContainers {
		return nil
	}
	order := len(t.creationOrder)
	t.creationOrder[event.Container] = order
	if order == 0 {
		t.data.Start = event.Time
	}
	return nil
}

// Close implements [trace.Writer]. It ends the spans that are still open.
func (t *Timeline) Close() error {
	return t.pairer.Close()
}

func (t *Timeline) addSpan(span *trace.Span) {
	switch span.Type.Kind {
	case trace.DefineLinkType:
		t.addLink(span)
	case trace.DefineEventType:
		t.addNote(span)
	case trace.DefineStateType:
		t.addInterval(span)
	default:
		// Variables and the lives of containers are not drawn.
	}
}

func (t *Timeline) addLink(span *trace.Span) {
	t.links = append(t.links, *span)
	if len(t.links) == 2*maxArrows {
		t.links = slices.Delete(t.links, 0, maxArrows)
		t.cutBefore(min(t.links[0].Start, t.links[0].End))
	}
}

// addNote keeps the instants that are about the whole trace.
func (t *Timeline) addNote(span *trace.Span) {
	ofRoot := span.Container.Parent == nil
	if ofRoot && span.Type.Name != "unpaired" && len(t.data.Notes) < maxNotes {
		t.data.Notes = append(t.data.Notes, view.Printable(span.Type.Name+": "+span.Value))
	}
}

func (t *Timeline) addInterval(span *trace.Span) {
	laneIndex, fits := t.laneOf(span)
	if !fits {
		t.data.Cut = true
		return
	}
	t.intervals = append(t.intervals, interval{
		lane:  laneIndex,
		value: t.valueIndex(span.Value),
		depth: span.Depth,
		start: span.Start,
		end:   span.End,
	})
	if len(t.intervals) == 2*maxIntervals {
		t.intervals = slices.Delete(t.intervals, 0, maxIntervals)
		t.cutBefore(t.intervals[0].end)
	}
}

func (t *Timeline) cutBefore(time float64) {
	t.data.Start = max(t.data.Start, time)
	t.data.Cut = true
}

// valueIndex gives 0 for a new value once the list is full.
func (t *Timeline) valueIndex(value string) int {
	index, known := t.valueIndexes[value]
	if !known && len(t.data.Values) < maxIntervals {
		index = len(t.data.Values)
		t.valueIndexes[value] = index
		t.data.Values = append(t.data.Values, view.Printable(value))
	}
	return index
}

// laneOf adds a state's lane if it is new. It gives false if there is no room for it.
func (t *Timeline) laneOf(span *trace.Span) (index int, fits bool) {
	key := laneKey{container: span.Container, stateType: span.Type}
	if index, known := t.lanes[key]; known {
		return index, true
	}
	if len(t.lanes) == maxLanes {
		return 0, false
	}
	index = len(t.data.Lanes)
	order := t.creationOrder[span.Container]
	t.lanes[key] = index
	t.data.Lanes = append(t.data.Lanes, lane{
		Name:  view.Printable(span.Container.Name),
		Type:  view.Printable(span.Type.Name),
		Order: order,
	})
	for container := span.Container; container != nil; container = container.Parent {
		other, known := t.arrowLanes[container]
		if !known || order < t.data.Lanes[other].Order {
			t.arrowLanes[container] = index
		}
	}
	return index, true
}

// finish gives what lies after the last cut.
func (t *Timeline) finish() *timelineData {
	data := t.data
	data.End = t.pairer.End()
	data.Slices = make([]interval, 0, len(t.intervals))
	for _, state := range t.intervals {
		if state.end >= data.Start {
			data.Slices = append(data.Slices, state)
		}
	}
	// A nested state is painted over the one that encloses it.
	slices.SortStableFunc(data.Slices, func(a, b interval) int { return cmp.Compare(a.depth, b.depth) })
	data.Arrows = t.arrows()
	return &data
}

func (t *Timeline) arrows() []arrow {
	arrows := []arrow{}
	for _, link := range t.links {
		from, fromShown := t.arrowLane(link.From)
		to, toShown := t.arrowLane(link.To)
		afterCut := link.Unpaired || max(link.Start, link.End) >= t.data.Start
		if fromShown && toShown && afterCut {
			arrows = append(arrows, arrow{fromLane: from, toLane: to, start: link.Start, end: link.End})
		}
	}
	return arrows
}

// arrowLane gives noLane for the missing end of half a link, and false for a container that has no lane.
func (t *Timeline) arrowLane(end *trace.Container) (index int, shown bool) {
	if end == nil {
		return noLane, true
	}
	index, shown = t.arrowLanes[end]
	return index, shown
}
