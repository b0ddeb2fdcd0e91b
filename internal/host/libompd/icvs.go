package libompd

// ICV is an internal control variable.
type ICV struct {
	// ID counts from 1.
	ID    uint64
	Name  string
	Scope Scope
	// standardName is the name without the prefix "ompd-", which OpenMP 5.0 gave to some.
	standardName string
	// isText says that no number can stand for its value.
	isText bool
}

// icvs has the ids and scopes that LLVM's library gives them, since tools are written against that.
func icvs() []ICV {
	variables := []ICV{
		{Name: "dyn-var", Scope: ThreadScope},
		{Name: "run-sched-var", Scope: TaskScope, isText: true},
		{Name: "stacksize-var", Scope: AddressSpaceScope},
		{Name: "cancel-var", Scope: AddressSpaceScope},
		{Name: "max-task-priority-var", Scope: AddressSpaceScope},
		{Name: "debug-var", Scope: AddressSpaceScope},
		{Name: "nthreads-var", Scope: ThreadScope},
		{Name: "display-affinity-var", Scope: AddressSpaceScope},
		{Name: "affinity-format-var", Scope: AddressSpaceScope, isText: true},
		{Name: "default-device-var", Scope: ThreadScope},
		{Name: "tool-var", Scope: AddressSpaceScope},
		{Name: "tool-libraries-var", Scope: AddressSpaceScope, isText: true},
		{Name: "tool-verbose-init-var", Scope: AddressSpaceScope, isText: true},
		{Name: "levels-var", Scope: ParallelScope},
		{Name: "active-levels-var", Scope: ParallelScope},
		{Name: "thread-limit-var", Scope: TaskScope},
		{Name: "max-active-levels-var", Scope: TaskScope},
		{Name: "bind-var", Scope: TaskScope},
		{Name: "num-procs-var", Scope: AddressSpaceScope},
		{Name: "ompd-num-procs-var", Scope: AddressSpaceScope, standardName: "num-procs-var"},
		{Name: "thread-num-var", Scope: ThreadScope},
		{Name: "ompd-thread-num-var", Scope: ThreadScope, standardName: "thread-num-var"},
		{Name: "final-task-var", Scope: TaskScope},
		{Name: "ompd-final-var", Scope: TaskScope, standardName: "final-task-var"},
		{Name: "ompd-final-task-var", Scope: TaskScope, standardName: "final-task-var"},
		{Name: "implicit-task-var", Scope: TaskScope},
		{Name: "ompd-implicit-var", Scope: TaskScope, standardName: "implicit-task-var"},
		{Name: "ompd-implicit-task-var", Scope: TaskScope, standardName: "implicit-task-var"},
		{Name: "team-size-var", Scope: ParallelScope},
		{Name: "ompd-team-size-var", Scope: ParallelScope, standardName: "team-size-var"},
	}
	for i := range variables {
		variables[i].ID = uint64(i + 1)
		if variables[i].standardName == "" {
			variables[i].standardName = variables[i].Name
		}
	}
	return variables
}

// NextICV enumerates the variables, which starts from 0.
func NextICV(current uint64) (next ICV, more bool, err error) {
	variables := icvs()
	if current >= uint64(len(variables)) {
		return ICV{}, false, ErrBadInput
	}
	next = variables[current]
	return next, next.ID < uint64(len(variables)), nil
}
