package testjob

import "strings"

// The providers of libfabric that work on one node with no card.
const (
	ProviderTCP = "tcp"
	ProviderRxM = "tcp;ofi_rxm"
	ProviderShm = "shm"
	// ProviderSockets stands for those whose queues cannot be read.
	ProviderSockets = "sockets"
)

// Over returns the same build with all its messages sent through a provider of libfabric.
// Its name ends in that of the provider, such as -tcp or -rxm.
func (m MPI) Over(provider string) MPI {
	m.Name += "-" + strings.TrimPrefix(provider, "tcp;ofi_")
	m.Provider = provider
	return m
}

// OverLibfabric lists each build with each provider that it can run on.
func OverLibfabric() []MPI {
	return []MPI{
		Debian().Over(ProviderRxM),
		OpenMPI5().Over(ProviderRxM),
		MPICH("mpich-4.2").Over(ProviderTCP),
		MPICH("mpich-4.3").Over(ProviderTCP),
		MPICH("mpich-5.0").Over(ProviderTCP),
		MPICH("mpich-5.0").Over(ProviderRxM),
		MPICH("mpich-5.0").Over(ProviderShm),
		MPICH("mvapich").Over(ProviderTCP),
	}
}

func (m MPI) libfabricEnvironment() []string {
	if m.Provider == "" {
		return nil
	}
	env := []string{
		"FI_PROVIDER=" + m.Provider,
		"FI_TCP_IFACE=lo",
		"FI_SOCKETS_IFACE=lo",
		// Otherwise the tcp provider buffers a send of any size, and no send blocks.
		"FI_TCP_MAX_SAVED_SIZE=16384",
	}
	if m.MPICH {
		return append(env, "MPIR_CVAR_CH4_NETMOD=ofi", "MPIR_CVAR_NOLOCAL=1")
	}
	return append(env,
		"FI_PROVIDER=tcp",
		"OMPI_MCA_pml=cm",
		"OMPI_MCA_mtl=ofi",
		"OMPI_MCA_mtl_ofi_provider_include="+m.Provider,
		"OMPI_MCA_opal_common_ofi_provider_include="+m.Provider,
	)
}
