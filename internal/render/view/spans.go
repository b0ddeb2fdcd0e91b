package view

import "github.com/rankscope/rankscope/pkg/trace"

// SpanKind gives the word with which PajeNG's pj_dump starts a span's row.
func SpanKind(span *trace.Span) string {
	switch span.Type.Kind {
	case trace.DefineContainerType:
		return "Container"
	case trace.DefineVariableType:
		return "Variable"
	case trace.DefineStateType:
		return "State"
	case trace.DefineEventType:
		return "Event"
	case trace.DefineLinkType:
		return "Link"
	default:
		return ""
	}
}

// SpanContainer gives the container that holds a span. A container is held by its parent, and the root by itself.
func SpanContainer(span *trace.Span) *trace.Container {
	if span.Type.Kind == trace.DefineContainerType && span.Container.Parent != nil {
		return span.Container.Parent
	}
	return span.Container
}
