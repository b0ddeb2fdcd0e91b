package unpack

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"strings"
	"testing"
)

const content = "rank 0 waits for rank 1\n"

// packedByTool has the output of each format's own tool for content, in hexadecimal.
var packedByTool = map[string]string{
	"gzip": "1f8b08000000000000032b4acccb563050284fcc2c295648cb2f5228020918720100ee84835f18000000",
	"zstd": "28b52ffd0458c1000072616e6b203020776169747320666f722072616e6b20310acb75e893",
	"lz4":  "04224d186440a71800008072616e6b203020776169747320666f722072616e6b20310a00000000b925a8f5",
	"xz": "fd377a585a000004e6d6b4460200210116000000742fe5a301001772616e6b203020776169747320666f722072616e6b" +
		"20310a006045a970beba6ce6000130188e1bacec1fb6f37d010000000004595a",
}

// packedWithLargeWindow comes from `zstd --long=29` and `xz --lzma2=dict=512MiB`.
var packedWithLargeWindow = map[string]string{
	"zstd": "28b52ffd0498c1000072616e6b203020776169747320666f722072616e6b20310acb75e893",
	"xz": "fd377a585a000004e6d6b44602002101220000008240acdc01001772616e6b203020776169747320666f722072616e6b" +
		"20310a006045a970beba6ce6000130188e1bacec1fb6f37d010000000004595a",
}

func fromHex(t *testing.T, digits string) []byte {
	t.Helper()
	data, err := hex.DecodeString(digits)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func readAll(file []byte) (string, error) {
	reader, err := NewReader(bytes.NewReader(file))
	if err != nil {
		return "", err
	}
	defer func() { _ = reader.Close() }()
	text, err := io.ReadAll(reader)
	return string(text), err
}

func TestEachToolsOutputIsRecognisedAndUnpacked(t *testing.T) {
	for format, digits := range packedByTool {
		file := fromHex(t, digits)
		if got := Format(file); got != format {
			t.Errorf("%s was taken for %q", format, got)
		}
		got, err := readAll(file)
		if err != nil || got != content {
			t.Errorf("%s gave %q, %v", format, got, err)
		}
	}
}

func TestOtherFilesPassUnchanged(t *testing.T) {
	for _, file := range []string{"", "\x1f", content} {
		got, err := readAll([]byte(file))
		if err != nil || got != file {
			t.Errorf("%q gave %q, %v", file, got, err)
		}
	}
}

func TestAFileThatIsCutOffSaysSo(t *testing.T) {
	for format, digits := range packedByTool {
		file := fromHex(t, digits)
		_, err := readAll(file[:len(file)/2])
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s gave %v", format, err)
		}
	}
}

func TestAChangedByteIsReportedAsDamage(t *testing.T) {
	for format, digits := range packedByTool {
		// With more streams behind the damaged one, the error comes before the end of the file.
		stream := fromHex(t, digits)
		file := bytes.Repeat(stream, 4)
		file[len(stream)/2] ^= 1
		_, err := readAll(file)
		if err == nil || !strings.Contains(err.Error(), format+" data is damaged") {
			t.Errorf("%s gave %v", format, err)
		}
	}
}

func TestAFileCannotAskForUnboundedMemory(t *testing.T) {
	for format, digits := range packedWithLargeWindow {
		_, err := readAll(fromHex(t, digits))
		want := "it needs more than 256 MiB to unpack. Unpack it with " + format + " yourself"
		if err == nil || err.Error() != want {
			t.Errorf("%s gave %v", format, err)
		}
	}
}
