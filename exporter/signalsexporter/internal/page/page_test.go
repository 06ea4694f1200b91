package page_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/server"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/storetest"
)

func TestOnlyThePagesOwnFilesNeedNoToken(t *testing.T) {
	routes := server.New(storetest.New().Store, server.Access{Token: "s3cret", Loopback: true})
	get := func(url string) *httptest.ResponseRecorder {
		recorder := httptest.NewRecorder()
		routes.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, url, http.NoBody))
		return recorder
	}
	files, err := os.ReadDir("assets")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		path := "/page/" + file.Name()
		if file.Name() == "index.html" {
			path = "/"
		}
		answer := get("http://localhost" + path)
		require.Equal(t, http.StatusOK, answer.Code, path)
		require.Regexp(t, "^(text|image)/", answer.Header().Get("Content-Type"), path)
		require.Contains(t, answer.Header().Get("Content-Security-Policy"), "default-src 'none'")
		require.NotContains(t, answer.Header().Get("Content-Security-Policy"), "unsafe")
		require.Equal(t, http.StatusForbidden, get("http://example.test"+path).Code, path)
	}
	for _, path := range []string{"/series", "/profile", "/page/", "/page/none.js", "/page/../signals", "/page/main.js/../../signals"} {
		require.Equal(t, http.StatusUnauthorized, get("http://localhost"+path).Code, path)
	}
}
