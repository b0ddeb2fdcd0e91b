package openmp

import "testing"

// The places of the arguments are those of the prototypes in kmp.h, libgomp_g.h and omp.h.
func TestEntryPointsAreKnownByTheirNames(t *testing.T) {
	for symbol, want := range map[string]Entry{
		"__kmpc_fork_call":            {Construct: Fork, Argument: 2},
		"GOMP_parallel_loop_dynamic":  {Construct: Fork, Argument: 0},
		"GOMP_parallel_end":           {Construct: Fork, Argument: -1},
		"GOMP_parallel_start":         {Construct: Other, Argument: -1},
		"__kmp_api_GOMP_barrier":      {Construct: Barrier, Argument: -1},
		"GOMP_loop_end":               {Construct: Barrier, Argument: -1},
		"GOMP_loop_end_nowait":        {Construct: Other, Argument: -1},
		"GOMP_taskwait":               {Construct: Taskwait, Argument: -1},
		"GOMP_taskwait_depend":        {Construct: DependWait, Argument: -1},
		"__kmpc_omp_taskwait_deps_51": {Construct: DependWait, Argument: -1},
		"omp_set_nest_lock_":          {Construct: SetNestLock, Argument: 0},
		"__kmpc_critical_with_hint":   {Construct: Critical, Argument: 2},
		"__kmpc_omp_taskyield":        {Construct: Yield, Argument: -1},
		"omp_test_lock":               {Construct: Other, Argument: -1},
	} {
		if got := entryPoint(symbol); got != want {
			t.Errorf("%s is %+v, want %+v", symbol, got, want)
		}
	}
}

func TestAnUnlockHasItsLockWhereTheLockingCallHasIt(t *testing.T) {
	for unlock, lock := range map[string]string{
		"__kmpc_end_critical":    "__kmpc_critical",
		"GOMP_critical_end":      "GOMP_critical_start",
		"GOMP_critical_name_end": "GOMP_critical_name_start",
		"omp_unset_lock_":        "omp_set_lock_",
	} {
		if got, ok := unlockPoint(unlock); !ok || got != entryPoint(lock) {
			t.Errorf("%s is %+v, but %s is %+v", unlock, got, lock, entryPoint(lock))
		}
	}
}
