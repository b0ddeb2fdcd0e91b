package main

import (
	"errors"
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

// kind is a layout.Kind, as that package spells it.
type kind string

const (
	structureKind kind = "Structure"
	memberKind    kind = "Member"
	bitFieldKind  kind = "BitField"
	constantKind  kind = "Constant"
)

// field is one declared name.
type field struct {
	// name is the runtime's own.
	name     string
	goName   string
	goType   string
	kind     kind
	width    int
	optional bool
}

// memberOfType gives a member's Go type, kind and width.
func memberOfType(word string) (field, error) {
	switch word {
	case "bool", "uint8":
		return field{goType: word, kind: memberKind, width: 1}, nil
	case "uint16":
		return field{goType: word, kind: memberKind, width: 2}, nil
	case "int32", "uint32":
		return field{goType: word, kind: memberKind, width: 4}, nil
	case "int64", "uint64":
		return field{goType: word, kind: memberKind, width: 8}, nil
	case "pointer":
		return field{goType: "layout.Pointer", kind: memberKind, width: 8}, nil
	case "embedded":
		return field{goType: "layout.Embedded", kind: memberKind}, nil
	case "bit":
		return field{goType: "bool", kind: bitFieldKind}, nil
	default:
		return field{}, fmt.Errorf("%q is neither a keyword nor a type", word)
	}
}

func parse(text string) (*fieldList, error) {
	list := &fieldList{}
	for number, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		if err := list.add(words); err != nil {
			return nil, fmt.Errorf("fields.def:%d: %w", number+1, err)
		}
	}
	return list, nil
}

func (l *fieldList) add(words []string) error {
	optional := words[len(words)-1] == "optional"
	if optional {
		words = words[:len(words)-1]
	}
	if len(words) == 2 && words[0] == "include" {
		l.headers = append(l.headers, words[1])
		return nil
	}
	if len(words) != 3 {
		return errors.New("a line has a keyword or a type, the runtime's name, and a Go name")
	}
	keyword := words[0]
	declared := field{name: words[1], goName: words[2], optional: optional}
	switch keyword {
	case "struct", "members":
		declared.goType = "layout.Embedded"
		declared.kind = structureKind
		l.structures = append(l.structures, &structure{field: declared, sized: keyword == "struct"})
	case "const":
		declared.goType = "int64"
		declared.kind = constantKind
		l.constants = append(l.constants, declared)
	default:
		return l.addMember(keyword, declared)
	}
	return nil
}

func (l *fieldList) addMember(typeWord string, declared field) error {
	member, err := memberOfType(typeWord)
	if err != nil {
		return err
	}
	if len(l.structures) == 0 {
		return errors.New("a member comes before any structure")
	}
	owner := l.structures[len(l.structures)-1]
	member.name = owner.name + "." + declared.name
	member.goName = declared.goName
	member.optional = declared.optional || owner.optional
	owner.members = append(owner.members, member)
	return nil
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
