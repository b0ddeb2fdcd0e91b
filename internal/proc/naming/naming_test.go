package naming

import (
	"testing"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

func TestFunctionsHaveTheNamesOfTheProgrammer(t *testing.T) {
	want := map[elffile.Location]string{
		{Function: "_ZN6solver4GridIdE5relaxEv"}:   "solver::Grid<double>::relax",
		{Function: "_ZN6solver4stepEi.isra.0"}:     "solver::step",
		{Function: "__heat_MOD_diffuse"}:           "heat::diffuse",
		{Function: "__heat_MOD_diffuse._omp_fn.0"}: "heat::diffuse._omp_fn.0",
		{Function: "heat_mp_diffuse_"}:             "heat::diffuse",
		{Function: "_QMheatPdiffuse"}:              "heat::diffuse",
		{Function: "step.constprop.0.cold"}:        "step",
		{Function: "step_", File: "heat.F90"}:      "step",
		{Function: "step_", File: "heat.c"}:        "step_",
		{Function: "_Zbroken"}:                     "_Zbroken",
	}
	for location, name := range want {
		if got := sourceName(location); got != name {
			t.Errorf("%+v gave %s, not %s", location, got, name)
		}
	}
}

func TestAVariableIsNamedWithoutTheCompilersNumberAndWithItsOffset(t *testing.T) {
	symbol := image.Symbol{Name: "locks.12", Address: 0x5000}
	for address, name := range map[target.Address]string{0x5000: "locks", 0x5010: "locks+16"} {
		if got := Variable(symbol, address); got != name {
			t.Errorf("%v gave %s, not %s", address, got, name)
		}
	}
}
