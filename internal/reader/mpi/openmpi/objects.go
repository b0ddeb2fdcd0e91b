package openmpi

import (
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

const (
	word = reader.PointerSize
	// maxItems bounds every length that is read from the target.
	maxItems = 1 << 24
	// maxObjectName is MPI_MAX_OBJECT_NAME.
	maxObjectName = 64
)

// The global variables that several files read.
const (
	communicatorsSymbol = "ompi_mpi_communicators"
	worldSymbol         = "ompi_mpi_comm_world"
	nullCommSymbol      = "ompi_mpi_comm_null"
	nullGroupSymbol     = "ompi_mpi_group_null"
	processInfoSymbol   = "opal_process_info"
	stateSymbol         = "ompi_mpi_state"
	instanceCountSymbol = "ompi_instance_count"
	libnbcSymbol        = "mca_coll_libnbc_component"
)

// class is the symbol of an opal_class_t. Every object of Open MPI's points at its class, which records the
// object's size and its parent class. That lets a reader test any pointer.
type class string

const (
	listClass            class = "opal_list_t_class"
	freeListClass        class = "opal_free_list_t_class"
	pointerArrayClass    class = "opal_pointer_array_t_class"
	procClass            class = "opal_proc_t_class"
	datatypeClass        class = "opal_datatype_t_class"
	groupClass           class = "ompi_group_t_class"
	communicatorClass    class = "ompi_communicator_t_class"
	fileClass            class = "ompi_file_t_class"
	windowClass          class = "ompi_win_t_class"
	messageClass         class = "ompi_message_t_class"
	requestClass         class = "ompi_request_t_class"
	commRequestClass     class = "ompi_comm_request_t_class"
	commStepClass        class = "ompi_comm_request_item_t_class"
	nbcRequestClass      class = "ompi_coll_libnbc_request_t_class"
	collRequestClass     class = "ompi_coll_base_nbc_request_t_class"
	collModuleClass      class = "mca_coll_base_module_t_class"
	enabledCollClass     class = "mca_coll_base_avail_coll_t_class"
	adaptModuleClass     class = "mca_coll_adapt_module_t_class"
	uccModuleClass       class = "mca_coll_ucc_module_t_class"
	generalizedClass     class = "ompi_grequest_t_class"
	fileRequestClass     class = "mca_ompio_request_t_class"
	partitionedClass     class = "mca_part_persist_request_t_class"
	partitionedSendClass class = "mca_part_persist_psend_request_t_class"
	rdmaEpochClass       class = "ompi_osc_rdma_sync_t_class"
	pmlRequestClass      class = "mca_pml_base_request_t_class"
	ob1SendClass         class = "mca_pml_ob1_send_request_t_class"
	ob1ReceiveClass      class = "mca_pml_ob1_recv_request_t_class"
	ob1CommClass         class = "mca_pml_ob1_comm_t_class"
	ob1PeerClass         class = "mca_pml_ob1_comm_proc_t_class"
	ob1FragmentClass     class = "mca_pml_ob1_recv_frag_t_class"
	cmSendClass          class = "mca_pml_cm_hvy_send_request_t_class"
	cmReceiveClass       class = "mca_pml_cm_hvy_recv_request_t_class"
	cmThinSendClass      class = "mca_pml_cm_thin_send_request_t_class"
	cmThinReceiveClass   class = "mca_pml_cm_thin_recv_request_t_class"
	ofiPeerClass         class = "mca_mtl_ofi_endpoint_t_class"
	convertorClass       class = "opal_convertor_t_class"
	ucxPersistentClass   class = "mca_pml_ucx_persistent_request_t_class"
)

// objects reads a process's objects through one layout: the accepted one, a candidate, or one that is half derived.
type objects struct {
	reader.Process
	fields *fields
	// descends caches the answers of isA.
	descends map[classPair]bool
}

type classPair struct{ child, ancestor target.Address }

func newObjects(process reader.Process, f *fields) *objects {
	return &objects{Process: process, fields: f, descends: map[classPair]bool{}}
}

// address gives 0 for a symbol that this build lacks.
func (o *objects) address(symbol string) target.Address {
	found, _ := o.Lookup(symbol)
	return found.Address
}

// global starts a walk at a global variable.
func (o *objects) global(symbol string) layout.Cursor { return o.At(o.address(symbol)) }

func (o *objects) globalInt(symbol string) (int32, bool) {
	variable := o.global(symbol)
	if variable.Address() == 0 {
		return 0, false
	}
	value := variable.Int32Element(0)
	return value, variable.Err() == nil
}

// globalFlag reads a bool of C. One that cannot be read is not set.
func (o *objects) globalFlag(symbol string) bool {
	raw := o.readRaw(o.address(symbol), 1)
	return raw != nil && raw[0] != 0
}

// isA reports whether an object's class is the wanted one or descends from it.
// It leaves the object's walk untouched, so it can test a wild pointer.
func (o *objects) isA(object layout.Cursor, wanted class) bool {
	ancestor := o.address(string(wanted))
	if object.Address() == 0 || object.Address()%word != 0 || ancestor == 0 {
		return false
	}
	objectClass := o.At(object.Address()).Follow(o.fields.Object.Class)
	pair := classPair{child: objectClass.Address(), ancestor: ancestor}
	descends, known := o.descends[pair]
	if !known {
		descends = o.inherits(objectClass, ancestor)
		o.descends[pair] = descends
	}
	return descends
}

func (o *objects) inherits(child layout.Cursor, ancestor target.Address) bool {
	const maxDepth = 12
	for range maxDepth {
		// A class is static data, so the heap's many look-alikes end here.
		if !o.MayBeStatic(child.Address()) {
			return false
		}
		if child.Address() == ancestor {
			return true
		}
		child = child.Follow(o.fields.Class.Parent)
	}
	return false
}

// expect fails the walk unless the object is of the wanted class. It returns the object.
func (o *objects) expect(object layout.Cursor, wanted class) layout.Cursor {
	// This read makes missing memory an error of its own kind, and not a wrong class.
	object.Pointer(o.fields.Object.Class)
	if object.Err() == nil && !o.isA(object, wanted) {
		object.Fail("the class", reader.Inconsistent("it is not "+string(wanted)))
	}
	return object
}

// An opal_class_t is read before any layout is known. deriver.classes spells it out.
const (
	classInitializedOffset = 4 * word
	classSizeOffset        = 7 * word
)

// hasMadeObjectOf tells a component that is in use from one that is only loaded. A class is initialized with its
// first object.
func (o *objects) hasMadeObjectOf(wanted class) bool {
	address := o.address(string(wanted))
	return address != 0 && o.At(address+classInitializedOffset).Int32Element(0) != 0
}

// sizeOf gives the size that a type's class records, or 0.
func (o *objects) sizeOf(typeName string) int64 { return o.sizeOfClass(class(typeName + "_class")) }

func (o *objects) sizeOfClass(wanted class) int64 {
	const largest = 1 << 16
	typeClass := o.address(string(wanted))
	if typeClass == 0 {
		return 0
	}
	size, err := o.Word(typeClass + classSizeOffset)
	if err != nil || size > largest {
		return 0
	}
	return int64(size)
}
