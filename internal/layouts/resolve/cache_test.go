package resolve

import (
	"testing"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/layout"
)

func TestWhatIsDerivedIsSharedUnlessItsProcessHasEnded(t *testing.T) {
	var files image.Files
	var sources Sources
	deriveIn := func(rank int64, ends bool) int64 {
		process := fakeproc.New()
		process.Load("/lib/libucp.so", 0x700000, fakeproc.Library{})
		img, err := image.New(process, &files)
		if err != nil {
			t.Fatal(err)
		}
		entries := sources.Derive("ucx", img.Modules()[0], func() map[string]layout.Entry {
			if ends {
				clear(process.Memory)
			}
			return map[string]layout.Entry{member: {Offset: rank}}
		})
		return entries[member].Offset
	}
	got := [...]int64{deriveIn(0, true), deriveIn(1, false), deriveIn(2, false)}
	if want := [...]int64{0, 1, 1}; got != want {
		t.Errorf("the ranks use the entries of ranks %v, not %v", got, want)
	}
}
