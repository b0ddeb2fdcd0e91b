package openmp

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// Set adds a control variable of the process.
func (s *State) Set(name, value string) {
	s.Settings = append(s.Settings, ompd.Setting{Name: name, Value: value})
}

// ReadEnvironment takes the runtimes' variables, and infers from them the control variables that are not set yet.
func (s *State) ReadEnvironment(img *image.Image) {
	environment := img.Environment("OMP_", "GOMP_", "KMP_", "LIBOMP_")
	for _, name := range slices.Sorted(maps.Keys(environment)) {
		s.Environment = append(s.Environment, ompd.Setting{Name: name, Value: environment[name]})
	}
	for _, pair := range [][2]string{
		{"nthreads-list", "OMP_NUM_THREADS"}, {"bind-list", "OMP_PROC_BIND"}, {"stacksize-var", "OMP_STACKSIZE"}, {"display-affinity-var", "OMP_DISPLAY_AFFINITY"},
		{"tool-var", "OMP_TOOL"}, {"tool-libraries-var", "OMP_TOOL_LIBRARIES"}, {"tool-verbose-init-var", "OMP_TOOL_VERBOSE_INIT"},
	} {
		value := environment[pair[1]]
		if strings.HasSuffix(pair[0], "-list") {
			value = strings.NewReplacer(" ", "", "master", "primary").Replace(strings.ToLower(value))
		}
		if value != "" && !slices.ContainsFunc(s.Settings, func(known ompd.Setting) bool { return known.Name == pair[0] }) {
			s.Settings = append(s.Settings, ompd.Setting{Name: pair[0], Value: value, Inferred: true})
		}
	}
}

// BindName gives the name of an omp_proc_bind_t.
func BindName(policy int) string {
	if names := []string{"false", "true", "primary", "close", "spread", "intel"}; policy >= 0 && policy < len(names) {
		return names[policy]
	}
	return strconv.Itoa(policy)
}
