package main

import (
	"strings"
	"testing"
)

const sampleList = `
include list.h
struct node Node  # a comment
pointer next Next
bit busy Busy optional
const NODE_MAX Max
`

func TestAListGivesTypedFieldsAndAProbe(t *testing.T) {
	list, err := parse(sampleList)
	if err != nil {
		t.Fatal(err)
	}
	source, err := list.goSource("sample")
	if err != nil {
		t.Fatal(err)
	}
	generated := string(source) + string(list.probeSource())
	for _, want := range []string{
		`f.Node.Next = layout.Bind[layout.Pointer](table, "node.next")`,
		`{Name: "node", Kind: layout.Structure, Width: 0, Optional: false}`,
		`{Name: "node.busy", Kind: layout.BitField, Width: 0, Optional: true}`,
		`#include "list.h"`,
		`(long)offsetof(node, next)`,
		`(long)NODE_MAX`,
	} {
		if !strings.Contains(generated, want) {
			t.Errorf("%s is missing from:\n%s", want, generated)
		}
	}
}

func TestAWrongLineIsNamedWithItsCause(t *testing.T) {
	mistakes := []struct{ text, cause string }{
		{"\nint32 size Size", "fields.def:2: a member comes before any structure"},
		{"struct node Node\nfloat weight Weight", `fields.def:2: "float" is neither`},
		{"struct node", "fields.def:1: a line has"},
	}
	for _, mistake := range mistakes {
		_, err := parse(mistake.text)
		if err == nil || !strings.Contains(err.Error(), mistake.cause) {
			t.Errorf("%q gave %v", mistake.text, err)
		}
	}
}
