package collectorconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.yaml.in/yaml/v3"
)

func rendered(t *testing.T, run Run) *confmap.Conf {
	t.Helper()
	text, err := run.YAML()
	require.NoError(t, err)
	var content object
	require.NoError(t, yaml.Unmarshal(text, &content))
	return confmap.NewFromStringMap(content)
}

func overlayOf(t *testing.T, text string) (*Overlay, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return ReadOverlay(path)
}

func TestEndpointsChooseProtocolAndSecurity(t *testing.T) {
	for endpoint, want := range map[string]object{
		"localhost:4317":         {"otlp_grpc::endpoint": "localhost:4317", "otlp_grpc::tls::insecure": true},
		"gateway":                {"otlp_grpc::endpoint": "gateway:4317", "otlp_grpc::tls::insecure": false},
		"http://gateway:4317":    {"otlp_grpc::endpoint": "gateway:4317", "otlp_grpc::tls::insecure": true},
		"grpcs://gateway:9":      {"otlp_grpc::endpoint": "gateway:9", "otlp_grpc::tls::insecure": false},
		"127.0.0.1:4318":         {"otlp_http::endpoint": "http://127.0.0.1:4318"},
		"https://gateway/prefix": {"otlp_http::endpoint": "https://gateway/prefix"},
	} {
		config := rendered(t, Run{Export: new(Variables).Export(endpoint, false)})
		for key, value := range want {
			require.Equal(t, value, config.Get("exporters::"+key), endpoint)
		}
		require.True(t, config.IsSet("service::pipelines::logs/export"))
		require.False(t, config.IsSet("service::pipelines::profiles/export"))
	}
}

func TestStandardVariables(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://gateway:9")
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Basic%20a+b=")
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "soon")
	t.Setenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "https://logs/in")
	t.Setenv("OTEL_EXPORTER_OTLP_LOGS_PROTOCOL", "http/json")
	t.Setenv("OTEL_METRIC_EXPORT_INTERVAL", "2000")
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "service.name=old, price=$5")
	t.Setenv("OTEL_SERVICE_NAME", "new")
	var variables Variables

	config := rendered(t, Run{Export: variables.Export("", true), Attributes: variables.Attributes()})

	for key, want := range (object{
		"exporters::otlp_grpc::headers::authorization":   "Basic a+b=",
		"exporters::otlp_http/logs::logs_endpoint":       "https://logs/in",
		"exporters::otlp_http/logs::encoding":            "json",
		"service::pipelines::profiles/export::exporters": []any{"otlp_grpc"},
		"processors::signals/export::export_interval":    "2s",
		"receivers::gpuprof::resource_attributes":        object{"service.name": "new", "price": "$$5"},
	}) {
		require.Equal(t, want, config.Get(key), key)
	}
	require.Len(t, variables.Warnings, 1)
	require.ErrorContains(t, variables.Warnings[0], "OTEL_EXPORTER_OTLP_TIMEOUT")

	t.Setenv("OTEL_SDK_DISABLED", "true")
	require.False(t, variables.Export("", true).Enabled())
}

const rulesFile = "receivers:\n  gpuprof:\nprocessors:\n  signals:\n    rules:\n      - category: vision\n        match: patch\n"

func TestOverlayKeepsWhatItDoesNotSetAndItsRulesApplyToExport(t *testing.T) {
	for _, text := range []string{rulesFile, "\ufeff" + strings.ReplaceAll(rulesFile, "\n", "\r\n")} {
		overlay, err := overlayOf(t, text)
		require.NoError(t, err)
		config := rendered(t, Run{SegmentDir: "/segments", Overlay: overlay, Export: new(Variables).Export("gateway", false)})
		require.Equal(t, "/segments", config.Get("receivers::gpuprof::segment_dir"))
		require.Equal(t, []any{object{"category": "vision", "match": "patch"}}, config.Get(exportRulesKey))
	}
}

func TestOverlayThatIsNoMappingIsNotQuoted(t *testing.T) {
	_, err := overlayOf(t, "hunter2")
	require.ErrorContains(t, err, "not a YAML mapping")
	require.NotContains(t, err.Error(), "hunter2")
}

func TestRedactionHidesKeysInAURLsQueryAndUnderOtherNames(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "https://logs/in?api-key=hunter2")
	overlay, err := overlayOf(t, "receivers: {prometheus/own: {config: {scrape_configs: [{tls_config: {key: hunter2, key_file: /own.pem}, "+
		"oauth2: {client_certificate_key: hunter2}, http_headers: {X-Own: {secrets: [hunter2]}}}]}}}")
	require.NoError(t, err)
	shown, err := Run{Overlay: overlay, Export: new(Variables).Export("", false)}.RedactedYAML()
	require.NoError(t, err)
	require.NotContains(t, string(shown), "hunter2")
	require.Contains(t, string(shown), "/own.pem")
	require.Equal(t, `Post "https://logs/in?redacted": EOF`, RedactURLs(`Post "https://logs/in?api-key=hunter2": EOF`))
}

func TestRedactionHidesEverySecret(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-key=hunter2")
	overlay, err := overlayOf(t, "extensions: {bearertokenauth: {tokens: [hunter2]}}")
	require.NoError(t, err)
	run := Run{Token: "hunter2", Overlay: overlay, Export: new(Variables).Export("https://me:hunter2@gateway", false)}

	whole, err := run.YAML()
	require.NoError(t, err)
	require.Equal(t, 4, strings.Count(string(whole), "hunter2"))
	shown, err := run.RedactedYAML()
	require.NoError(t, err)
	require.NotContains(t, string(shown), "hunter2")
	require.Contains(t, string(shown), "x-key")
}

func TestTheReceiverSparesOnlyWhatNothingElseMayRead(t *testing.T) {
	overlay := func(text string) *Overlay {
		read, err := overlayOf(t, text)
		require.NoError(t, err)
		return read
	}
	metricsOnly, withProfiles := new(Variables).Export("localhost:4317", false), new(Variables).Export("localhost:4317", true)
	for _, c := range []struct {
		run    Run
		packs  bool
		spaced any
	}{
		{Run{}, true, nil},
		{Run{Export: metricsOnly}, true, "5s"},
		{Run{Export: withProfiles}, false, "5s"},
		{Run{Export: metricsOnly, Overlay: overlay("exporters: {debug: {}}")}, false, nil},
		{Run{Export: metricsOnly, Overlay: overlay("processors: {signals/export: {export_interval: 0s}}")}, true, nil},
	} {
		config := rendered(t, c.run)
		require.Equal(t, []any{c.packs, c.spaced}, []any{config.Get("receivers::gpuprof::pack_profiles"), config.Get("receivers::gpuprof::kernel_metrics_interval")})
	}
}
