//go:build bench

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

// measureDownload has an agent fetch 200 MB over HTTPS into a file, through the
// sandbox's proxy and with no sandbox, in alternation. curl times itself.
func measureDownload(w *world) []float64 {
	const megabytes = 200
	chunk := make([]byte, 1e6)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for range megabytes {
			_, _ = w.Write(chunk)
		}
	}))
	defer server.Close()
	open := newWorld(w.t)
	w.confine(fmt.Sprintf("network: {allow: [%q]}", server.Listener.Addr()))
	download := func(w *world) float64 {
		w.role("fetcher", `curl -fsk --noproxy '' -o file -w '%{size_download} %{time_total}' `+server.URL+`; rm file`)
		size, seconds, _ := strings.Cut(strings.TrimSpace(w.run("--role", "fetcher", "go").done().Text), " ")
		require.Equal(w.t, strconv.Itoa(megabytes*len(chunk)), size)
		return lo.Must(strconv.ParseFloat(seconds, 64))
	}
	download(w)
	download(open)
	return lo.Times(9, func(int) float64 { return download(w) / download(open) })
}
