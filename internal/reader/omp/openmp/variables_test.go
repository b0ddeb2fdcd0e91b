package openmp

import "testing"

func TestOnlyTheRuntimesOwnVariablesAreDefined(t *testing.T) {
	for name, want := range map[string]bool{
		"OMP_NUM_THREADS":           true,
		"OMP_NUM_TEAMS_ALL":         true,
		"OMP_NUM_TEAMS_DEV":         true,
		"OMP_NUM_TEAMS_DEV_12":      true,
		"GOMP_SPINCOUNT":            true,
		"KMP_BLOCKTIME":             true,
		"OMP_API_TOKEN":             false,
		"OMP_NUM_THREADS_SECRET":    false,
		"OMP_NUM_TEAMS_DEV_KEY":     false,
		"OMP_NUM_TEAMS_DEV_1_DEV_2": false,
		"OMP_ALL":                   false,
		"KMP_BLOCKTIME_ALL":         false,
		"KMP_PASSWORD":              false,
	} {
		if got := isDefinedVariable(name); got != want {
			t.Errorf("%s is defined: %v", name, got)
		}
	}
}
