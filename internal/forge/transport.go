package forge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/baton/baton/internal/retry"
)

const (
	maxTries     = 4
	maxRedirects = 5
	replyTimeout = time.Minute // Gitea forks and merges before it answers
	maxReply     = 64 << 20
)

// pace is that of whatever is asked of a forge again.
func pace(tries uint) retry.Pace {
	return retry.Doubling(250*time.Millisecond, 5*time.Second).AtMost(tries)
}

// transport is the way of every request to a forge. It logs in, follows
// redirects and repeats what is safe to repeat. Any answer but a success comes
// back as an error, so that neither SDK decides what a status means.
type transport struct {
	login  credentials // nil if requests come signed
	limits *limits
	// repeatable says that its writes do no harm twice.
	repeatable bool
}

// RoundTrip returns a response whose body is already in memory.
func (t *transport) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	if req.Body != nil {
		defer func() { _ = req.Body.Close() }() // each try takes a copy from GetBody
	}
	target, tries, redirects := req.URL, 0, 0
	_ = pace(maxTries).While(req.Context(), func() bool { // If the context ends, err says more.
		for tries++; ; {
			var next *http.Request
			if next, err = t.prepare(req, target); err != nil {
				return false
			}
			resp, err = t.send(next) //nolint:bodyclose // It is the caller's.
			switch no, refused := errors.AsType[*refusal](err); {
			case err == nil:
				return false
			case refused && no.location != nil && redirects < maxRedirects:
				// A renamed repository. net/http would turn a write into a GET here.
				target = no.location
				redirects++
				continue
			case refused && no.status == http.StatusUnauthorized && t.login != nil && tries == 1:
				t.login.forget()
			case refused && no.limited, unsent(err):
				// The forge did nothing, so even a write may go again.
			case refused && no.status < http.StatusInternalServerError:
				return false
			case !t.repeatable && req.Method != http.MethodGet:
				err = fmt.Errorf("%w: %w", errUnsure, err)
				return false
			}
			return true
		}
	})
	return resp, err
}

// prepare waits until the forge may be asked, and returns the request to send.
func (t *transport) prepare(req *http.Request, target *url.URL) (next *http.Request, err error) {
	if err := t.limits.wait(req); err != nil {
		return nil, err
	}
	next = req.Clone(req.Context())
	next.URL = target
	next.Header.Set("User-Agent", "baton")
	if t.login != nil {
		token, err := t.login.token(req.Context())
		if err != nil {
			return nil, err
		}
		next.Header.Set("Authorization", "Bearer "+token)
	}
	if req.GetBody != nil {
		next.Body, err = req.GetBody()
	}
	return next, err
}

func (t *transport) send(req *http.Request) (*http.Response, error) {
	leave, err := t.limits.enter(req.Context())
	if err != nil {
		return nil, err
	}
	defer leave()
	ctx, cancel := context.WithTimeout(req.Context(), replyTimeout)
	defer cancel()
	resp, err := http.DefaultTransport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxReply))
	_ = resp.Body.Close()
	if err != nil {
		return nil, err
	}
	limited := t.limits.note(resp, body)
	switch {
	case resp.StatusCode >= http.StatusMultipleChoices && resp.StatusCode != http.StatusNotModified:
		return nil, newRefusal(req, resp, body, limited)
	case resp.StatusCode == http.StatusOK && req.Method == http.MethodGet && len(body) == 0:
		// go-github would take it for an empty list.
		return nil, errors.New("the reply is empty")
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// unsent reports whether a request failed before the forge saw it.
func unsent(err error) bool {
	var op *net.OpError
	return errors.As(err, &op) && op.Op == "dial"
}
