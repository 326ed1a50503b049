//go:build sandbox

package sandbox

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"
)

// A registry serves the packages "had" and "added", at version 1.0.0, in the way of each language.
type registry struct {
	*httptest.Server
	files map[string][]byte

	mu        sync.Mutex
	downloads []string
	tokens    int
}

func newRegistry(t *testing.T) *registry {
	r := &registry{files: map[string][]byte{}}
	r.Server = httptest.NewUnstartedServer(r)
	t.Cleanup(r.Close)
	url := "http://" + r.Listener.Addr().String()
	put := func(path, format string, args ...any) { r.files[path] = fmt.Appendf(nil, format, args...) }
	put("/cargo/config.json", `{"dl": "%s/files/{crate}.crate"}`, url)
	for name, shard := range map[string]string{"had": "3/h", "added": "ad/de"} {
		module := "example.com/" + name
		put("/go/"+module+"/@v/list", "v1.0.0\n")
		put("/go/"+module+"/@v/v1.0.0.info", `{"Version": "v1.0.0"}`)
		put("/go/"+module+"/@v/v1.0.0.mod", "module %s\n", module)
		r.files["/go/"+module+"/@v/v1.0.0.zip"] = zipped(map[string]string{module + "@v1.0.0/go.mod": "module " + module + "\n", module + "@v1.0.0/a.go": "package " + name + "\n"})

		tarball := tarred(map[string]string{"package/package.json": `{"name": "` + name + `", "version": "1.0.0"}`, "package/index.js": ""})
		r.files["/files/"+name+".tgz"] = tarball
		sum := sha512.Sum512(tarball)
		put("/npm/"+name, `{"name": %[1]q, "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": "2020-01-01T00:00:00Z"}, "versions": {"1.0.0": {"name": %[1]q, "version": "1.0.0",
			"dist": {"tarball": "%s/files/%[1]s.tgz", "integrity": "sha512-%[3]s"}}}}`, name, url, base64.StdEncoding.EncodeToString(sum[:]))

		wheel, info := "/files/"+name+"-1.0.0-py3-none-any.whl", name+"-1.0.0.dist-info/"
		r.files[wheel] = zipped(map[string]string{
			name + ".py": "def main(): pass\n", info + "RECORD": "", info + "entry_points.txt": "[console_scripts]\n" + name + " = " + name + ":main\n",
			info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0.0\n", info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		})
		put("/simple/"+name+"/", `<!DOCTYPE html><a href="%s#sha256=%x">%s</a>`, wheel, sha256.Sum256(r.files[wheel]), strings.TrimPrefix(wheel, "/files/"))

		crate := tarred(map[string]string{name + "-1.0.0/Cargo.toml": "[package]\nname = '" + name + "'\nversion = '1.0.0'\n", name + "-1.0.0/src/lib.rs": ""})
		r.files["/files/"+name+".crate"] = crate
		put("/cargo/"+shard+"/"+name, `{"name": %q, "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`, name, sha256.Sum256(crate))
	}
	r.Start()
	return r
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	path := request.URL.Path
	data, found := r.files[path]
	r.mu.Lock()
	defer r.mu.Unlock()
	if request.Header.Get("Authorization") != "" {
		r.tokens++
	}
	switch {
	case !found:
		http.NotFound(w, request)
		return
	case strings.HasPrefix(path, "/files/") || strings.HasSuffix(path, ".zip"):
		r.downloads = append(r.downloads, lo.Ternary(strings.Contains(path, "added"), "added", "had"))
		w.Header().Set("Cache-Control", "max-age=86400, immutable")
	case strings.HasPrefix(path, "/simple/"):
		w.Header().Set("Content-Type", "text/html")
	default:
		w.Header().Set("Content-Type", "application/json")
	}
	_, _ = w.Write(data)
}

// since returns the packages downloaded since it was last called, and whether a token came with any request.
func (r *registry) since() (downloads []string, token bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	downloads, token, r.downloads, r.tokens = lo.Uniq(r.downloads), r.tokens > 0, nil, 0
	return downloads, token
}

func zipped(files map[string]string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for name, text := range files {
		lo.Must(io.WriteString(lo.Must(w.Create(name)), text))
	}
	lo.Must0(w.Close())
	return out.Bytes()
}

func tarred(files map[string]string) []byte {
	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	w := tar.NewWriter(packed)
	for name, text := range files {
		lo.Must0(w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}))
		lo.Must(io.WriteString(w, text))
	}
	lo.Must0(w.Close())
	lo.Must0(packed.Close())
	return out.Bytes()
}
