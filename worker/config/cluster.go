package config

import (
	"cmp"
	"os"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/baton/baton/api"
)

// Cluster returns the Temporal cluster that the user has configured, from the
// variables and the profile file that the temporal CLI reads. One is configured
// when TEMPORAL_ADDRESS or TEMPORAL_PROFILE is set, or when the default profile
// has an address. Its address and namespace are then never empty.
func Cluster() (opts client.Options, configured bool, err error) {
	profile, err := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{})
	if err != nil {
		return client.Options{}, false, clusterError(err)
	}
	if profile.Address == "" && os.Getenv("TEMPORAL_PROFILE") == "" {
		return client.Options{}, false, nil
	}
	if opts, err = profile.ToClientOptions(envconfig.ToClientOptionsRequest{}); err != nil {
		return client.Options{}, false, clusterError(err)
	}
	opts.HostPort = cmp.Or(opts.HostPort, client.DefaultHostPort)
	opts.Namespace = cmp.Or(opts.Namespace, client.DefaultNamespace)
	return opts, true, nil
}

func clusterError(err error) error {
	file := cmp.Or(os.Getenv("TEMPORAL_CONFIG_FILE"), envconfig.DefaultConfigFilePath())
	return api.Errorf(api.CodeBadFile, "cannot read the Temporal connection settings: %v; check the TEMPORAL_* variables and %s", err, file)
}
