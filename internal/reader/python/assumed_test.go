package python

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/headercheck"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/layout"
)

const headers = `
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <structmember.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_gil.h>
typedef struct _gil_runtime_state _gil_runtime_state;
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif`

func TestAssumedLayoutsAreThoseOfTheHeaders(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Python's headers")
	}
	for _, g := range []generation{python39, python310, python311, python312, python313, python314} {
		version := fmt.Sprintf("3.%d", g)
		t.Run(version, func(t *testing.T) {
			prefix := testjob.Installed("python-" + version)
			if g == python311 {
				prefix = "/usr"
			}
			include := filepath.Join(prefix, "include", "python"+version)
			if _, err := os.Stat(filepath.Join(include, "Python.h")); err != nil {
				testjob.Skip(t, "the headers of Python "+version+" are not installed")
			}
			assumed := assume(g)
			maps.Copy(assumed.Entries, assumed.Skipped)
			maps.DeleteFunc(assumed.Entries, func(name string, _ layout.Entry) bool {
				// No header has the keys of a dictionary before 3.11, and C gives an open array no size.
				isHidden := g <= python310 && strings.HasPrefix(name, "PyDictKeysObject.")
				return isHidden || name == "PyDictKeysObject.dk_indices"
			})
			headercheck.Compare(t, assumed.Entries, headers, "-I"+include, "-I"+filepath.Join(include, "internal"))
		})
	}
}
