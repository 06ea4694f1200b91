package client

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"

	"github.com/gpuprof/gpuprof/internal/document"
)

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
