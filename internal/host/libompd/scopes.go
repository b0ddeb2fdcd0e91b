package libompd

// Scope is an ompd_scope_t.
type Scope int

// The scopes that handles have.
const (
	AddressSpaceScope Scope = 2
	ThreadScope       Scope = 3
	ParallelScope     Scope = 4
	ImplicitTaskScope Scope = 5
	TaskScope         Scope = 6
)

// Handle is an [AddressSpace], a [Thread], a [Region] or a [Task].
type Handle interface {
	hasScope(Scope) bool
	// valueOf reads a control variable of that scope, by its standard name.
	valueOf(name string) (value, error)
	toolData() (uint64, error)
}

func (*AddressSpace) hasScope(scope Scope) bool { return scope == AddressSpaceScope }

func (Thread) hasScope(scope Scope) bool { return scope == ThreadScope }

func (Region) hasScope(scope Scope) bool { return scope == ParallelScope }

func (t Task) hasScope(scope Scope) bool {
	isImplicit := t.record == 0
	return scope == TaskScope || scope == ImplicitTaskScope && isImplicit
}

// ToolData gives the ompt_data_t that goes with a handle.
func ToolData(handle Handle, scope Scope) (uint64, error) {
	if !handle.hasScope(scope) {
		return 0, ErrBadInput
	}
	return handle.toolData()
}

// Number reads a control variable that is no text. For a list it gives the first number, with [ErrIncomplete].
func Number(handle Handle, scope Scope, id uint64) (int, error) {
	variable, err := variableOf(handle, scope, id)
	if err != nil {
		return 0, err
	}
	if variable.isText {
		return 0, ErrIncompatible
	}
	read, err := handle.valueOf(variable.standardName)
	if err != nil {
		return 0, err
	}
	if len(read.numbers) > 1 {
		err = ErrIncomplete
	}
	return read.numbers[0], err
}

// Text reads any control variable.
func Text(handle Handle, scope Scope, id uint64) (string, error) {
	variable, err := variableOf(handle, scope, id)
	if err != nil {
		return "", err
	}
	read, err := handle.valueOf(variable.standardName)
	return read.String(), err
}

func variableOf(handle Handle, scope Scope, id uint64) (ICV, error) {
	variables := icvs()
	if id == 0 || id > uint64(len(variables)) {
		return ICV{}, ErrBadInput
	}
	variable := variables[id-1]
	if variable.Scope != scope || !handle.hasScope(scope) {
		return ICV{}, ErrBadInput
	}
	return variable, nil
}
