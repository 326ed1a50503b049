// Package registry serves packages on loopback, to the real package managers.
package registry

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

// A Registry serves the packages "had" and "added", at version 1.0.0, in the way of each language.
type Registry struct {
	*httptest.Server
	files map[string][]byte

	mu        sync.Mutex
	downloads []string
	tokens    int
}

// New starts one for the length of a test. Add packages before anything asks for them.
func New(t testing.TB) *Registry {
	r := &Registry{files: map[string][]byte{}}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	r.put("/cargo/config.json", `{"dl": "%s/files/{crate}.crate"}`, r.URL)
	for name, shard := range map[string]string{"had": "3/h", "added": "ad/de"} {
		module := "example.com/" + name
		r.put("/go/"+module+"/@v/list", "v1.0.0\n")
		r.put("/go/"+module+"/@v/v1.0.0.info", `{"Version": "v1.0.0"}`)
		r.put("/go/"+module+"/@v/v1.0.0.mod", "module %s\n", module)
		r.files["/go/"+module+"/@v/v1.0.0.zip"] = zipped(map[string]string{module + "@v1.0.0/go.mod": "module " + module + "\n", module + "@v1.0.0/a.go": "package " + name + "\n"})

		r.AddNPM(name, map[string]string{"index.js": ""})
		r.AddWheel(name, "def main(): pass\n")

		crate := tarred(map[string]string{name + "-1.0.0/Cargo.toml": "[package]\nname = '" + name + "'\nversion = '1.0.0'\n", name + "-1.0.0/src/lib.rs": ""})
		r.files["/files/"+name+".crate"] = crate
		r.put("/cargo/"+shard+"/"+name, `{"name": %q, "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`, name, sha256.Sum256(crate))
	}
	return r
}

func (r *Registry) put(path, format string, args ...any) {
	r.files[path] = fmt.Appendf(nil, format, args...)
}

// AddNPM adds a package of Node.js with these files.
func (r *Registry) AddNPM(name string, files map[string]string) {
	files = lo.Assign(files, map[string]string{"package.json": `{"name": "` + name + `", "version": "1.0.0"}`})
	tarball := tarred(lo.MapKeys(files, func(_, path string) string { return "package/" + path }))
	r.files["/files/"+name+".tgz"] = tarball
	sum := sha512.Sum512(tarball)
	r.put("/npm/"+name, `{"name": %[1]q, "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": "2020-01-01T00:00:00Z"}, "versions": {"1.0.0": {"name": %[1]q, "version": "1.0.0",
		"dist": {"tarball": "%s/files/%[1]s.tgz", "integrity": "sha512-%[3]s"}}}}`, name, r.URL, base64.StdEncoding.EncodeToString(sum[:]))
}

// AddWheel adds a module of Python, with a script of the same name that calls its main.
func (r *Registry) AddWheel(name, source string) {
	wheel, info := "/files/"+name+"-1.0.0-py3-none-any.whl", name+"-1.0.0.dist-info/"
	r.files[wheel] = zipped(map[string]string{
		name + ".py": source, info + "RECORD": "", info + "entry_points.txt": "[console_scripts]\n" + name + " = " + name + ":main\n",
		info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0.0\n", info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
	})
	r.put("/simple/"+name+"/", `<!DOCTYPE html><a href="%s#sha256=%x">%s</a>`, wheel, sha256.Sum256(r.files[wheel]), strings.TrimPrefix(wheel, "/files/"))
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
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

// Since returns the packages downloaded since it was last called, and whether a token came with any request.
func (r *Registry) Since() (downloads []string, token bool) {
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
