package openmpi

import (
	"bytes"
	"regexp"

	"github.com/rankscope/rankscope/pkg/target"
)

// What MPI_COMM_NULL holds.
const (
	nullCommIndex = 2
	nullCommName  = "MPI_COMM_NULL"
)

var hostName = regexp.MustCompile(`^[\w][\w.-]*$`)

// processes follows opal/util/proc.h and ompi/group/group.h.
func (d deriver) processes() {
	f := d.fields
	proc := d.subclass("opal_proc_t", "opal_list_item_t")
	proc.Member(f.Proc.Job.Name)
	proc.Member(f.Proc.Rank.Name)

	group := d.subclass("ompi_group_t", "opal_object_t")
	group.Member(f.Group.Size.Name)
	group.Skip("grp_my_rank", intSize)
	group.Skip("grp_f_to_c_index", intSize)
	group.Member(f.Group.Members.Name)
	group.Member(f.Group.Flags.Name)

	// The host's name is the first pointer. Since 5.0 the process's own names come before it.
	offset, ok := d.readRawSymbol(processInfoSymbol).findPointer(func(text target.Address) bool {
		return hostName.MatchString(d.At(text).Text(maxHostName))
	})
	if ok {
		d.Measured(f.ProcessInfo.Host.Name, offset)
	}
}

// datatypes compares MPI_INT with MPI_DOUBLE, and follows ompi/datatype/ompi_datatype.h.
func (d deriver) datatypes() {
	const doubleSize = 8
	size := d.sizeOf("ompi_datatype_t")
	integer := d.readRaw(d.address("ompi_mpi_int"), size)
	double := d.readRaw(d.address("ompi_mpi_double"), size)
	if integer == nil || double == nil {
		return
	}
	offset, ok := integer.find(word, word, func(offset int64) bool {
		return integer.pointer(offset) == intSize && double.pointer(offset) == doubleSize
	})
	if ok {
		d.Measured(d.fields.BaseDatatype.Size.Name, offset)
	}
	// A search for the name would fail once the user renames MPI_INT.
	d.fromEnd("ompi_datatype_t", maxObjectName).Embedded(d.fields.Datatype.Name.Name, maxObjectName)
}

// communicators reads MPI_COMM_NULL, which unlike the world also exists under MPI Sessions.
// The members next to the measured ones follow ompi/communicator/communicator.h.
func (d deriver) communicators() {
	f := &d.fields.Communicator
	null := d.readRaw(d.address(nullCommSymbol), d.sizeOf("ompi_communicator_t"))
	nullGroup := d.address(nullGroupSymbol)
	groups, ok := null.find(word, 2*word, func(offset int64) bool {
		return null.pointer(offset) == nullGroup && null.pointer(offset+word) == nullGroup
	})
	if ok {
		d.Measured(f.LocalGroup.Name, groups)
		d.Measured(f.RemoteGroup.Name, groups+word)
	}
	// Four ints stand together: the index in the table, the rank, the flags and the assertions.
	index, ok := null.find(intSize, 4*intSize, func(offset int64) bool {
		return null.int32(offset) == nullCommIndex && null.int32(offset+intSize) == procNull
	})
	if !ok {
		return
	}
	d.Measured(f.Rank.Name, index+intSize)
	s := d.Assumed("ompi_communicator_t").After(f.Rank.Name)
	s.Member(f.Flags.Name)
	s.Member(f.Assertions.Name)

	if !d.measureCommunicatorName(null) {
		return
	}
	// The id follows the name. It is the index itself until 5.0 widened it.
	if s.After(f.Name.Name).Offset() == index {
		d.MeasuredSpan(f.ID.Name, index, intSize)
	} else {
		s.Embedded(f.ID.Name, 2*word)
	}
	d.measurePMLPointer()
}

// measureCommunicatorName finds an array in 4.1, and a pointer since 5.0.
func (d deriver) measureCommunicatorName(null rawObject) bool {
	field := d.fields.Communicator.Name.Name
	if offset := bytes.Index(null, []byte(nullCommName+"\x00")); offset >= 0 {
		d.MeasuredSpan(field, int64(offset), maxObjectName)
		return true
	}
	offset, ok := null.findPointer(func(text target.Address) bool {
		return d.At(text).Text(len(nullCommName)+1) == nullCommName
	})
	if ok {
		d.MeasuredSpan(field, offset, word)
	}
	return ok
}

// measurePMLPointer finds c_pml_comm in any live communicator of ob1's.
func (d deriver) measurePMLPointer() {
	known := d.soFar()
	size := d.sizeOf("ompi_communicator_t")
	for comm := range known.liveCommunicators(known.global(communicatorsSymbol)) {
		offset, ok := d.readRaw(comm.Address(), size).findPointer(func(pointer target.Address) bool {
			return known.isA(known.At(pointer), ob1CommClass)
		})
		if ok {
			d.Measured(d.fields.Communicator.PML.Name, offset)
			return
		}
	}
}
