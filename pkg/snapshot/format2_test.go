package snapshot

import (
	"bufio"
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// filler gives every field of every type a value, chosen from few enough that items are often alike.
type filler struct {
	// choose gives a number from 0 to most.
	choose func(most int) int
}

func pick[T any](f filler, values ...T) T {
	return values[f.choose(len(values)-1)]
}

func (f filler) number() int64 {
	return pick[int64](f, 0, 1, -70, 1<<40, 1<<40+4096, math.MinInt64, math.MaxInt64)
}

func (f filler) fill(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(pick(f, time.Time{}, time.Unix(1e9, 7))))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			f.fill(v.Field(i))
		}
	case v.Kind() == reflect.Slice:
		f.fillList(v)
	case v.Kind() == reflect.Pointer:
		if pick(f, false, true, true) {
			v.Set(reflect.New(v.Type().Elem()))
			f.fill(v.Elem())
		}
	case v.Kind() == reflect.String:
		v.SetString(pick(f, "", "a", "größe"))
	case v.Kind() == reflect.Bool:
		v.SetBool(pick(f, false, true))
	case v.CanInt():
		v.SetInt(f.number())
	default:
		v.SetUint(uint64(f.number()))
	}
}

func (f filler) fillList(v reflect.Value) {
	for i := range f.choose(2) {
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		if repeats := i > 0 && pick(f, false, true); repeats {
			v.Index(i).Set(v.Index(0))
		} else {
			f.fill(v.Index(i))
		}
	}
}

// roundTrip does not validate.
func roundTrip(s *Snapshot) (*Snapshot, error) {
	return decode(bytes.NewReader(encoded(s)))
}

// This fails for a field that has been added to a structure, and not to format2_fields*.go.
func TestEveryFieldIsStored(t *testing.T) {
	var s Snapshot
	filler{choose: func(most int) int { return most }}.fill(reflect.ValueOf(&s).Elem())
	if diff := cmp.Diff(&s, must(roundTrip(&s))); diff != "" {
		t.Error(diff)
	}
}

func TestAnySnapshotSurvivesTheEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s Snapshot
		choose := func(most int) int { return rapid.IntRange(0, most).Draw(t, "choice") }
		filler{choose: choose}.fill(reflect.ValueOf(&s).Elem())
		again, err := roundTrip(&s)
		if err != nil || !reflect.DeepEqual(&s, again) {
			t.Fatalf("%v: %s", err, cmp.Diff(&s, again))
		}
	})
}

// The file was written when format 2 was new, and must never change. It fails this test if a part is renamed.
func TestFormat2GivesEveryFieldAsItWasFirstWritten(t *testing.T) {
	got := must(decode(bytes.NewReader(readFile("testdata/every-field-2.snapshot"))))
	if diff := cmp.Diff(everyField(), got); diff != "" {
		t.Error(diff)
	}
}

func TestAProcessMayHaveMoreShiftsThanAreListed(t *testing.T) {
	s := jobOf([]int{0, 1})
	for rank := range s.Latest() {
		p := &s.Latest()[rank]
		for i := range 3 * mostShifts {
			p.Modules = append(p.Modules, Module{Start: target.Address(i * i * (rank + 1) << 12)})
		}
	}
	if diff := cmp.Diff(s, must(readBytes(encoded(s)))); diff != "" {
		t.Error(diff)
	}
}

func TestKindsOfALaterReleaseLoadUnchanged(t *testing.T) {
	s := must(Load(haloPath))
	p := &s.Latest()[0]
	p.State = "checkpointed"
	p.Threads = slices.Clone(p.Threads)
	p.Threads[0].Wait = &Wait{Kind: "semaphore", Object: 0x1000}
	p.Threads[0].Call = &mpi.Call{Name: "MPI_Pwait", State: "migrating"}
	p.OpenMP = &OpenMP{Locks: []ompd.Lock{{Kind: "ticket"}}}
	if diff := cmp.Diff(s, must(readBytes(encoded(s)))); diff != "" {
		t.Error(diff)
	}
}

