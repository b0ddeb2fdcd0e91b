package naming

import "testing"

func TestNamesAreThoseOfTheProgrammer(t *testing.T) {
	for linker, want := range map[string]string{
		"_ZN6solver4GridIdE5relaxEv": "solver::Grid<double>::relax", "_ZN6solver4stepEi.isra.0": "solver::step",
		"__heat_MOD_diffuse": "heat::diffuse", "heat_mp_diffuse_": "heat::diffuse", "_QMheatPdiffuse": "heat::diffuse",
		"step.constprop.0.cold": "step", "main": "main", "_Zbroken": "_Zbroken",
	} {
		if got := demangled(linker); got != want {
			t.Errorf("%s gave %s, not %s", linker, got, want)
		}
	}
}
