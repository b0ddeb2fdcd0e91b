package mpich

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Rank is one rank of the probe, stopped at a stage.
type Rank struct {
	reader.Process
	// Lines are what it has printed, without its rank and its stages.
	Lines []string
}

// Learner works a layout out from jobs of the probe. A member's offset is the
// one place at which every sample has the value that the probe gave it.
type Learner struct {
	resolve.Builder
	n      *fields
	ranks  []*pupil
	stages map[string]stage
	// levels has the places whose value was the thread level in every job so far.
	levels []int64
	table  layout.Table
	err    error
}

type pupil struct {
	*library
	transcript
	objects map[uint32]target.Address
}

// NewLearner starts with no knowledge.
func NewLearner() *Learner {
	l := &Learner{Builder: resolve.NewBuilder(declarations()), n: bindFields(layout.Table{}), stages: map[string]stage{}}
	deriveFixed(l.Builder, l.n)
	return l
}

func (l *Learner) known() *fields { return bindFields(layout.Table{Entries: l.Entries}) }

func (l *Learner) enrol(ranks []Rank) error {
	l.ranks = nil
	for _, rank := range ranks {
		r, ok := open(rank.Process)
		if !ok {
			return errors.New("the library is no relative of MPICH. Open MPI needs no learning; for other libraries, only stacks and calls can be read")
		}
		told, err := parseTranscript(rank.Lines)
		if r.roots = findRoots(readData(r.Image, r.module)); err != nil {
			return err
		}
		if r.world == 0 || len(r.sizes) < 3 {
			return errors.New("the library's pools of objects cannot be found")
		}
		l.ranks = append(l.ranks, &pupil{library: r, transcript: told})
	}
	return nil
}

// Study reads a stage of the first job, which uses the library's default transports.
func (l *Learner) Study(name string, ranks []Rank) error {
	if err := l.enrol(ranks); err != nil {
		return err
	}
	first := l.ranks[0]
	if l.stages[name] = first.readStage(); name != "queues" {
		return nil
	}
	file, _ := first.module.File()
	l.table = layout.Table{Runtime: Name, Library: first.module.Name(), Identity: file.Identity()}
	l.Constant(l.n.Build.Name, first.fingerprint())
	l.Constant(l.n.Anchor.Name, int64(first.kinds[communicatorKind][0]-first.module.Start))
	for _, step := range []func(){l.learnPools, l.learnCommunicators, l.learnMembers, l.learnDatatypes, l.learnRequests, l.learnDevice, l.learnActivity} {
		if step(); l.err != nil {
			return l.err
		}
	}
	l.learnThreadLevel()
	return nil
}

// HasTwoTransports reports whether the first job went through shared memory, and left UCX unused.
func (l *Learner) HasTwoTransports() bool {
	return l.known().CH4.Type.Present && l.known().UCXTagBits.Present
}

// Table returns what has been learned.
func (l *Learner) Table() layout.Table {
	l.table.Entries = l.Entries
	return l.table.WithSource(layout.Learned)
}

// take records the first of the places that a member may have, and returns it.
func (l *Learner) take(name string, size int64, offsets []int64) int64 {
	if len(offsets) == 0 {
		l.err = errors.Join(l.err, fmt.Errorf("%s cannot be found", name))
		return 0
	}
	l.Span(name, offsets[0], size)
	return offsets[0]
}

func (p *pupil) copyOf(address target.Address, size int64) []byte {
	object := make([]byte, size)
	_ = p.ReadMemory(object, address)
	return object
}

func (p *pupil) object(handle uint32) []byte {
	return p.copyOf(p.objects[handle], p.sizes[handleKind(handle)])
}

// learnPools tries each place that an allocator has had for its kind, until the probe's objects are live and few others are.
func (l *Learner) learnPools() {
	for kind, whole := range map[int32]string{communicatorKind: l.n.Communicator.Whole.Name, requestKind: l.n.Request.Whole.Name, datatypeKind: l.n.Datatype.Whole.Name} {
		l.Span(whole, 0, l.ranks[0].sizes[kind])
	}
	const least, most, plausible = 28, 56, 200
	for kindAt := int64(least); kindAt <= most; kindAt += 4 {
		placeAllocator(l.Builder, l.n, kindAt)
		if !slices.ContainsFunc(l.ranks, func(p *pupil) bool {
			p.fields, p.objects = l.known(), map[uint32]target.Address{worldHandle: p.world, worldHandle + 1: p.world.Add(p.sizes[communicatorKind])}
			walk := p.at(0)
			for kind := range p.sizes {
				for object := range p.live(kind, walk) {
					p.objects[object.Uint32(p.fields.Object.Handle)] = object.Address()
				}
			}
			return walk.Err() != nil || len(p.objects) > plausible || p.objects[p.rows] == 0 ||
				slices.ContainsFunc(p.ops, func(op toldOperation) bool {
					return op.handle != 0 && p.objects[op.handle] == 0 || p.objects[op.comm] == 0
				})
		}) && (l.ranks[0].kinds[communicatorKind][0]-target.Address(kindAt))%word == 0 {
			return
		}
	}
	l.err = errors.New("the library's free lists cannot be followed")
}

