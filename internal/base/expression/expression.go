// Package expression parses what `print` takes: a variable, and the way from it to one of its parts.
// It knows the spellings of C, C++, Fortran and Python at once, because a program may mix them.
package expression

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Expression is a name and the steps from it, in the order in which they are taken.
type Expression struct {
	Name  Name
	Steps []Step
}

// Name is a variable's.
type Name struct {
	// Path has the namespaces, modules, classes or functions that were written, and then the variable.
	Path []string
	// File is the source file of a static variable, as in 'solver.c'::count. It may be empty.
	File string
	// IsGlobal says that it was written as ::name.
	IsGlobal bool
}

// Last is the name without what qualifies it.
func (n Name) Last() string { return n.Path[len(n.Path)-1] }

// IsPlain reports whether nothing qualifies the name, so that it can be a local variable's.
func (n Name) IsPlain() bool { return len(n.Path) == 1 && n.File == "" && !n.IsGlobal }

func (n Name) String() string { return strings.Join(n.Path, "::") }

// StepKind says what a step does.
type StepKind int

// The kinds of step.
const (
	// Member is written with . or -> or %.
	Member StepKind = iota
	Dereference
	// Subscript is written with brackets, or in Fortran with parentheses.
	Subscript
)

// Step leads from a value to a part of it, or to what it points to.
type Step struct {
	Kind    StepKind
	Member  string
	Indices []Index
	// InParentheses marks a subscript that would be a call in any language but Fortran.
	InParentheses bool
}

// Index is a Number, unless it is a Variable or the Key of a dictionary.
type Index struct {
	Number   int64
	Variable *Expression
	Key      *string
}

// longest also bounds how deep an expression can be nested.
const longest = 1000

// Parse gives an error that says what can be written.
func Parse(text string) (*Expression, error) {
	if len(text) > longest {
		return nil, fmt.Errorf("the expression is longer than %d characters", longest)
	}
	p := parser{tokens: tokenPattern.FindAllString(text, -1)}
	parsed := p.expression()
	if p.peek() != "" {
		p.fail("its end")
	}
	if p.err != nil {
		return nil, fmt.Errorf("%q cannot be printed: %w. Give a variable, as in step, grid.n, cell->next, "+
			"*p, a[2][i], a(1,2)%%x or solver::step", text, p.err)
	}
	return parsed, nil
}

var (
	tokenPattern = regexp.MustCompile(`[\pL\pN_$]+|->|::|'[^']*'|"[^"]*"|[^\s\pZ]`)
	namePattern  = regexp.MustCompile(`^[\pL_$]`)
)

// parser keeps its first error, and has no tokens from then on.
type parser struct {
	tokens []string
	err    error
}

func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.tokens[0]
}

func (p *parser) next() string {
	token := p.peek()
	if token != "" {
		p.tokens = p.tokens[1:]
	}
	return token
}

func (p *parser) accept(token string) bool {
	if p.peek() != token {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail(strconv.Quote(token))
	}
}

func (p *parser) fail(wanted string) {
	switch found := p.peek(); {
	case found == "":
		p.stop(fmt.Errorf("it ends where %s should follow", wanted))
	case strings.Contains("+-*/<>=!&|^?~", found):
		p.stop(fmt.Errorf("it has the operator %s, and nothing is computed or assigned", found))
	default:
		p.stop(fmt.Errorf("it has %q in place of %s", found, wanted))
	}
}

func (p *parser) stop(err error) {
	if p.err == nil {
		p.err = err
	}
	p.tokens = nil
}

func (p *parser) expression() *Expression {
	if p.accept("*") {
		pointer := p.expression()
		pointer.Steps = append(pointer.Steps, Step{Kind: Dereference})
		return pointer
	}
	parsed := p.primary()
	for {
		switch {
		case p.accept("."), p.accept("->"), p.accept("%"):
			parsed.Steps = append(parsed.Steps, Step{Kind: Member, Member: p.identifier()})
		case p.accept("["):
			parsed.Steps = append(parsed.Steps, Step{Kind: Subscript, Indices: p.indices("]")})
		case p.accept("("):
			if p.peek() == ")" {
				p.stop(errors.New("it calls a function, and no code of the program is ever run"))
			}
			parsed.Steps = append(parsed.Steps, Step{Kind: Subscript, Indices: p.indices(")"), InParentheses: true})
		default:
			return parsed
		}
	}
}

func (p *parser) primary() *Expression {
	if p.accept("(") {
		inner := p.expression()
		p.expect(")")
		return inner
	}
	var name Name
	if isQuoted(p.peek()) {
		name.File = unquote(p.next())
		p.expect("::")
	} else {
		name.IsGlobal = p.accept("::")
	}
	name.Path = append(name.Path, p.identifier())
	for p.accept("::") {
		name.Path = append(name.Path, p.identifier())
	}
	return &Expression{Name: name}
}

func (p *parser) identifier() string {
	if !namePattern.MatchString(p.peek()) {
		p.fail("a name")
	}
	return p.next()
}

func (p *parser) indices(closing string) []Index {
	indices := []Index{p.index()}
	for p.accept(",") {
		indices = append(indices, p.index())
	}
	p.expect(closing)
	return indices
}

func (p *parser) index() Index {
	if isQuoted(p.peek()) {
		return Index{Key: new(unquote(p.next()))}
	}
	if p.accept("-") {
		return Index{Number: -p.number()}
	}
	if p.peek() != "" && '0' <= p.peek()[0] && p.peek()[0] <= '9' {
		return Index{Number: p.number()}
	}
	return Index{Variable: p.expression()}
}

// number takes a leading 0 as Fortran does, and not for an octal number.
func (p *parser) number() int64 {
	digits, isHexadecimal := strings.CutPrefix(strings.ToLower(p.peek()), "0x")
	base := 10
	if isHexadecimal {
		base = 16
	}
	number, err := strconv.ParseInt(digits, base, 64)
	if err != nil {
		p.fail("a whole number")
	}
	p.next()
	return number
}

func isQuoted(token string) bool { return len(token) >= 2 && (token[0] == '\'' || token[0] == '"') }

func unquote(token string) string { return token[1 : len(token)-1] }