// levels has a path to each structure that later releases are likely to add fields to.
var levels = map[string][]string{
	"block":     {},
	"job":       {"job"},
	"pass":      {"job", "passes"},
	"process":   {"processes", "first"},
	"thread":    {"processes", "first", "threads"},
	"frame":     {"stacks", "first", "frames"},
	"operation": {"processes", "first", "mpi", "communicators", "receives", "items"},
	"OpenMP":    {"processes", "first", "openmp"},
}

// addUnknownList adds what a later release would write for a list of structures.
func addUnknownList(parent *part, essential bool) {
	unknown := &part{name: "later", objects: 2, data: []byte{3, 0, 0}}
	unknown.children = []*part{{name: "detail", essential: essential, data: []byte{7, 0x81, 1}}}
	parent.children = slices.Insert(parent.children, 0, unknown)
}

func TestAnUnknownPartIsSkippedAtEveryLevel(t *testing.T) {
	want := everyField()
	for level, path := range levels {
		file := withParts(want, func(root *part) { addUnknownList(partAt(t, root, path...), false) })
		if got, err := decode(bytes.NewReader(file)); !reflect.DeepEqual(want, got) {
			t.Errorf("%s: %v: %s", level, err, cmp.Diff(want, got))
		}
	}
}

func TestAnUnknownPartThatIsEssentialIsRefusedByName(t *testing.T) {
	for _, path := range levels {
		file := withParts(everyField(), func(root *part) { addUnknownList(partAt(t, root, path...), true) })
		_, err := readBytes(file)
		name := strings.Join(slices.Concat(path, []string{"later", "detail"}), ".")
		wantError(t, err, `its part "`+name+`", which this rankscope does not know. Use a newer rankscope`)
	}
}

func TestAnEssentialFieldStopsAnOlderReaderOnlyIfItIsUsed(t *testing.T) {
	readAsOlder := func(s *Snapshot) error {
		_, err := readBytes(withParts(s, func(root *part) {
			if p := partAt(t, root, "job", "passes").find("overlaps"); p != nil {
				p.name = "unheard_of"
			}
		}))
		return err
	}
	s := jobOf([]int{0}, []int{0})
	if err := readAsOlder(s); err != nil {
		t.Errorf("with the field at zero: %v", err)
	}
	s.Passes[1].Overlaps = true
	wantError(t, readAsOlder(s), "Use a newer rankscope")
}

// Later fields refer to the texts and shifts that these have brought into the block.
func TestSkippingAPartLosesOnlyItsField(t *testing.T) {
	want := everyField()
	file := withParts(want, func(root *part) {
		partAt(t, root, "processes", "first", "modules").name = "unheard_of"
	})
	for i := range want.Latest() {
		want.Latest()[i].Modules = nil
	}
	if diff := cmp.Diff(want, must(decode(bytes.NewReader(file)))); diff != "" {
		t.Error(diff)
	}
}

func TestSkippingATableLosesOnlyItsItems(t *testing.T) {
	want := everyField()
	file := withParts(want, func(root *part) {
		partAt(t, root, "stacks").name = "unheard_of"
		partAt(t, root, "sizes", "stacks").name = "unheard_of"
	})
	want.Stacks = nil
	if diff := cmp.Diff(want, must(decode(bytes.NewReader(file)))); diff != "" {
		t.Error(diff)
	}
}

// severalBlocks has a first pass that lacks some ranks, as when a node has taken fewer passes.
func severalBlocks() *Snapshot {
	const ranks = 2 * itemsPerBlock
	return jobOf(ranksFrom(300, ranks), ranksFrom(0, ranks))
}

func TestLaterBlocksDecodeInAnyOrder(t *testing.T) {
	want := severalBlocks()
	blocks := unpackedBlocks(encoded(want))
	if len(blocks) < 4 {
		t.Fatalf("there are only %d blocks", len(blocks))
	}
	slices.Reverse(blocks[1:])
	if got := must(readBytes(fileOfBlocks(blocks...))); !reflect.DeepEqual(want, got) {
		t.Error("the snapshot has changed")
	}
}

