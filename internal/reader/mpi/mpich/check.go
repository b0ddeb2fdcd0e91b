package mpich

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// checkLayout holds a table against the library: its release, the sizes of its objects, and the known values of its
// predefined objects. No predefined request has a device's members. spacing.go ties those to each other, and
// plausible.go checks them on each request that is read.
func (r *library) checkLayout(f *fields) error {
	checks := []func(*fields) error{
		r.checkSizes,
		r.checkRelease,
		r.checkAllocator,
		r.checkSelf,
		checkMemberForm,
		r.checkNoLocalSide,
		r.checkCommunicatorName,
		r.checkIntType,
		r.checkNullReceive,
		r.checkRequestSpacing,
	}
	for _, check := range checks {
		if err := check(f); err != nil {
			return err
		}
	}
	return nil
}

func (r *library) checkSizes(f *fields) error {
	check := func(kind ObjectKind, whole layout.Field[layout.Embedded]) error {
		if size := r.roots.sizes[kind]; size != whole.Size {
			return fmt.Errorf("%s has %d bytes in the library, not %d", whole.Name, size, whole.Size)
		}
		return nil
	}
	return cmp.Or(
		check(CommunicatorKind, f.Communicator.Whole),
		check(RequestKind, f.Request.Whole),
		check(DatatypeKind, f.Datatype.Whole))
}

func (r *library) checkRelease(f *fields) error {
	if f.Build.Value != r.release.fingerprint() {
		return errors.New("it is for another release or device")
	}
	return nil
}

// checkAllocator compares the members by which the allocators were found.
func (r *library) checkAllocator(f *fields) error {
	kind := f.Allocator.Kind.Offset
	direct := kind + r.roots.kindToDirect
	return cmp.Or(
		expectOffset(f.Allocator.Size, kind+f.Allocator.Kind.Size),
		expectOffset(f.Allocator.Direct, direct),
		expectOffset(f.Allocator.DirectCount, direct+word))
}

func (r *library) checkSelf(f *fields) error {
	if !r.hasSelf() {
		return nil
	}
	const selfContext = 1 << 4
	comm := f.Communicator
	self := r.At(r.roots.self())
	expect := expecter("MPI_COMM_SELF")
	err := cmp.Or(
		expect(f.Object.Handle.Name, self.Uint32(f.Object.Handle) == uint32(SelfHandle)),
		expect(comm.LocalSize.Name, self.Int32(comm.LocalSize) == 1),
		expect(comm.Rank.Name, self.Int32(comm.Rank) == 0),
		expect(comm.SendContext.Name, unsigned(self, comm.SendContext) == selfContext),
		expect(comm.ReceiveContext.Name, unsigned(self, comm.ReceiveContext) == selfContext),
		expect(comm.Kind.Name, self.Int32(comm.Kind) == intracommunicatorKind))
	return cmp.Or(self.Err(), err)
}

// checkMemberForm wants one of the forms in which a communicator keeps its members, with both its sides.
func checkMemberForm(f *fields) error {
	comm := f.Communicator
	hasMaps := comm.Map.Present && comm.LocalMap.Present
	hasTables := comm.Table.Present && comm.LocalTable.Present
	hasGroups := comm.Group.Present && comm.RemoteGroup.Present
	if !hasMaps && !hasTables && !hasGroups {
		return errors.New("it does not say where a communicator has its members")
	}
	return nil
}

// checkNoLocalSide tests the members that only an intercommunicator uses: in the predefined ones they say so.
func (r *library) checkNoLocalSide(f *fields) error {
	comm := f.Communicator
	expect := expecter("a predefined communicator")
	for _, address := range r.predefinedCommunicators() {
		object := r.At(address)
		var err error
		switch {
		case comm.LocalMap.Present:
			err = expect(comm.LocalMap.Name, object.Inner(comm.LocalMap).Int32(f.Map.Mode) == noMapMode)
		case comm.LocalTable.Present:
			err = expect(comm.LocalTable.Name, object.Pointer(comm.LocalTable) == 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *library) checkCommunicatorName(f *fields) error {
	if !r.hasWorld() {
		return nil
	}
	comm := f.Communicator
	return cmp.Or(
		r.checkName(r.roots.world, comm.Whole, comm.Name, "MPI_COMM_WORLD"),
		r.checkName(r.roots.self(), comm.Whole, comm.Name, "MPI_COMM_SELF"))
}

// checkName looks for a predefined object's name anywhere in it. If it is nowhere, the program has renamed the object.
func (r *library) checkName(address target.Address, whole, member layout.Field[layout.Embedded], name string) error {
	if !member.Present {
		return nil
	}
	object := make([]byte, whole.Size)
	if err := r.ReadMemory(object, address); err != nil {
		return err
	}
	offset := bytes.Index(object, []byte(name+"\x00"))
	if offset < 0 || strings.HasSuffix(r.At(address).Inner(member).Text(maxName), name) {
		return nil
	}
	return expectOffset(member, int64(offset))
}

func (r *library) checkIntType(f *fields) error {
	if r.roots.intType == 0 {
		return nil
	}
	const intSize = 4
	datatype := f.Datatype
	size := optionalNumber(r.At(r.roots.intType), datatype.Size)
	return cmp.Or(
		expecter("MPI_INT")(datatype.Size.Name, size == intSize || !datatype.Size.Present),
		r.checkName(r.roots.intType, datatype.Whole, datatype.Name, "MPI_INT"))
}

// checkNullReceive tests the request that stands for every receive from MPI_PROC_NULL. The standard fixes its status.
func (r *library) checkNullReceive(f *fields) error {
	if r.roots.nullReceive == 0 {
		return nil
	}
	req := f.Request
	null := r.At(r.roots.nullReceive)
	expect := expecter("the built-in request for MPI_PROC_NULL")
	err := cmp.Or(
		expect(req.Kind.Name, RequestType(null.Int32(req.Kind)) == ReceiveRequest),
		expect(req.Counter.Name, null.Pointer(req.Counter) == ownCounter(f, null.Address())),
		expect(req.Communicator.Name, null.Pointer(req.Communicator) == 0),
		expect(req.BytesLow.Name, receivedBytes(f, null) == 0),
		expect(req.Source.Name, null.Int32(req.Source) == r.release.abi.procNull()),
		expect(req.Tag.Name, null.Int32(req.Tag) == r.release.abi.anyTag()))
	return cmp.Or(null.Err(), err)
}

// expecter returns a function that blames a member of a predefined object, unless it has its known value.
func expecter(object string) func(member string, hasKnownValue bool) error {
	return func(member string, hasKnownValue bool) error {
		if hasKnownValue {
			return nil
		}
		return fmt.Errorf("%s lacks its known value of %s", object, member)
	}
}

func expectOffset[T layout.FieldType](member layout.Field[T], offset int64) error {
	if member.Offset != offset {
		return fmt.Errorf("the library has %s at offset %d, not %d", member.Name, offset, member.Offset)
	}
	return nil
}
