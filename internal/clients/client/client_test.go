package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	t.Setenv(tokenVariable, "")
	t.Setenv("GRAPHSIGNAL_LISTEN_TOKEN", "")
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func connect(t *testing.T, address string) *Client {
	t.Helper()
	listener, err := New(address)
	require.NoError(t, err)
	return listener
}

func TestAddresses(t *testing.T) {
	t.Setenv(urlVariable, "")
	for address, want := range map[string]string{
		"":                                     "http://127.0.0.1:18259/signals",
		"localhost:9":                          "http://localhost:9/signals",
		"http://[::1]:9/":                      "http://[::1]:9/signals",
		"https://me:secret@localhost/gpu/":     "https://localhost/gpu/signals",
		"http://localhost:9/signals?window=5s": "http://localhost:9/signals?window=5s",
	} {
		require.Equal(t, want, connect(t, address).String())
	}
	t.Setenv(urlVariable, "localhost:7")
	require.Equal(t, "http://localhost:7/signals", connect(t, "").String())
	for _, address := range []string{"ftp://localhost", "http://", "http://me:secret@localhost:port", "localhost:9?a=%zz"} {
		_, err := New(address)
		require.ErrorContains(t, err, "cannot be read")
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestRequestsCarryTheTokenAndTheQuery(t *testing.T) {
	want, text := example(t)
	asked := make(chan string, 1)
	server := serve(t, func(w http.ResponseWriter, request *http.Request) {
		asked <- request.URL.String() + " " + request.Header.Get("Authorization")
		if request.URL.Path == "/timeline" {
			_, _ = io.WriteString(w, `{"schema": 1, "bucket_ns": 100, "buckets": []}`)
			return
		}
		_, _ = io.WriteString(w, text)
	})
	t.Setenv(tokenVariable, " key\n")
	doc, name, err := Load(t.Context(), strings.TrimPrefix(server.URL, "http://")+"/signals?window=5s")
	require.NoError(t, err)
	require.Equal(t, want, doc)
	require.Equal(t, server.URL+"/signals?window=5s", name)
	require.Equal(t, "/signals?match="+url.QueryEscape(ComparedMetrics)+"&top=all&window=5s Bearer key", <-asked)

	timeline, err := connect(t, server.URL+"?instance=a&top=9").Timeline(t.Context(), url.Values{"top": {"1"}})
	require.NoError(t, err)
	require.EqualValues(t, 100, timeline.BucketNS)
	require.Equal(t, "/timeline?instance=a&top=1 Bearer key", <-asked)
}

func TestGraphsignalIsAskedWithoutAQuery(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, request *http.Request) {
		if request.RequestURI != "/signals" {
			http.Error(w, `{"error": "not found"}`, http.StatusNotFound)
			return
		}
		http.ServeFile(w, request, "testdata/graphsignal.json")
	})
	doc, _, err := Load(t.Context(), server.URL)
	require.NoError(t, err)
	require.Equal(t, Graphsignal, doc.Profiler.Name)
	_, _, err = Load(t.Context(), server.URL+"?window=5s")
	require.ErrorContains(t, err, "404", "the whole run must not pass for a window")
}

func TestFailuresNameTheirCause(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, request *http.Request) {
		switch request.URL.Query().Get("case") {
		case "token":
			w.WriteHeader(http.StatusUnauthorized)
		case "query":
			http.Error(w, `{"error": "window: \u001b[31mwant a length"}`, http.StatusBadRequest)
		case "moved":
			http.Redirect(w, request, "/signals", http.StatusFound)
		case "cut":
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "{")
		case "silent":
			<-request.Context().Done()
		default:
			_, _ = io.WriteString(w, "<html>")
		}
	})
	listener := connect(t, strings.Replace(server.URL, "://", "://me:secret@", 1))
	fails := func(name, want string) {
		t.Helper()
		_, err := listener.Signals(t.Context(), url.Values{"case": {name}})
		require.ErrorContains(t, err, server.URL+": ")
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
	fails("token", "it wants a token; set GPUPROF_LISTEN_TOKEN")
	fails("query", "answered 400 Bad Request: window: [31mwant a length")
	fails("moved", "redirects are not followed")
	fails("cut", "closed before the reply was whole")
	fails("page", "the reply is HTML")
	_, err := listener.Timeline(t.Context(), nil)
	require.ErrorContains(t, err, "not a gpuprof timeline")
	listener.token = "wrong"
	fails("token", "does not accept the token")
	listener.http.Timeout = 50 * time.Millisecond
	fails("silent", "no whole answer came in 50ms")

	listener.http.Timeout = patience
	listener.http.CloseIdleConnections()
	server.Close()
	fails("gone", "nothing is listening there")
}
