package inspect

import (
	"testing"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func TestTheSiteIsTheUsersLineAndNotAnInlinedWrapper(t *testing.T) {
	var described snapshot.Stack
	addSourceFrames(&described, snapshot.Frame{Application: true}, []elffile.Location{
		{Function: "lock", File: "/usr/include/c++/12/bits/std_mutex.h"},
		{Function: "boost::mpi::communicator::recv", File: "communicator.hpp"},
		{Function: "exchange", File: "solver.cpp"},
		{Function: "main", File: "solver.cpp"},
	})
	if described.Site.Function != "exchange" || !described.Frames[2].Inlined || described.Frames[3].Inlined {
		t.Errorf("the stack is %+v", described)
	}
}

func TestACallbackInsideMPIIsNotTheSiteOfTheCall(t *testing.T) {
	var described snapshot.Stack
	addSourceFrames(&described, snapshot.Frame{Application: true, InMPI: true}, []elffile.Location{{Function: "sum"}})
	addSourceFrames(&described, snapshot.Frame{Application: true}, []elffile.Location{{Function: "main"}})
	if described.Site.Function != "main" {
		t.Errorf("the site is %+v", described.Site)
	}
}

func TestTheSiteOfAScriptIsOutsideItsBinding(t *testing.T) {
	var described snapshot.Stack
	addScriptFrames(&described, snapshot.Frame{}, []elffile.Location{
		{Function: "recv", File: "/usr/lib/python3/dist-packages/mpi4py/util/pkl5.py"},
		{Function: "step", File: "solve.py"},
	})
	if described.Site.Function != "step" {
		t.Errorf("the site is %+v", described.Site)
	}
}