// commSamples has each communicator for which value gives one.
func (l *Learner) commSamples(value func(toldCommunicator) (int64, bool)) (list samples) {
	for _, p := range l.ranks {
		for _, comm := range p.comms {
			if v, ok := value(comm); ok {
				list = append(list, sample{p.object(comm.handle), v})
			}
		}
	}
	return list
}

func (l *Learner) learnCommunicators() {
	n := l.n.Communicator
	l.take(n.Rank.Name, 4, l.commSamples(func(c toldCommunicator) (int64, bool) { return c.rank, true }).offsets(4))
	l.take(n.LocalSize.Name, 4, l.commSamples(func(c toldCommunicator) (int64, bool) { return int64(c.local.Size()), true }).offsets(4))
	l.take(n.RemoteSize.Name, 4, l.commSamples(func(c toldCommunicator) (int64, bool) { return int64(c.remote.Size()), c.remote != nil }).offsets(4))
	l.take(n.Kind.Name, 4, l.commSamples(func(c toldCommunicator) (int64, bool) { return int64(min(c.remote.Size(), 1)), true }).offsets(4))
	first := l.ranks[0]
	if name := bytes.Index(first.object(first.comms[2].handle), []byte(first.comms[2].name+"\x00")); name > 0 {
		l.Span(n.Name.Name, int64(name), 64)
	}
	// The world's ids are 0, those of MPI_COMM_SELF 16, and all others are larger multiples of that.
	const step = 16
	ids := l.commSamples(func(c toldCommunicator) (int64, bool) { return min(int64(c.handle-worldHandle), 2) * step, true })
	places := ids.offsetsWhere(2, func(one sample, offset int64) bool {
		id := load(one.object, offset, 2)
		return id == one.value || one.value > step && id > step && id%step == 0
	})
	if len(places) < 2 {
		l.take(n.SendContext.Name, 0, nil)
		return
	}
	l.take(n.SendContext.Name, min(places[1]-places[0], 4), places)
	l.take(n.ReceiveContext.Name, min(places[1]-places[0], 4), places[1:])
}

// learnMembers tries each form of rank map at each place, until one gives every communicator's members.
func (l *Learner) learnMembers() {
	n := l.n.Communicator
	const mapSize = 5 * word
	decodes := func(inter bool) bool {
		f := l.known()
		return !slices.ContainsFunc(l.ranks, func(p *pupil) bool {
			differs := func(c toldCommunicator, remote bool, want *mpi.Group) bool {
				object := p.at(p.objects[c.handle])
				return !reflect.DeepEqual(p.members(object, f, inter, remote), want) || object.Err() != nil
			}
			return slices.ContainsFunc(p.comms, func(c toldCommunicator) bool {
				return (c.remote != nil) == inter && (differs(c, false, c.local) || inter && differs(c, true, c.remote))
			})
		})
	}
	search := func(name string, size int64, inter bool) bool {
		for offset := int64(word); offset+size <= l.Entries[n.Whole.Name].Size; offset += word {
			if l.Span(name, offset, size); decodes(inter) {
				return true
			}
		}
		delete(l.Entries, name)
		return false
	}
	const intra, inter = false, true
	// A release that keeps groups beside its maps makes them only when they are asked for, as the probe does. So they come last.
	for _, form := range []struct {
		peers, other string
		size         int64
	}{{n.Map.Name, n.LocalMap.Name, mapSize}, {n.Table.Name, n.LocalTable.Name, word}, {n.Group.Name, n.RemoteGroup.Name, word}} {
		if search(form.peers, form.size, intra) {
			if !search(form.other, form.size, inter) {
				l.take(form.other, 0, nil)
			}
			return
		}
	}
	l.err = errors.New("the members of communicators are kept in a form that is not known")
}

func (l *Learner) learnDatatypes() {
	first := l.ranks[0]
	rows := first.object(first.rows)
	l.take(l.n.Datatype.Size.Name, word, samples{{rows, first.rowsSize}}.offsets(word))
	if name := bytes.Index(rows, []byte("rows\x00")); name > 0 {
		l.Span(l.n.Datatype.Name.Name, int64(name), 64)
	}
}

// learnThreadLevel needs two jobs with different levels, and takes a place only if it is the one that is left.
func (l *Learner) learnThreadLevel() {
	first := l.ranks[0]
	d := readData(first.Image, first.module)
	var places []int64
	for at := 0; at < len(d.bytes); at += 4 {
		if place := int64(d.start-first.module.Start) + int64(at); int64(d.int32(at)) == first.level && (l.levels == nil || hasPlace(l.levels, place)) {
			places = append(places, place)
		}
	}
	if len(l.levels) > 0 && len(places) == 1 {
		l.Constant(l.n.ThreadLevel.Name, places[0])
	}
	l.levels = append([]int64{}, places...)
}

func hasPlace(sorted []int64, place int64) bool {
	_, found := slices.BinarySearch(sorted, place)
	return found
}
