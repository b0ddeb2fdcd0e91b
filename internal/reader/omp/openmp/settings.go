package openmp

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// AddSetting adds a control variable of the process.
func (s *State) AddSetting(name, value string) {
	s.Settings = append(s.Settings, ompd.Setting{Name: name, Value: value})
}

// ReadEnvironment takes the runtimes' variables, and infers from them the control variables that are not set yet.
func (s *State) ReadEnvironment(img *image.Image) {
	environment := img.Environment("OMP_", "GOMP_", "KMP_", "LIBOMP_")
	maps.DeleteFunc(environment, func(name, _ string) bool { return !isDefinedVariable(name) })
	for _, name := range slices.Sorted(maps.Keys(environment)) {
		s.Environment = append(s.Environment, ompd.Setting{Name: name, Value: environment[name]})
	}
	s.inferSettings(environment)
}

func (s *State) inferSettings(environment map[string]string) {
	s.inferSetting("nthreads-list", canonicalList(environment["OMP_NUM_THREADS"]))
	s.inferSetting("bind-list", canonicalList(environment["OMP_PROC_BIND"]))
	s.inferSetting("stacksize-var", environment["OMP_STACKSIZE"])
	s.inferSetting("display-affinity-var", environment["OMP_DISPLAY_AFFINITY"])
	s.inferSetting("tool-var", environment["OMP_TOOL"])
	s.inferSetting("tool-libraries-var", environment["OMP_TOOL_LIBRARIES"])
	s.inferSetting("tool-verbose-init-var", environment["OMP_TOOL_VERBOSE_INIT"])
}

func (s *State) inferSetting(name, value string) {
	known := slices.ContainsFunc(s.Settings, func(setting ompd.Setting) bool { return setting.Name == name })
	if value != "" && !known {
		s.Settings = append(s.Settings, ompd.Setting{Name: name, Value: value, Inferred: true})
	}
}

// canonicalList spells a list as one that is read from the runtime.
func canonicalList(list string) string {
	list = strings.ReplaceAll(strings.ToLower(list), " ", "")
	return strings.ReplaceAll(list, "master", "primary")
}

// bindNames is indexed by omp_proc_bind_t.
func bindNames() []string { return []string{"false", "true", "primary", "close", "spread", "intel"} }

// BindName gives the name of an omp_proc_bind_t, or its number if it has none.
func BindName(policy int) string {
	names := bindNames()
	if policy < 0 || policy >= len(names) {
		return strconv.Itoa(policy)
	}
	return names[policy]
}

// BindPolicy undoes [BindName].
func BindPolicy(name string) (int, error) {
	if policy := slices.Index(bindNames(), name); policy >= 0 {
		return policy, nil
	}
	return strconv.Atoi(name)
}
