package layout

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/rankscope/rankscope/pkg/target"
)

func example() Table {
	return Table{Runtime: "example", Library: "libexample.so", Identity: "build-id-01", Entries: map[string]Entry{
		"node":       {Size: 16},
		"node.next":  {Size: 8, Basis: Measured},
		"node.value": {Offset: 8, Size: 4, Basis: Assumed},
		"node.flag":  {Offset: 12, Size: 4, Mask: 2},
	}}
}

func TestALayoutFileReadsAsEditorsSaveIt(t *testing.T) {
	var saved bytes.Buffer
	if err := Write(&saved, []Table{example()}); err != nil {
		t.Fatal(err)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved.String())
	for _, text := range []string{saved.String(), "\ufeff" + strings.ReplaceAll(saved.String(), "\n", "\r\n"), wide} {
		tables, err := Read(strings.NewReader(text))
		if diff := cmp.Diff([]Table{example()}, tables); diff != "" {
			t.Errorf("%v: %s", err, diff)
		}
	}
	for text, message := range map[string]string{
		"":                                 "not valid JSON",
		"{}":                               `lacks "schema"`,
		`{"schema": 2}`:                    "format 2",
		"{\"schema\": 1,\n\"layouts\": 3}": "line 2",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestImpossibleTablesAreRefused(t *testing.T) {
	declarations := []Declaration{
		{Name: "node"},
		{Name: "node.next", Kind: Member, Width: 8},
		{Name: "node.value", Kind: Member, Width: 4},
	}
	if err := example().Validate(declarations); err != nil {
		t.Fatal(err)
	}
	for message, entry := range map[string]Entry{
		"overlaps":   {Offset: 4, Size: 4},
		"outside":    {Offset: 16, Size: 4},
		"aligned":    {Offset: 9, Size: 4},
		"impossible": {Offset: -4, Size: 4},
	} {
		table := example()
		table.Entries["node.value"] = entry
		if err := table.Validate(declarations); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%+v gave %v", entry, err)
		}
	}
}

type memory []byte

func (m memory) ReadMemory(p []byte, addr target.Address) error {
	if int(addr)+len(p) > len(m) {
		return target.ErrUnreadable
	}
	copy(p, m[addr:])
	return nil
}

func TestACursorKeepsItsFirstErrorWithTheField(t *testing.T) {
	next := Bind[Pointer](example(), "node.next")
	value := Bind[int32](example(), "node.value")
	flag := Bind[bool](example(), "node.flag")
	node := At(memory{0: 64, 8: 7, 12: 3, 15: 0}, 0)
	if node.Int32(value) != 7 || !node.Bool(flag) || node.Err() != nil {
		t.Fatal("the first node is misread")
	}
	node.Follow(next).Int32(value)
	if node.Bool(flag) {
		t.Error("it reads on after an error")
	}
	err := node.Err()
	if !errors.Is(err, target.ErrUnreadable) || !strings.HasPrefix(err.Error(), "node.value of the object at 0x40") {
		t.Errorf("the error is %v", err)
	}
}

func FuzzLayoutFiles(f *testing.F) {
	f.Add(`{"schema": 1, "layouts": [{"runtime": "r", "entries": {
		"t": {"size": 8}, "t.m": {"offset": 4, "size": 4, "mask": 1}, "c": {"value": 3}}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		tables, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, table := range tables {
			_ = table.Validate([]Declaration{{Name: "t", Kind: Structure}, {Name: "t.m", Kind: Member}})
		}
		var file strings.Builder
		err = Write(&file, tables)
		if err == nil {
			_, err = Read(strings.NewReader(file.String()))
		}
		if err != nil {
			t.Error(err)
		}
	})
}
