package debuginfo

import (
	"debug/dwarf"
	"slices"
)

// GNU's forms of call sites, which DWARF 5 has taken up under other numbers.
const (
	TagGNUCallSite          dwarf.Tag  = 0x4109
	AttrGNUTailCall         dwarf.Attr = 0x2115
	AttrGNUAllTailCallSites dwarf.Attr = 0x2116
	AttrGNUAllCallSites     dwarf.Attr = 0x2117

	attrGNUCallSiteValue     dwarf.Attr = 0x2111
	attrGNUCallSiteDataValue dwarf.Attr = 0x2112
	attrGNUCallSiteTarget    dwarf.Attr = 0x2113
)

// Call is a place at which optimized code calls a function.
type Call struct {
	// Return is the address after the instruction. Of a tail call it may be any that follows its first byte.
	Return uint64
	IsTail bool
	entry  *Entry
}

// Calls lists those of a function, and of all that is inlined in it.
func (e *Entry) Calls() []Call {
	var calls []Call
	for _, child := range e.Children {
		switch child.Tag {
		case dwarf.TagCallSite, TagGNUCallSite:
			calls = append(calls, newCall(child))
		case dwarf.TagLexDwarfBlock, dwarf.TagInlinedSubroutine:
			calls = append(calls, child.Calls()...)
		default:
		}
	}
	return calls
}

func newCall(entry *Entry) Call {
	call := Call{entry: entry, IsTail: entry.Flag(dwarf.AttrCallTailCall) || entry.Flag(AttrGNUTailCall)}
	if jump, found := entry.raw.Val(dwarf.AttrCallPC).(uint64); found {
		call.Return = jump + 1
	}
	for _, attribute := range []dwarf.Attr{dwarf.AttrCallReturnPC, dwarf.AttrLowpc} {
		if after, found := entry.raw.Val(attribute).(uint64); found {
			call.Return = after
		}
	}
	return call
}

// ListsAllTailCalls reports whether the compiler claims that [Entry.Calls] has them all.
func (e *Entry) ListsAllTailCalls() bool {
	claims := []dwarf.Attr{
		dwarf.AttrCallAllCalls,
		dwarf.AttrCallAllTailCalls,
		AttrGNUAllCallSites,
		AttrGNUAllTailCallSites,
	}
	return slices.ContainsFunc(claims, e.Flag)
}

// Callee gives the function that is called, or its declaration. It is nil for a call through a pointer.
func (c Call) Callee() *Entry { return calledOrigin(c.entry, dwarf.AttrCallOrigin) }

func calledOrigin(entry *Entry, attribute dwarf.Attr) *Entry {
	if origin := entry.Reference(attribute); origin != nil {
		return origin
	}
	return entry.Origin()
}

// Target gives the address that is called through a pointer, if the compiler knows where that is kept.
func (c Call) Target() Expression {
	return c.entry.singleExpression(dwarf.AttrCallTarget, attrGNUCallSiteTarget)
}

// Argument is what a call has passed. Each expression is for the caller's frame, and may be empty.
type Argument struct {
	// Location is where the callee gets it. If it gets it nowhere, Parameter says which it is.
	Location  Expression
	Parameter *Entry
	// Pointee is the value of what Value has pointed to.
	Value, Pointee Expression
}

// Arguments lists those whose values the caller still knows after the call.
func (c Call) Arguments() []Argument {
	var arguments []Argument
	for _, child := range c.entry.Children {
		arguments = append(arguments, Argument{
			Location:  child.singleExpression(dwarf.AttrLocation),
			Parameter: calledOrigin(child, dwarf.AttrCallParameter),
			Value:     child.singleExpression(dwarf.AttrCallValue, attrGNUCallSiteValue),
			Pointee:   child.singleExpression(dwarf.AttrCallDataValue, attrGNUCallSiteDataValue),
		})
	}
	return arguments
}

// singleExpression takes the first of some attributes that the entry itself has.
func (e *Entry) singleExpression(attributes ...dwarf.Attr) Expression {
	for _, attribute := range attributes {
		if code, found := e.raw.Val(attribute).([]byte); found {
			return Expression{Code: code, Unit: e.Unit}
		}
	}
	return Expression{}
}
