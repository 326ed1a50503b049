// Package scripted stands in for the Anthropic Messages API on loopback, so that
// tests can drive the real Claude Code CLI with no key and no cost. A function
// decides each answer.
package scripted

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Server is a scripted model.
type Server struct {
	URL string

	script func(Request) Reply
	ended  chan struct{}

	mu       sync.Mutex
	requests []Request
	served   map[string]Usage
}

// New starts a server that lasts until the test ends. The script may be called
// concurrently, and may block.
func New(t testing.TB, script func(Request) Reply) *Server {
	t.Helper()
	s := &Server{script: script, ended: make(chan struct{}), served: map[string]Usage{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", s.serve)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		close(s.ended)
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Requests returns every request so far, in order of arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Served totals the tokens served so far for the given models, or for all.
func (s *Server) Served(models ...string) (total Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for model, usage := range s.served {
		if len(models) == 0 || slices.Contains(models, model) {
			total = total.add(usage)
		}
	}
	return total
}

func (s *Server) book(model string, usage Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.served[model] = s.served[model].add(usage)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var request Request
	body, err := io.ReadAll(r.Body)
	if err == nil {
		request, err = parseRequest(body)
	}
	if err != nil {
		Reply{Status: http.StatusBadRequest, Text: err.Error()}.refuse(w)
		return
	}
	request.Header = r.Header
	s.mu.Lock()
	s.requests = append(s.requests, request)
	s.mu.Unlock()

	reply := s.script(request)
	if reply.Status != 0 {
		reply.refuse(w)
		return
	}
	m := reply.message(request.Model)
	if !request.Stream {
		s.book(m.Model, m.Usage)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(m)
		return
	}
	output := Usage{Output: m.Usage.Output}
	input := m.Usage
	input.Output = 0
	s.book(m.Model, input)
	m.open(w)
	if reply.Block {
		select {
		case <-r.Context().Done():
		case <-s.ended:
		}
		return
	}
	if !reply.Drop {
		s.book(m.Model, output)
		m.close(w)
	}
}
