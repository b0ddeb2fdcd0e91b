package job

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The first bytes of each kind of file. An ELF header has its type at offset 16.
const (
	elfIdent      = "\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	coreHead      = elfIdent + "\x04\x00"
	bigEndianCore = elfIdent + "\x00\x04"
	programHead   = elfIdent + "\x02\x00"
	snapshotHead  = "rankscope snapshot 1\n"
)

func gzipped(t *testing.T, content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(content))
	must(t, errors.Join(err, w.Close()))
	return packed.String()
}

// inFolderWith moves the test into a new folder with these files.
func inFolderWith(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for path, content := range files {
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
}

func TestFilesAreKnownByContent(t *testing.T) {
	cases := map[string]struct {
		content string
		want    FileKind
		why     string
	}{
		"core.txt":    {content: coreHead, want: CoreFile},
		"big-endian":  {content: bigEndianCore, want: CoreFile},
		"cut-short":   {content: "\x7fELF", want: CoreFile},
		"packed":      {content: gzipped(t, coreHead), want: CoreFile},
		"core":        {content: snapshotHead, want: SnapshotFile},
		"program":     {content: programHead, why: "a program or a library"},
		"empty":       {why: "check `ulimit -c`"},
		"packed-text": {content: gzipped(t, "text"), why: "something else in gzip form"},
		"text":        {content: "text", why: "it is something else"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			inFolderWith(t, map[string]string{name: c.content})
			kind, err := Classify(name)
			same(t, "kind", c.want, kind)
			if c.want == OtherFile {
				failsWith(t, err, c.why)
			} else {
				must(t, err)
			}
		})
	}
}

func TestArgumentsAreSortedIntoTargets(t *testing.T) {
	inFolderWith(t, map[string]string{
		"41":           coreHead,
		"42":           "text",
		"both/a":       coreHead,
		"both/b":       snapshotHead,
		"parts/a":      snapshotHead,
		"parts/README": "text",
	})
	for arguments, want := range map[string]Targets{
		"":                {},
		"42 43":           {PIDs: []int{42, 43}},
		"41":              {Cores: []string{"41"}},
		"both/a ./both/a": {Cores: []string{"both/a"}},
		"both":            {Cores: []string{"both/a"}, FromFolder: true},
		"parts both/b":    {Snapshots: []string{"both/b", "parts/a"}, FromFolder: true},
	} {
		var observer recorder
		got, err := ParseTargets(strings.Fields(arguments), &observer)
		must(t, err)
		same(t, arguments, want, got)
		same(t, "warnings", nil, observer.warnings)
	}
}

func TestWrongTargetsAreRefused(t *testing.T) {
	inFolderWith(t, map[string]string{"core": coreHead, "saved": snapshotHead, "notes/README": "text"})
	for arguments, want := range map[string]string{
		"core 42":      "not a mixture",
		"core saved":   "not a mixture",
		"nothing":      "no such file or folder, and it is not a process id",
		"notes":        "holds no core file and no snapshot",
		"notes/README": "not a core file or a rankscope snapshot",
	} {
		_, err := ParseTargets(strings.Fields(arguments), &recorder{})
		failsWith(t, err, want)
		_, wrongUsage := errors.AsType[UsageError](err)
		same(t, "whether "+arguments+" is wrong usage", want == "not a mixture", wrongUsage)
	}
}

func TestAFolderWarnsOfFilesThatMayBeLostCores(t *testing.T) {
	inFolderWith(t, map[string]string{
		"core.1":    coreHead,
		"core.2":    "",
		"core.3.gz": gzipped(t, coreHead)[:12],
		"empty.log": "",
	})
	var observer recorder
	_, err := ParseTargets([]string{"."}, &observer)
	must(t, err)
	var named []string
	for _, warning := range observer.warnings {
		named = append(named, strings.TrimSuffix(strings.Fields(warning)[0], ":"))
	}
	same(t, "files", []string{"core.2", "core.3.gz"}, named)
}
