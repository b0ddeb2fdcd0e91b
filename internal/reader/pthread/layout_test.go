package pthread

import (
	"maps"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/headercheck"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
)

func TestTheAssumedMutexIsThatOfTheHeader(t *testing.T) {
	assumed := assume(0)
	maps.Copy(assumed.Entries, assumed.Skipped)
	maps.DeleteFunc(assumed.Entries, func(name string, _ layout.Entry) bool {
		return !strings.HasPrefix(name, "pthread_mutex_t.")
	})
	headercheck.Compare(t, assumed.Entries, "#include <pthread.h>")
}

func TestGlibcConfirmsTheAssumedLayoutAndRefusesAShiftedOne(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a process")
	}
	job := testjob.RunAlone(t, nil, "sh", "-c", "echo ready 0 $$; while sleep 1; do :; done")
	img, _ := testjob.Image(t, job.PIDs[0])
	f := bindFields(layout.Table{})
	assumed := assume(img.ABI().PthreadIDOffset()).Entries
	shifted := map[string]layout.Entry{
		f.Mutex.Owner.Name: {Offset: assumed[f.Mutex.Owner.Name].Offset + 8, Size: 4},
		f.Mutex.Kind.Name:  {Offset: assumed[f.Mutex.Kind.Name].Offset + 8, Size: 4},
	}
	given := []layout.Table{{Runtime: Name, Entries: shifted}}
	glibc := Open(reader.Process{Image: img, Layouts: &resolve.Sources{Given: given}})

	layouts, err := glibc.Layouts()
	if err != nil || len(layouts) != 1 {
		t.Fatalf("got %d layouts, and the error %v", len(layouts), err)
	}
	if len(glibc.Refused()) != 1 {
		t.Errorf("the shifted layout gave the refusals %v, want one", glibc.Refused())
	}
	published := layouts[0].Entries().Entries[f.Thread.ID.Name]
	if published.Source != layout.FromRuntime || published.Offset != assumed[f.Thread.ID.Name].Offset {
		t.Errorf("glibc publishes %+v, but %+v is assumed", published, assumed[f.Thread.ID.Name])
	}
}
