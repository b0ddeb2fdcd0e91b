package json

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type systemCall struct {
	Name        *string        `json:"name"`
	Timed       bool           `json:"timed"`
	WaitChannel *string        `json:"wait_channel"`
	Objects     []systemObject `json:"objects"`
}

type systemObject struct {
	Kind          *snapshot.ObjectKind `json:"kind"`
	Descriptor    *int                 `json:"descriptor"`
	Writes        bool                 `json:"writes"`
	Path          *string              `json:"path"`
	Mount         *string              `json:"mount"`
	FileSystem    *string              `json:"file_system"`
	Protocol      *string              `json:"protocol"`
	Address       *string              `json:"address"`
	LocalAddress  *string              `json:"local_address"`
	Listens       bool                 `json:"listens"`
	Peers         []systemPeer         `json:"peers"`
	PeersComplete bool                 `json:"peers_complete"`
}

type systemPeer struct {
	PID      int     `json:"pid"`
	Command  *string `json:"command"`
	Launcher bool    `json:"launcher"`
}

func newSystemCall(thread *diagnose.Thread) *systemCall {
	call := thread.System
	if call == nil {
		return nil
	}
	return &systemCall{
		Name:        orNull(call.Name),
		Timed:       call.Timed,
		WaitChannel: orNull(call.Channel),
		Objects:     convertAll(call.Objects, newSystemObject),
	}
}

func newSystemObject(object *snapshot.Object) systemObject {
	return systemObject{
		Kind:          orNull(object.Kind),
		Descriptor:    descriptorOf(object),
		Writes:        object.Writes,
		Path:          orNull(object.Path),
		Mount:         orNull(object.Mount),
		FileSystem:    orNull(object.FileSystem),
		Protocol:      orNull(object.Protocol),
		Address:       orNull(object.Address),
		LocalAddress:  orNull(object.Local),
		Listens:       object.Listens,
		Peers:         convertAll(object.Peers, newSystemPeer),
		PeersComplete: object.PeersComplete,
	}
}

func descriptorOf(object *snapshot.Object) *int {
	streams := []string{snapshot.StandardInput, snapshot.StandardOutput, snapshot.StandardError}
	if number := slices.Index(streams, object.Stream); number >= 0 {
		return &number
	}
	return orNull(object.Descriptor)
}

func newSystemPeer(peer *snapshot.Peer) systemPeer {
	return systemPeer{PID: peer.PID, Command: orNull(peer.Command), Launcher: peer.Launcher}
}
