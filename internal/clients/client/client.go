// Package client reads documents for the commands that show them: from a listener, or from a file.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/gpuprof/gpuprof/internal/base/display"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/sample"
)

const (
	localURL      = "http://127.0.0.1:18259"
	urlVariable   = "GPUPROF_URL"
	tokenVariable = "GPUPROF_LISTEN_TOKEN"

	patience        = 30 * time.Second
	maxRefusalBytes = 4 << 10
)

// URLUsage is the help of a --url flag, whose value goes to New.
const URLUsage = "the listener's `URL` (default $" + urlVariable + ", or else " + localURL + ")"

// ErrNotListening is a refused connection.
var ErrNotListening = errors.New("nothing is listening there; `gpuprof run` prints its address, and serves until its command ends")

// Client asks one listener. It is safe for concurrent use.
type Client struct {
	base  url.URL
	query url.Values
	token string
	http  http.Client
}

// New returns a client of the listener at address: HOST:PORT or a URL, which may end in /signals and
// have a query. With no address it is that of GPUPROF_URL, or else the local default.
func New(address string) (*Client, error) {
	address = cmp.Or(strings.TrimSpace(address), strings.TrimSpace(os.Getenv(urlVariable)), localURL)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	// The errors leave the address out, since it may hold a password.
	base, err := url.Parse(address)
	if err != nil || base.Hostname() == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("the URL cannot be read; want one such as " + localURL)
	}
	query, err := url.ParseQuery(base.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("the query of the URL cannot be read: %w", err)
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/signals")
	base.RawPath, base.RawQuery, base.Fragment = "", "", ""
	return &Client{
		base: *base, query: query,
		token: strings.TrimSpace(cmp.Or(os.Getenv(tokenVariable), os.Getenv("GRAPHSIGNAL_LISTEN_TOKEN"))),
		http: http.Client{
			Timeout: patience,
			// The token goes nowhere but to the address that was given.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// String returns the address of /signals, with no user or password.
func (c *Client) String() string {
	target := c.target("signals", nil)
	target.User = nil
	return target.String()
}

// HasToken tells whether requests carry one.
func (c *Client) HasToken() bool { return c.token != "" }

// TraceURL returns the address of a slow step's trace, with no user or password. It names the run, since another may take the listener.
func (c *Client) TraceURL(path, instance string) string {
	_, raw, _ := strings.Cut(path, "?")
	query, _ := url.ParseQuery(raw) // What cannot be read is left out.
	if instance != "" {
		query.Set("instance", instance)
	}
	target := c.base
	target.User, target.Path, target.RawQuery = nil, target.Path+"/trace", query.Encode()
	return target.String()
}

// Signals fetches /signals. The parameters are added to those of the address, and win over them.
func (c *Client) Signals(ctx context.Context, parameters url.Values) (*document.Document, error) {
	target := c.target("signals", parameters)
	body, err := c.get(ctx, target)
	// Graphsignal takes no query. Without one it gives all that these parameters could ask for.
	if refused, ok := errors.AsType[refusalError](err); ok && refused.status == http.StatusNotFound && onlyShapes(target.Query()) {
		target.RawQuery = ""
		body, err = c.get(ctx, target)
	}
	if err != nil {
		return nil, c.failure(err)
	}
	doc, err := Decode(body)
	if err != nil {
		return nil, c.failure(fmt.Errorf("the reply %w", err))
	}
	return doc, nil
}

// Timeline fetches /timeline.
func (c *Client) Timeline(ctx context.Context, parameters url.Values) (*document.Timeline, error) {
	body, err := c.get(ctx, c.target("timeline", parameters))
	if err != nil {
		return nil, c.failure(err)
	}
	var timeline document.Timeline
	if json.Unmarshal(body, &timeline) != nil || timeline.Buckets == nil {
		return nil, c.failure(errors.New("the reply is not a gpuprof timeline"))
	}
	if err := checkSchema(float64(timeline.Schema)); err != nil {
		return nil, c.failure(fmt.Errorf("the reply %w", err))
	}
	return &timeline, nil
}

// Series fetches /series.
func (c *Client) Series(ctx context.Context, parameters url.Values) (*document.Series, error) {
	body, err := c.get(ctx, c.target("series", parameters))
	if err != nil {
		return nil, c.failure(err)
	}
	var series document.Series
	if json.Unmarshal(body, &series) != nil || series.Schema != document.Schema || series.EdgesNS == nil {
		return nil, c.failure(errors.New("the reply is not a series that this gpuprof reads"))
	}
	return &series, nil
}

func (c *Client) target(route string, parameters url.Values) *url.URL {
	target, query := c.base, maps.Clone(c.query)
	maps.Copy(query, parameters)
	// An address may have parameters that only /signals takes, or that /series does not.
	maps.DeleteFunc(query, func(name string, _ []string) bool {
		_, isFilter := sample.Lookup(name)
		return name == "by" && route != "signals" || isFilter && route == "series"
	})
	target.Path += "/" + route
	target.RawQuery = query.Encode()
	return &target
}

func onlyShapes(query url.Values) bool {
	given := len(query)
	query.Del("top")
	query.Del("view")
	query.Del("match")
	return given > 0 && len(query) == 0
}

func (c *Client) get(ctx context.Context, target *url.URL) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), http.NoBody)
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, c.refusal(response)
	}
	return readBounded(response.Body)
}

// refusalError is an answer other than 200.
type refusalError struct {
	status int
	reason string
}

func (r refusalError) Error() string {
	answer := strings.TrimSpace(fmt.Sprintf("answered %d %s", r.status, http.StatusText(r.status)))
	if r.reason == "" {
		return answer
	}
	return answer + ": " + r.reason
}

func (c *Client) refusal(response *http.Response) error {
	var said struct{ Error string }
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes))
	_ = json.Unmarshal(body, &said) // Not every server gives a reason.
	refused := refusalError{response.StatusCode, display.OneLine(said.Error)}
	switch {
	case refused.status == http.StatusUnauthorized && c.token == "":
		refused.reason = "it wants a token; set " + tokenVariable
	case refused.status == http.StatusUnauthorized:
		refused.reason = "it does not accept the token in " + tokenVariable
	case bytes.Contains(body, []byte("HTTP request to an HTTPS server")):
		refused.reason = "it serves TLS; begin the URL with https://"
	case response.Header.Get("Location") != "":
		refused.reason = "redirects are not followed; give the final URL"
	}
	return refused
}

func (c *Client) failure(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // Its message repeats the whole URL.
	}
	timedOut, isNetwork := errors.AsType[net.Error](err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case untrusted:
		err = errors.New("its certificate is not trusted; set SSL_CERT_FILE to it, or to that of its issuer")
	case errors.Is(err, syscall.ECONNREFUSED):
		err = ErrNotListening
	case isNetwork && timedOut.Timeout():
		err = fmt.Errorf("no whole answer came in %v", c.http.Timeout)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		err = errors.New("the connection closed before the reply was whole")
	}
	return fmt.Errorf("%s://%s: %w", c.base.Scheme, c.base.Host, err)
}
