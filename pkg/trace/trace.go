// Package trace is one streaming model for timelines. A [Reader] gives events, a
// [Writer] takes them, and a [Pairer] joins them into intervals and arrows.
//
// The model is that of the Paje format: typed containers, such as nodes and ranks,
// that hold states, variables, instants and links. The sub-packages paje, ti, dlog
// and chrome implement formats. Nothing here is safe for concurrent use.
package trace

// Kind says what an [Event] does.
type Kind uint8

// The kinds of event. Each says which fields of [Event] it uses, beside Type and Extra.
const (
	// The first five kinds define Type.
	DefineContainerType Kind = iota + 1
	DefineVariableType
	DefineStateType
	DefineEventType
	DefineLinkType
	// DefineValue gives a Value of Type its Color.
	DefineValue

	// CreateContainer and all the kinds that follow it have a Time and a Container.
	CreateContainer
	// DestroyContainer also ends all that the container holds.
	DestroyContainer

	// The changes of a variable have a Number.
	SetVariable
	AddVariable
	SubVariable

	// SetState ends every level of a state, and starts one with a Value. PushState
	// starts one inside, PopState ends the innermost, and ResetState ends all.
	SetState
	PushState
	PopState
	ResetState

	// The halves of a link have a Value, a Peer and a Key. Their Container holds the link.
	StartLink
	EndLink

	// NewEvent is an instant with a Value.
	NewEvent
)

// Color has parts from 0 to 1.
type Color struct{ Red, Green, Blue float64 }

// Type is a type of container, or of something that containers hold. The pointer is its identity.
type Type struct {
	// Kind is that of the event which defines it.
	Kind Kind
	Name string
	// Parent is the type of the containers that hold it. It is nil only for the root's type.
	Parent *Type
	// From and To are the types of the containers that a link joins.
	From, To *Type
}

// Container is a node, a rank, a thread or the like. The pointer is its identity.
type Container struct {
	Name string
	Type *Type
	// Parent is nil only for the root.
	Parent *Container
}

// NewRoot returns the container that holds all others of one trace. No event creates it or defines its type.
func NewRoot() *Container {
	return &Container{Name: "0", Type: &Type{Kind: DefineContainerType, Name: "0"}}
}

// Field is a value beyond those that the model knows.
type Field struct {
	Name string
	// Type is "string", "int", "double" or another of Paje's.
	Type  string
	Value string
}

// Event is one step of a trace. A type is defined, and a container created, before any event names it.
type Event struct {
	Kind Kind
	// Time is in seconds.
	Time      float64
	Type      *Type
	Container *Container
	Value     string
	Number    float64
	// Peer is where this half of a link is.
	Peer *Container
	// Key joins the halves of a link. Those with one Type, Container and Key belong together, first in, first out.
	Key string
	// Color is that of a variable's type or of a value. It may be nil.
	Color *Color
	// Extra may be kept by whoever gets the event, but not changed.
	Extra []Field
	// Line is where the event stands in its file, or 0.
	Line int
}
