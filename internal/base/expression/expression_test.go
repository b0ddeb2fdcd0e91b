package expression

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func variable(name string, steps ...Step) *Expression {
	return &Expression{Name: Name{Path: []string{name}}, Steps: steps}
}

func TestEachSpellingGivesItsSteps(t *testing.T) {
	member := func(name string) Step { return Step{Kind: Member, Member: name} }
	subscript := func(index Index) Step { return Step{Kind: Subscript, Indices: []Index{index}} }
	fortran := Step{Kind: Subscript, Indices: []Index{{Number: -1}, {Number: 10}}, InParentheses: true}
	byMember := Index{Variable: variable("b", member("n"))}
	want := map[string]*Expression{
		" step\u00a0\r\n": variable("step"),
		"größe":           variable("größe"),
		"a . b->c%d":      variable("a", member("b"), member("c"), member("d")),
		"*a.b":            variable("a", member("b"), Step{Kind: Dereference}),
		"(*a).b":          variable("a", Step{Kind: Dereference}, member("b")),
		"a[0x10][b.n]":    variable("a", subscript(Index{Number: 16}), subscript(byMember)),
		"a(-1, 010)":      variable("a", fortran),
		`a["x y"]`:        variable("a", subscript(Index{Key: new("x y")})),
		"::a":             {Name: Name{Path: []string{"a"}, IsGlobal: true}},
		"'f.c'::g::a":     {Name: Name{Path: []string{"g", "a"}, File: "f.c"}},
	}
	for text, expression := range want {
		parsed, err := Parse(text)
		if diff := cmp.Diff(expression, parsed); diff != "" {
			t.Errorf("%q: %v %s", text, err, diff)
		}
	}
}

func TestABadExpressionIsRefusedWithItsCause(t *testing.T) {
	causes := map[string]string{
		"":                        "it ends where a name should follow",
		"a.":                      "it ends where a name should follow",
		"a[1":                     `it ends where "]" should follow`,
		"a[1:3]":                  `it has ":" in place of "]"`,
		"a b":                     `it has "b" in place of its end`,
		"a+1":                     "the operator +",
		"f()":                     "no code of the program is ever run",
		"a[99999999999999999999]": "a whole number",
		strings.Repeat("(", 5000): "longer than",
	}
	for text, cause := range causes {
		_, err := Parse(text)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.20q gave %.200v", text, err)
		}
	}
}

func FuzzExpressions(f *testing.F) {
	for _, seed := range []string{"*a->b[c(1,2)%d]", "'f.c'::a", `a["`, "((("} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err == nil && !strings.Contains(text, parsed.Name.Last()) {
			t.Errorf("%q gave the name %q", text, parsed.Name)
		}
	})
}
