package apicheck

import (
	"fmt"
	"go/token"
	"go/types"
	"strings"
)

// describer gives one line for each thing in a package on which a program can depend.
type describer struct {
	qualify types.Qualifier
}

func (d describer) typeOf(t types.Type) string { return types.TypeString(t, d.qualify) }

func (d describer) object(object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		value := object.Val().ExactString()
		return []string{fmt.Sprintf("const %s %s = %s", object.Name(), d.typeOf(object.Type()), value)}
	case *types.Func:
		return []string{"func " + object.Name() + d.signature(object.Signature())}
	case *types.TypeName:
		return d.declaredType(object)
	default:
		return []string{"var " + object.Name() + " " + d.typeOf(object.Type())}
	}
}

// signature leaves out the names of parameters, on which no caller depends.
func (d describer) signature(s *types.Signature) string {
	bare := types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic())
	return d.typeParameters(s.TypeParams()) + strings.TrimPrefix(d.typeOf(bare), "func")
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var variables []*types.Var
	for v := range tuple.Variables() {
		variables = append(variables, types.NewParam(token.NoPos, nil, "", v.Type()))
	}
	return types.NewTuple(variables...)
}

func (d describer) typeParameters(list *types.TypeParamList) string {
	var text strings.Builder
	for p := range list.TypeParams() {
		fmt.Fprintf(&text, "[%s %s]", p, d.typeOf(p.Constraint()))
	}
	return text.String()
}

func (d describer) declaredType(object *types.TypeName) []string {
	named, ok := object.Type().(*types.Named)
	if !ok {
		return []string{"type " + object.Name() + " = " + d.typeOf(types.Unalias(object.Type()))}
	}
	head := "type " + object.Name() + d.typeParameters(named.TypeParams())
	var lines []string
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		lines = append(d.fields(object.Name(), underlying), head+" struct")
		if types.Comparable(named) {
			lines = append(lines, head+" is comparable")
		}
	case *types.Interface:
		lines = d.methodSet(head, object.Name(), underlying)
	default:
		lines = []string{head + " " + d.typeOf(underlying)}
	}
	for method := range named.Methods() {
		if method.Exported() {
			lines = append(lines, d.method(d.typeOf(method.Signature().Recv().Type()), method))
		}
	}
	return lines
}

func (d describer) method(receiver string, method *types.Func) string {
	return fmt.Sprintf("method (%s) %s%s", receiver, method.Name(), d.signature(method.Signature()))
}

func (d describer) fields(owner string, structure *types.Struct) []string {
	var lines []string
	for i := range structure.NumFields() {
		field := structure.Field(i)
		if !field.Exported() {
			continue
		}
		kind := "field"
		if field.Embedded() {
			kind = "embedded"
		}
		line := fmt.Sprintf("%s %s.%s %s %s", kind, owner, field.Name(), d.typeOf(field.Type()), structure.Tag(i))
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

// methodSet also has all names in one line, because one more method breaks every implementation.
func (d describer) methodSet(head, owner string, methods *types.Interface) []string {
	if !methods.IsMethodSet() {
		return []string{head + " " + d.typeOf(methods)}
	}
	var lines, names []string
	for method := range methods.Methods() {
		names = append(names, method.Name())
		lines = append(lines, d.method(owner, method))
	}
	return append(lines, fmt.Sprintf("%s interface { %s }", head, strings.Join(names, ", ")))
}
