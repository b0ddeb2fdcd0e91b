package golden

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

var record = flag.Bool("record", false, "run real jobs for the snapshots that are missing")

func TestEveryCaseHasASnapshot(t *testing.T) {
	binaries := t.TempDir()
	for _, r := range recordings(t) {
		_, err := os.Stat(r.snapshotPath())
		switch {
		case err == nil:
		case *record:
			t.Run(r.name, func(t *testing.T) { r.record(t, binaries) })
		default:
			t.Errorf("%v. Run `make snapshots`", err)
		}
	}
}

// record saves a snapshot only if it gets the right answer.
func (r recording) record(t *testing.T, binaries string) {
	binary, err := testjob.Binary(binaries, "cmd/rankscope")
	must(t, err)
	captured := filepath.Join(t.TempDir(), "captured")
	output, err := exec.Command(binary, append([]string{"capture", "-o", captured}, r.start(t)...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	r.checkAnswer(t, captured)

	s, err := snapshot.Load(captured)
	must(t, err)
	anonymize(s, filepath.Dir(filepath.Dir(captured)))
	must(t, os.MkdirAll(filepath.Dir(r.snapshotPath()), 0o755))
	must(t, s.Save(r.snapshotPath()))
}

// anonymize takes out what speaks of the machine that ran the job.
func anonymize(s *snapshot.Snapshot, scratch string) {
	for p := range s.Passes {
		s.Passes[p].Nodes = nil
		for i := range s.Passes[p].Processes {
			process := &s.Passes[p].Processes[i]
			process.Host = "node1"
			process.Job = "job1"
		}
	}
	paths := strings.NewReplacer(
		scratch, "/scratch",
		testjob.Source(".."), "/src",
		testjob.Installed(""), "/opt",
	)
	replaceStrings(reflect.ValueOf(s), paths)
}

// replaceStrings goes by reflection, so that it also reaches the fields that snapshots will gain.
func replaceStrings(value reflect.Value, replacer *strings.Replacer) {
	switch value.Kind() {
	case reflect.String:
		if value.CanSet() {
			value.SetString(replacer.Replace(value.String()))
		}
	case reflect.Pointer:
		replaceStrings(value.Elem(), replacer)
	case reflect.Struct:
		for i := range value.NumField() {
			if value.Type().Field(i).IsExported() {
				replaceStrings(value.Field(i), replacer)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range value.Len() {
			replaceStrings(value.Index(i), replacer)
		}
	default:
	}
}
