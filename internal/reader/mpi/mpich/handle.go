package mpich

// Handle is the number by which a program names an object. It has the object's storage in its top two bits,
// its kind in the next four, and its index in the rest. This is part of MPICH's binary interface.
type Handle uint32

// ObjectKind is an MPII_Object_kind.
type ObjectKind int32

// The kinds of object that are read.
const (
	CommunicatorKind ObjectKind = 1
	DatatypeKind     ObjectKind = 3
	RequestKind      ObjectKind = 11

	groupKind   ObjectKind = 2
	windowKind  ObjectKind = 8
	sessionKind ObjectKind = 14
)

// The handles of predefined objects.
const (
	WorldHandle Handle = 0x44000000
	SelfHandle  Handle = 0x44000001

	worldGroupHandle  Handle = 0x48000001
	nullRequestHandle Handle = 0x2c000000

	intHandle      Handle = 0x4c000405
	unsignedHandle Handle = 0x4c000406

	// An operation that is complete at once gets a built-in request. They form one array, by their indices.
	completeSendHandle Handle = 0x6c000001
	nullReceiveHandle  Handle = 0x6c000010
)

// Kind says what the handle names.
func (h Handle) Kind() ObjectKind { return ObjectKind(h >> 26 & 0xf) }

// isBuiltin reports whether the object is predefined, and so is in no pool.
func (h Handle) isBuiltin() bool {
	const builtinStorage = 1
	return h>>30 == builtinStorage
}
