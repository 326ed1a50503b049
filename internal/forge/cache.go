package forge

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
)

const cacheBytes = 32 << 20

// cache makes reads conditional: a 304 does not count against GitHub's primary
// rate limit. Unlike an HTTP cache it always asks, since GitHub calls a reply
// fresh for a minute, and a look before a write must see the last write.
type cache struct {
	next http.RoundTripper

	mu      sync.Mutex
	replies map[string]reply // by URL
	size    int
}

type reply struct {
	header http.Header
	body   []byte
}

func (c *cache) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet {
		return c.next.RoundTrip(req)
	}
	key := req.URL.String()
	c.mu.Lock()
	r, known := c.replies[key]
	c.mu.Unlock()
	if known {
		req = req.Clone(req.Context())
		req.Header.Set("If-None-Match", r.header.Get("ETag"))
	}
	resp, err := c.next.RoundTrip(req)
	switch {
	case err != nil:
		return nil, err
	case known && resp.StatusCode == http.StatusNotModified:
		resp.StatusCode, resp.Header = http.StatusOK, r.header.Clone()
	case resp.StatusCode == http.StatusOK && resp.Header.Get("ETag") != "":
		r.header = resp.Header.Clone()
		if r.body, err = io.ReadAll(resp.Body); err != nil {
			return nil, err
		}
		c.keep(key, r)
	default:
		return resp, nil
	}
	resp.Body = io.NopCloser(bytes.NewReader(r.body))
	return resp, nil
}

func (c *cache) keep(key string, r reply) {
	// A page that is full stays the same when a page is added after it, so a 304
	// would hide the new one.
	var items []json.RawMessage
	full := json.Unmarshal(r.body, &items) == nil && len(items) >= pageSize &&
		!strings.Contains(r.header.Get("Link"), `rel="next"`)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.size -= len(c.replies[key].body)
	delete(c.replies, key)
	if full {
		return
	}
	if c.replies == nil || c.size+len(r.body) > cacheBytes {
		// Starting afresh costs one round of polls, and drops what is no longer watched.
		c.replies, c.size = map[string]reply{}, 0
	}
	c.replies[key] = r
	c.size += len(r.body)
}
