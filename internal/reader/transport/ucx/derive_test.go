package ucx

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/layout"
)

func wordsAt(offsets ...int64) map[int64]bool {
	set := map[int64]bool{}
	for _, offset := range offsets {
		set[offset] = true
	}
	return set
}

// debianEvidence is from the disassembly of Debian's UCX 1.13.1.
func debianEvidence() evidence {
	return evidence{
		flagsFromEnd:       -268,
		receiveTestOffsets: []int64{-266, -48},
		receiveStores:      wordsAt(80, 88, 96, 112, 136, 160, 176, 192, 200, 208, 216, 224, 232),
		sendTagOffsets:     []int64{176},
	}
}

// The expected places are those of each build's DWARF.
func TestTheShapeOfAReceiveFollowsFromTheCode(t *testing.T) {
	type places struct{ Link, Worker, Tag, DescriptorSize int64 }
	for _, test := range []struct {
		build string
		seen  evidence
		want  places
	}{
		{
			build: "1.13",
			seen:  debianEvidence(),
			want:  places{Link: 24, Worker: 112, Tag: 192, DescriptorSize: 48},
		},
		{
			build: "1.20",
			seen: evidence{
				flagsFromEnd:       -268,
				receiveTestOffsets: []int64{-72},
				receiveStores:      wordsAt(80, 88, 120, 128, 152, 168, 176, 184, 192, 200, 208),
			},
			want: places{Link: 152, Worker: 88, Tag: 168, DescriptorSize: 48},
		},
		{
			build: "1.20 with debug data",
			seen: evidence{
				flagsFromEnd:       -268,
				receiveTestOffsets: []int64{-56},
				receiveStores:      wordsAt(80, 88, 120, 168, 176, 184, 192, 200, 208, 216, 224),
			},
			want: places{Link: 152, Worker: 88, Tag: 184, DescriptorSize: 56},
		},
		{
			build: "1.22",
			seen: evidence{
				flagsFromEnd:       -276,
				receiveTestOffsets: []int64{-72},
				receiveStores:      wordsAt(96, 120, 176, 184, 192, 200, 208, 216),
			},
			want: places{Link: 160, Worker: 96, Tag: 176, DescriptorSize: 48},
		},
	} {
		f := bindFields(layout.Table{Entries: derive(test.seen).Entries})
		got := places{
			Link:           f.Receive.Link.Offset,
			Worker:         f.Receive.Worker.Offset,
			Tag:            f.Receive.Tag.Offset,
			DescriptorSize: f.Message.Whole.Size,
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s: %s", test.build, diff)
		}
	}
}

func TestCodeThatFitsNoShapeOrTwoGivesNoLayout(t *testing.T) {
	for name, change := range map[string]func(*evidence){
		"no store of the worker": func(seen *evidence) { delete(seen.receiveStores, 112) },
		"a moved result":         func(seen *evidence) { seen.receiveTestOffsets = []int64{-16} },
		"two shapes":             func(seen *evidence) { seen.receiveStores[184] = true },
		"no size":                func(seen *evidence) { seen.flagsFromEnd = 0 },
	} {
		seen := debianEvidence()
		change(&seen)
		if (layout.Table{Entries: derive(seen).Entries}).Validate(declarations()) == nil {
			t.Errorf("%s gave a whole layout", name)
		}
	}
}

func TestASendsTagIsMeasuredOnlyIfTheCodeShowsItToBeTheTag(t *testing.T) {
	const tag = "ucp_request.send.msg_proto.tag"
	followed := derive(evidence{sendTagOffsets: []int64{8, 176}}).Entries[tag]
	if followed.Offset != 176 || followed.Basis != layout.Measured {
		t.Errorf("from its use it is %+v", followed)
	}
	guessed := derive(evidence{sendStores: wordsAt(24, 176)}).Entries[tag]
	if guessed.Offset != 176 || guessed.Basis != layout.Assumed {
		t.Errorf("from a store alone it is %+v", guessed)
	}
}
