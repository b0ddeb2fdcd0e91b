package naming

import "testing"

func TestACallIsSpelledAsInTheSource(t *testing.T) {
	want := map[string]string{
		"__isoc99_fscanf":                     "fscanf",
		"__fgets_chk":                         "fgets",
		"___pthread_mutex_timedlock64":        "pthread_mutex_timedlock",
		"_gfortran_st_write_done":             "WRITE",
		"_gfortran_sleep_i4_sub":              "SLEEP",
		"_gfortran_st_open":                   "OPEN",
		"_gfortran_transfer_real_write":       "WRITE",
		"_gfortran_transfer_integer":          "READ",
		"_ZN6solver4GridIdE5relaxEv":          "solver::Grid::relax",
		"std::future<std::vector<int> >::get": "std::future::get",
		"std::function<void ()>::operator()":  "std::function::operator()",
		"std::operator<< <char>":              "std::operator<<",
		"std::istream::operator>>":            "std::istream::operator>>",
		"Kokkos::Task::operator()<int>":       "Kokkos::Task::operator()",
	}
	for function, name := range want {
		if got := Call(function, "main.cpp"); got != name {
			t.Errorf("%s gave %s, not %s", function, got, name)
		}
	}
	if got := Call("kspsolve_", "main.F90"); got != "kspsolve" {
		t.Errorf("a call in Fortran gave %s", got)
	}
}

func TestAnImportIsNamedAsItsStatement(t *testing.T) {
	if got := ScriptCall("_find_and_load", "<frozen importlib._bootstrap>"); got != "import" {
		t.Errorf("it gave %s", got)
	}
}
