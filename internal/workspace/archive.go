package workspace

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// pack returns a compressed tar archive of the items, less those that cannot be read.
// The same files give the same bytes, and so are stored once.
func pack(items []item) (archive []byte, unread []item, err error) {
	var out bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	if err != nil {
		return nil, nil, err
	}
	w := tar.NewWriter(zipped)
	for _, it := range items {
		h := &tar.Header{Name: it.path, Mode: int64(it.stamp.perm())}
		var data []byte
		var err error
		switch {
		case it.stamp.isLink():
			h.Typeflag = tar.TypeSymlink
			h.Linkname, err = os.Readlink(it.from)
		case it.stamp.isDir() && it.why == asHistory:
			h.Typeflag = tar.TypeDir
		default:
			data, err = readStart(it.from, it.stamp.Size)
			h.Typeflag, h.Size = tar.TypeReg, int64(len(data))
		}
		if err != nil {
			unread = append(unread, it)
			continue
		}
		if err := w.WriteHeader(h); err != nil {
			return nil, nil, fmt.Errorf("keep %q: %w", it.path, err)
		}
		if _, err := w.Write(data); err != nil {
			return nil, nil, err
		}
	}
	err = errors.Join(w.Close(), zipped.Close())
	return out.Bytes(), unread, err
}

// unpack calls each for every file of an archive, which may be empty.
func unpack(archive []byte, each func(*tar.Header, io.Reader) error) error {
	if len(archive) == 0 {
		return nil
	}
	zipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return fmt.Errorf("the task's kept files are damaged in the store: %w", err)
	}
	for r := tar.NewReader(zipped); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || !filepath.IsLocal(h.Name) {
			return fmt.Errorf("the task's kept files are damaged in the store: %w", errors.Join(err, fs.ErrInvalid))
		}
		if err := each(h, r); err != nil {
			return err
		}
	}
}

// extract writes a file of an archive at p, and follows no link out of dir.
func extract(dir, p string, h *tar.Header, from io.Reader) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := errors.Join(root.MkdirAll(path.Dir(p), 0o777), root.RemoveAll(p)); err != nil {
		return err
	}
	switch h.Typeflag {
	case tar.TypeDir:
		return root.Mkdir(p, 0o777)
	case tar.TypeSymlink:
		return root.Symlink(h.Linkname, p)
	}
	out, err := root.OpenFile(p, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(h.Mode).Perm()|0o400)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, io.LimitReader(from, maxKeptBytes))
	return errors.Join(err, out.Close())
}
