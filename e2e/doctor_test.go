package e2e

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDoctorTriesTheStore(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	assert.Regexp(t, `(?m)^ok +store +\S+/blobs$`, w.baton("doctor").ok().stdout)

	dir := filepath.Join(w.dir, "share")
	w.machineSettings("store: file://" + dir)
	assert.Regexp(t, `(?m)^failed +store .*share: there is no such directory; mount it`, w.baton("doctor").exits(1).stdout)

	require.NoError(t, os.Mkdir(dir, 0o700))
	assert.Regexp(t, `(?m)^ok +store +file://\S+/share$`, w.baton("doctor").ok().stdout)
	assert.NoFileExists(t, filepath.Join(dir, "format"), "only a worker records the format")

	// Root may write anywhere, but not below a file.
	require.NoError(t, os.Remove(filepath.Join(dir, "probes")), "the probe leaves no object")
	w.write(filepath.Join(dir, "probes"), "")
	assert.Regexp(t, `(?m)^failed +store +cannot write to`, w.baton("doctor").exits(1).stdout)

	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	w.machineSettings("store: s3://baton?endpoint=http://" + closed.Addr().String())
	w.setenv("AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true", "AWS_MAX_ATTEMPTS=1")
	assert.Regexp(t, "(?m)^failed +store .*check the setting `store`", w.baton("doctor").exits(1).stdout)
}
