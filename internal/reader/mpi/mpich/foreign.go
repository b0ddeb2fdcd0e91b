package mpich

import (
	"cmp"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// This file names worlds. Each has the name of its launcher's store of keys, by which other worlds know it too.

// maxWorldName is MPIR_NAMESPACE_MAX.
const maxWorldName = 128

// singletonName is that of any process without a launcher.
const singletonName = "singinit"

// ownWorld gives "" if the build does not show the name. Only 5.0 keeps it after MPI_Finalize.
func (r *library) ownWorld() string {
	if name, _ := r.listedWorld(0); name != "" {
		return name
	}
	if r.readable() && r.layout.Fields.Communicator.Table.Present {
		return r.nameOfProcessGroup(r.ownProcessGroup())
	}
	return r.worldNameAt(r.At(r.variable("pmi_kvs_name")).Element(0).Address())
}

// foreignProcess takes a process id of 5.0. One that stands for a connection being made has no world.
//
// Evidence: the first entry of the list has the size of the process's own world.
func (r *library) foreignProcess(id int64) (world string, rank int) {
	const rankBits = 32
	rank = int(id & (1<<rankBits - 1))
	world, size := r.listedWorld(id >> rankBits)
	if _, ownSize := r.listedWorld(0); rank >= size || mpi.Value(ownSize) != r.place().size {
		return "", 0
	}
	return world, rank
}

// listedWorld reads an entry of MPIR_Worlds, which is a name and a size. Only a build with symbols shows that array.
func (r *library) listedWorld(index int64) (name string, size int) {
	const entrySize, maxWorlds = maxWorldName + 4, 1024
	worlds := r.At(r.variable("MPIR_Worlds"))
	if worlds.Address() == 0 || index < 0 || index >= maxWorlds {
		return "", 0
	}
	entry := worlds.Address().Add(index * entrySize)
	name = r.worldNameAt(entry)
	if r.At(entry).Text(maxWorldName) == singletonName {
		name = r.nameOfSingleton(worlds.Address())
	}
	return name, int(int32At(r.At(entry), maxWorldName))
}

// nameOfSingleton takes the address of the process's own name. A singleton learns that of its mpiexec when it spawns.
//
// Evidence: the library cannot tell two singletons apart, so a world whose mpiexec one has started knows no other.
func (r *library) nameOfSingleton(ownName target.Address) string {
	return launchenv.NameOfSingleton(cmp.Or(r.worldNameAt(ownName), r.worldNameAt(r.variable("singinit_kvsname"))))
}

func (r *library) ownProcessGroup() target.Address {
	f := r.layout.Fields
	connections := r.At(r.roots.world).Follow(f.Communicator.Table).Inner(f.Table.Connections)
	return connections.Element(0).Pointer(f.Connection.Job)
}

// nameOfProcessGroup reads an MPIDI_PG_t of ch3.
//
// Evidence: the first of the connections that precede the name points back at the group.
func (r *library) nameOfProcessGroup(group target.Address) string {
	const connectionsOffset, nameOffset = 24, 32
	if pointerAt(r.At(group), connectionsOffset).Pointer(r.layout.Fields.Connection.Job) != group {
		return ""
	}
	return r.worldNameAt(pointerAt(r.At(group), nameOffset).Address())
}

// worldNameAt gives "" for the names that all processes without a launcher have.
func (r *library) worldNameAt(address target.Address) string {
	name := r.At(address).Text(maxWorldName)
	isUnprintable := func(c rune) bool { return c <= ' ' || c > '~' }
	if name == "0" || name == singletonName || strings.ContainsFunc(name, isUnprintable) {
		return ""
	}
	return name
}

// foreignPeerWith is peerWith for a process of another world.
func (c *communicator) foreignPeerWith(world string, rank int) mpi.Value {
	for _, run := range c.Peers().Foreign {
		steps := 0
		if run.Stride != 0 {
			steps = (rank - run.Rank) / run.Stride
		}
		if run.World == world && steps >= 0 && steps < run.Count && run.Rank+steps*run.Stride == rank {
			return mpi.Value(run.Local + steps)
		}
	}
	return mpi.Unknown
}
