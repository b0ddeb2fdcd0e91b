package snapshot

var variablesFields = record[Variables]{
	list("printed", printedFields, func(v *Variables) *[]Printed { return &v.Printed }),
	list("frames", frameVariablesFields, func(v *Variables) *[]FrameVariables { return &v.Frames }),
}

var printedFields = record[Printed]{
	number("thread", func(p *Printed) *int { return &p.Thread }),
	number("thread_number", func(p *Printed) *int { return &p.ThreadNumber }),
	text("place", func(p *Printed) *string { return &p.Place }),
	nested("value", valueFields, func(p *Printed) *Value { return &p.Value }),
}

var frameVariablesFields = record[FrameVariables]{
	number("thread", func(f *FrameVariables) *int { return &f.Thread }),
	number("frame", func(f *FrameVariables) *int { return &f.Frame }),
	list("variables", variableFields, func(f *FrameVariables) *[]Variable { return &f.Variables }),
	number("omitted", func(f *FrameVariables) *int { return &f.Omitted }),
}

var variableFields = record[Variable]{
	text("name", func(v *Variable) *string { return &v.Name }),
	flag("argument", func(v *Variable) *bool { return &v.IsArgument }),
	nested("value", valueFields, func(v *Variable) *Value { return &v.Value }),
}

var valueFields = record[Value]{
	text("state", func(v *Value) *ValueState { return &v.State }),
	text("text", func(v *Value) *string { return &v.Text }),
	text("pattern", func(v *Value) *string { return &v.Pattern }),
	flag("cut", func(v *Value) *bool { return &v.IsCut }),
	text("type", func(v *Value) *string { return &v.Type }),
	text("reason", func(v *Value) *string { return &v.Reason }),
}
