package ehframe

import (
	"bytes"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/elffile"
)

// DWARF's numbers on x86-64.
const rbx, rbp, rsp, returnAddress = 3, 6, 7, 16

// sectionsOf has one function, from 0x1000 to 0x1100.
func sectionsOf(t testing.TB, instructions string) elffile.UnwindSections {
	t.Helper()
	frame := fakeproc.Frame{Address: 0x1000, Size: 0x100, Instructions: fakeproc.Hex(instructions)}
	file, err := elffile.New(bytes.NewReader(fakeproc.Library{Frames: []fakeproc.Frame{frame}}.Bytes()), "")
	if err != nil {
		t.Fatal(err)
	}
	return file.UnwindSections()
}

const prologueAndEpilogue = `
	41  0e 10  86 02  ; from 1001: the CFA is rsp+16, and rbp is at CFA-16
	43  0d 06         ; from 1004: the CFA is rbp+16
	02 40  0a         ; from 1044: remember that,
	0c 07 08  c6      ;            the CFA is rsp+8, and rbp is as at first
	41  0b            ; from 1045: as remembered
`

func TestEachAddressHasTheRulesOfItsPlaceWithOrWithoutAnIndex(t *testing.T) {
	saved := Rule{Kind: SavedAtOffset, Offset: -16}
	// Each has the rules for the CFA and for rbp.
	want := map[uint64][2]Rule{
		0x1000: {{Kind: InRegister, Register: rsp, Offset: 8}, {}},
		0x1003: {{Kind: InRegister, Register: rsp, Offset: 16}, saved},
		0x1043: {{Kind: InRegister, Register: rbp, Offset: 16}, saved},
		0x1044: {{Kind: InRegister, Register: rsp, Offset: 8}, {}},
		0x10ff: {{Kind: InRegister, Register: rbp, Offset: 16}, saved},
	}
	indexed := sectionsOf(t, prologueAndEpilogue)
	for _, sections := range []elffile.UnwindSections{indexed, {Frames: indexed.Frames}} {
		for address, rules := range want {
			got, err := New(sections, returnAddress).RulesAt(address)
			if diff := cmp.Diff(rules, [2]Rule{got.CFA, got.Columns[rbp]}); diff != "" || err != nil {
				t.Errorf("at %#x: %v (-want +got):\n%s", address, err, diff)
			}
		}
	}
}

func TestEachInstructionForARegisterGivesItsRule(t *testing.T) {
	want := map[string]Rule{
		"05 03 02 ; offset_extended":              {Kind: SavedAtOffset, Offset: -16},
		"11 03 7e ; offset_extended_sf":           {Kind: SavedAtOffset, Offset: 16},
		"2f 03 02 ; GNU_negative_offset_extended": {Kind: SavedAtOffset, Offset: 16},
		"14 03 80 01 ; val_offset":                {Kind: IsOffset, Offset: -1024},
		"07 03 ; undefined":                       {Kind: Undefined},
		"08 03 ; same_value":                      {Kind: SameValue},
		"09 03 06 ; register":                     {Kind: InRegister, Register: rbp},
		"10 03 01 30 ; expression":                {Kind: SavedAtExpression, Expression: []byte{0x30}},
		"16 03 01 30 ; val_expression":            {Kind: IsExpression, Expression: []byte{0x30}},
		"05 63 02 ; a vector register's offset":   {},
	}
	for instruction, rule := range want {
		got, err := New(sectionsOf(t, instruction), returnAddress).RulesAt(0x1000)
		if diff := cmp.Diff(rule, got.Columns[rbx]); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", instruction, err, diff)
		}
	}
}

func TestCodeBesideAFunctionHasNoRules(t *testing.T) {
	for _, address := range []uint64{0xfff, 0x1100} {
		if _, err := New(sectionsOf(t, ""), returnAddress).RulesAt(address); !errors.Is(err, errNoEntry) {
			t.Errorf("at %#x: %v", address, err)
		}
	}
}

func TestDamagedInstructionsGiveNoRules(t *testing.T) {
	for _, instruction := range []string{"3f 00 ; unknown", "0c 07 ; cut short", "0b ; nothing is remembered"} {
		if _, err := New(sectionsOf(t, instruction), returnAddress).RulesAt(0x1000); !errors.Is(err, errDamaged) {
			t.Errorf("%s: %v", instruction, err)
		}
	}
}

func FuzzUnwindTables(f *testing.F) {
	seed := sectionsOf(f, prologueAndEpilogue)
	f.Add(seed.Frames.Data, seed.Index.Data)
	f.Add(seed.Frames.Data, []byte{})
	f.Fuzz(func(_ *testing.T, frames, index []byte) {
		sections := seed
		sections.Frames.Data = frames
		sections.Index.Data = index
		_, _ = New(sections, returnAddress).RulesAt(0x10ff)
	})
}
