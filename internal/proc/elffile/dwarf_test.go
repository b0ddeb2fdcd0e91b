package elffile

import (
	"encoding/binary"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
)

// dwarfSections is DWARF 4 for this file, /src/a.c, with f at 0x1000 and g inlined into it at 0x1008:
//
//	 1  typedef struct req { int tag; union { int peer; }; int ids[3]; } request_t;
//	 3  inline void g(void) { ... }
//	10  void f(void) {
//	11      ...
//	12      g();
func dwarfSections() map[string][]byte {
	abbreviations := fakeproc.Hex(`
		01 11 01  0308 1b08 1101 120b 1017 0000  ; unit: name, folder, low pc, size, line table
		02 24 00  0b0b 0000                      ; base type: size
		03 17 01  0b0b 0000                      ; union: size
		04 0d 00  0308 4911 380b 0000            ; member: name, type, offset
		05 01 01  4911 0000                      ; array: type
		06 21 00  2f0b 0000                      ; subrange: upper bound
		07 13 01  0308 0b0b 0000                 ; structure: name, size
		08 16 00  0308 4911 0000                 ; typedef: name, type
		09 2e 00  0308 0000                      ; abstract function: name
		0a 2e 01  0308 1101 120b 0000            ; function: name, low pc, size
		0b 1d 00  3111 1101 120b 580b 590b 0000  ; inlined function: origin, low pc, size, file, line
		00
	`)
	info := fakeproc.Hex(`
		0400 00000000 08                                       ; version, abbreviations, size of an address
		01 612e6300 2f73726300 0010000000000000 10 00000000    ; 0b: a.c in /src
		02 04                                                  ; 22: int
		03 04  04 7065657200 22 00  00                         ; 24: the union
		05 22  06 02  00                                       ; 2f: int[3]
		07 72657100 14                                         ; 34: struct req
		   04 74616700 22 00  04 00 24 04  04 69647300 2f 08  00
		08 726571756573745f7400 34                             ; 4d: request_t
		09 6700                                                ; 59: g
		0a 6600 0010000000000000 10                            ; f
		   0b 59 0810000000000000 08 01 0c  00
		00
	`)
	lines := fakeproc.Hex(`
		0400 1b000000 01 01 01 fb 0e 0d 000101010100000001000001  ; the usual header
		00  612e6300 000000  00                                   ; no folders, and the file a.c
		00 09 02 0010000000000000  03 09 01                       ; 1000: line 10
		03 01 01                                                  ; 1000: line 11
		02 08  03 78 01                                           ; 1008: line 3
		02 08  00 01 01                                           ; 1010: the end
	`)
	withLength := func(unit []byte) []byte {
		return append(binary.LittleEndian.AppendUint32(nil, uint32(len(unit))), unit...)
	}
	return map[string][]byte{
		".debug_abbrev": abbreviations,
		".debug_info":   withLength(info),
		".debug_line":   withLength(lines),
	}
}

func TestInlinedCodeHasItsOwnLineAndThatOfItsCall(t *testing.T) {
	file := parse(t, "", fakeproc.Library{Extra: dwarfSections()})
	expect(t, "in f", file.Locate(0x1007), []Location{{Function: "f", File: "/src/a.c", Line: 11}})
	expect(t, "in g", file.Locate(0x1008), []Location{
		{Function: "g", File: "/src/a.c", Line: 3},
		{Function: "f", File: "/src/a.c", Line: 12},
	})
	expect(t, "after f", file.Locate(0x1010), nil)
	_, line := file.DeclarationLine(0x1000)
	expect(t, "the declaration of f", line, 10)
}

func TestMembersAreFoundThroughTypedefsAndAnonymousUnions(t *testing.T) {
	file := parse(t, "", fakeproc.Library{Extra: dwarfSections()})
	offsetAndSize := func(typeName, path string) []int64 {
		offset, size, ok := file.Member(typeName, path)
		if !ok {
			return nil
		}
		return []int64{offset, size}
	}
	expect(t, "the whole", offsetAndSize("request_t", ""), []int64{0, 20})
	expect(t, "in the union", offsetAndSize("request_t", "peer"), []int64{4, 4})
	expect(t, "the array", offsetAndSize("req", "ids"), []int64{8, 12})
	expect(t, "another member", offsetAndSize("req", "count"), nil)
	expect(t, "another type", offsetAndSize("comm", ""), nil)
}
