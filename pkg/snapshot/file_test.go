package snapshot

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("the error is %v, want one with %q", err, text)
	}
}

// inBothFormats runs a test on the files of one snapshot.
func inBothFormats(t *testing.T, test func(t *testing.T, file []byte)) {
	t.Run("format 1", func(t *testing.T) { test(t, readFile(haloPath)) })
	t.Run("format 2", func(t *testing.T) { test(t, encoded(must(Load(haloPath)))) })
}

func TestSavingConvertsFormat1WithNothingLost(t *testing.T) {
	for _, path := range []string{haloPath, hybridPath} {
		old := must(Load(path))
		converted := filepath.Join(t.TempDir(), "converted")
		if err := old.Save(converted); err != nil {
			t.Fatal(err)
		}
		if !bytes.HasPrefix(readFile(converted), []byte("rankscope snapshot 2\n")) {
			t.Errorf("%s was not saved in format 2", path)
		}
		if diff := cmp.Diff(old, must(Load(converted))); diff != "" {
			t.Errorf("%s: %s", path, diff)
		}
	}
}

func TestAStreamMayComeByteByByte(t *testing.T) {
	inBothFormats(t, func(t *testing.T, file []byte) {
		got := must(Read(iotest.OneByteReader(bytes.NewReader(file))))
		if diff := cmp.Diff(must(Load(haloPath)), got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAFileThatIsCutAnywhereSaysSo(t *testing.T) {
	inBothFormats(t, func(t *testing.T, file []byte) {
		for length := len("rankscope snapshot 1\n"); length < len(file) && !t.Failed(); length++ {
			_, err := readBytes(file[:length])
			wantError(t, err, "is cut short")
		}
	})
}

func TestAFlippedBitNeverGivesOtherContent(t *testing.T) {
	want := must(Load(haloPath))
	inBothFormats(t, func(t *testing.T, file []byte) {
		for i := range file {
			flipped := slices.Clone(file)
			flipped[i] ^= 1 << (i % 8)
			if got, err := readBytes(flipped); err == nil && !reflect.DeepEqual(want, got) {
				t.Fatalf("a flipped bit in byte %d changed the content", i)
			}
		}
	})
}

func TestADamagedBlockIsNotTakenForAShortFile(t *testing.T) {
	file := encoded(must(Load(haloPath)))
	firstHeader := len("rankscope snapshot 2\n")
	for _, i := range []int{firstHeader + packedSizeAt + 2, firstHeader + unpackedSizeAt + 3, len(file) / 2} {
		flipped := slices.Clone(file)
		flipped[i] ^= 0x40
		_, err := readBytes(flipped)
		wantError(t, err, "is damaged")
	}
}

func TestWhatIsNoSnapshotOfAKnownFormatIsRefused(t *testing.T) {
	whole := string(encoded(jobOf([]int{0})))
	for file, want := range map[string]string{
		"":                       "not a rankscope snapshot",
		"hello\n":                "not a rankscope snapshot",
		"rankscope snapshot x\n": "its first line has no format number",
		"rankscope snapshot 3\n": "has format 3, and this rankscope reads up to 2. Use a newer rankscope",
		whole + whole:            "it has data after its end",
		string(fileOfBlocks()):   "it has no block",
	} {
		_, err := Read(strings.NewReader(file))
		wantError(t, err, want)
	}
}

func TestWriteReportsAClosedPipe(t *testing.T) {
	reader, writer := io.Pipe()
	go func() {
		_, _ = io.CopyN(io.Discard, reader, 50)
		_ = reader.Close()
	}()
	if err := must(Load(haloPath)).Write(writer); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("the error is %v", err)
	}
}
