package main

import (
	"fmt"
	"strings"
)

type fieldList struct {
	headers    []string
	structures []*structure
	constants  []field
}

type structure struct {
	field
	// sized is false where the structure's size is not wanted.
	sized   bool
	members []field
}

// field is one declared name. goType and kind are as package layout spells them.
type field struct {
	name, goName, goType, kind string
	width                      int
	optional                   bool
}

func memberType(word string) (field, bool) {
	known, ok := map[string]field{
		"bool": {goType: "bool", width: 1}, "uint8": {goType: "uint8", width: 1}, "uint16": {goType: "uint16", width: 2},
		"int32": {goType: "int32", width: 4}, "uint32": {goType: "uint32", width: 4},
		"int64": {goType: "int64", width: 8}, "uint64": {goType: "uint64", width: 8},
		"pointer": {goType: "layout.Pointer", width: 8}, "embedded": {goType: "layout.Embedded"},
		"bit": {goType: "bool", kind: "BitField"},
	}[word]
	if known.kind == "" {
		known.kind = "Member"
	}
	return known, ok
}

func parse(text string) (*fieldList, error) {
	list := &fieldList{}
	for number, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 && !list.add(words) {
			return nil, fmt.Errorf("fields.def:%d: cannot understand %q", number+1, strings.TrimSpace(line))
		}
	}
	return list, nil
}

func (l *fieldList) add(words []string) bool {
	optional := words[len(words)-1] == "optional"
	if optional {
		words = words[:len(words)-1]
	}
	if len(words) == 2 && words[0] == "include" {
		l.headers = append(l.headers, words[1])
		return true
	}
	if len(words) != 3 {
		return false
	}
	switch keyword := words[0]; keyword {
	case "struct", "members":
		whole := field{name: words[1], goName: words[2], goType: "layout.Embedded", kind: "Structure", optional: optional}
		l.structures = append(l.structures, &structure{field: whole, sized: keyword == "struct"})
	case "const":
		l.constants = append(l.constants, field{name: words[1], goName: words[2], goType: "int64", kind: "Constant", optional: optional})
	default:
		member, ok := memberType(keyword)
		if !ok || len(l.structures) == 0 {
			return false
		}
		owner := l.structures[len(l.structures)-1]
		member.name, member.goName, member.optional = owner.name+"."+words[1], words[2], optional || owner.optional
		owner.members = append(owner.members, member)
	}
	return true
}

// fields lists what the structure declares, its size first.
func (s *structure) fields() []field {
	if !s.sized {
		return s.members
	}
	whole := s.field
	whole.goName = "Whole"
	return append([]field{whole}, s.members...)
}

func (l *fieldList) all() []field {
	var all []field
	for _, s := range l.structures {
		all = append(all, s.fields()...)
	}
	return append(all, l.constants...)
}
