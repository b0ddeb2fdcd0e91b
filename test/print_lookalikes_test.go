package test

import (
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func TestPrintTakesNoVariableForAnotherOfItsName(t *testing.T) {
	const source = "values/lookalikes.cpp"
	library := func(name string) string {
		return testjob.CompileWith(t, "g++", source, "-O2", "-shared", "-fPIC", "-DLIBRARY="+name)
	}
	job := sleeping(t, testjob.CompileWith(t, "g++", source, "-O0", library("first"), library("second")))
	expectPrinted(t, job.Target(), map[string]string{
		"total":     "31",
		"derived.x": "2",
		"depth":     "100",
	})
	// The caller has passed 5, and that is no longer its value.
	lacks(t, rankscope(t, "print", "rounds", job.Target()).stdout, "5 [")
	contains(t, rankscope(t, "print", "table[i]", job.Target()).stdout, "11 ", "table[i]: int, global; i: global.")
	recursion := rankscope(t, "stacks", "--locals", "--all", job.Target()).stdout
	contains(t, recursion, "    depth = 0\ndescend", "    depth = 14\ndescend  lookalikes.cpp:38\ndescend",
		"lookalikes.cpp:38\ndescend  lookalikes.cpp:38\n    depth = 87\n")
}

func TestPrintTakesTheModuleVariableThatTheInnermostFunctionSees(t *testing.T) {
	job := sleeping(t, testjob.CompileWith(t, "gfortran", "values/lookalikes.f90", "-O0"))
	expectPrinted(t, job.Target(), map[string]string{"level": "1", "other::level": "2", "label": "unreadable: absent"})
}