func TestABlockThatIsLostOrRepeatedIsNoticed(t *testing.T) {
	blocks := unpackedBlocks(encoded(severalBlocks()))
	_, err := readBytes(fileOfBlocks(blocks[:len(blocks)-1]...))
	wantError(t, err, "some of its processes are in no block")
	_, err = readBytes(fileOfBlocks(append(blocks, blocks[1])...))
	wantError(t, err, "two blocks have the same processes")
}

func TestPassesShareWhatHasNotChanged(t *testing.T) {
	s := must(readBytes(encoded(severalBlocks())))
	for _, earlier := range s.Passes[0].Processes {
		if earlier.MPI != s.Latest()[earlier.Rank].MPI {
			t.Fatalf("rank %d has two copies of its MPI state", earlier.Rank)
		}
	}
}

func TestTheFileDoesNotDependOnTheNumberOfProcessors(t *testing.T) {
	s := severalBlocks()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	alone := encoded(s)
	runtime.GOMAXPROCS(3)
	if !bytes.Equal(alone, encoded(s)) {
		t.Error("the files differ")
	}
}

func TestAppendingToALoadedListLeavesTheNextAlone(t *testing.T) {
	want := jobOf([]int{0, 1})
	want.Latest()[0].Problems = []string{"first"}
	want.Latest()[1].Problems = []string{"second"}
	got := must(readBytes(encoded(want)))
	_ = append(got.Latest()[0].Problems, "more")
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestASmallFileCannotAskForMuchMemory(t *testing.T) {
	for claim, change := range map[string]func(root *part){
		"processes": func(root *part) {
			sizes := partAt(t, root, "sizes", "processes")
			sizes.data = nil
			sizes.putUnsigned(MaxRanks)
		},
		"objects":       func(root *part) { partAt(t, root, "processes", "first", "mpi").objects = 1 << 30 },
		"2^63 objects":  func(root *part) { partAt(t, root, "processes", "first", "mpi").objects = 1 << 63 },
		"of the passes": func(root *part) { partAt(t, root, "job", "passes").objects = 1 << 30 },
	} {
		if _, err := readBytes(withParts(jobOf([]int{0}), change)); !errors.Is(err, errTooLarge) {
			t.Errorf("too many %s gave %v", claim, err)
		}
	}

	file := bytes.NewBufferString("rankscope snapshot 2\n")
	must(0, packedBlock{data: []byte{0}, unpackedSize: 1 << 31}.writeTo(file))
	if _, err := Read(file); !errors.Is(err, errTooLarge) {
		t.Errorf("a block that claims 2 GiB gave %v", err)
	}
}

// A real job of a million ranks needs more for its processes than its first block alone would allow.
func TestAJobThatOnlyItsWholeFileJustifiesIsRead(t *testing.T) {
	want := severalBlocks()
	random := rand.New(rand.NewPCG(1, 1))
	for i := range want.Latest() {
		want.Latest()[i].Paused = time.Duration(random.Int64N(256))
	}
	budget := &memoryBudget{source: bytes.NewReader(encoded(want))}
	// A budget that is nearly spent stands for a job that is too large to test with.
	budget.spent.Store(baseBudget - 1<<19)
	source := bufio.NewReaderSize(budget, 32)
	must(readFirstLine(source))
	if got, err := readFormat2(source, budget); !reflect.DeepEqual(want, got) {
		t.Errorf("the snapshot has changed: %v", err)
	}
}

func TestDamageBehindTheChecksumIsRefusedOrHarmless(t *testing.T) {
	content := unpackedBlocks(encoded(must(Load(haloPath))))[0]
	refused := 0
	// The fuzzer tries the other bytes.
	for i := 0; i < len(content); i += 7 {
		spoiled := slices.Clone(content)
		spoiled[i] ^= 0x81 << (i % 5)
		s, err := readBytes(fileOfBlocks(spoiled))
		if err != nil {
			refused++
			continue
		}
		s.Join()
	}
	if refused == 0 {
		t.Error("nothing was refused")
	}
}
