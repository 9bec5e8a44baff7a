package client

import (
	"context"
	"net/http"

	"github.com/duepost/duepost/internal/manifest"
)

// Apply makes the app as a file declares. If the file is at fault, the Error has its mistakes.
func (c *Client) Apply(ctx context.Context, request *manifest.Request) (plan manifest.Plan, err error) {
	err = c.call(ctx, http.MethodPost, "/v1/apply", request, &plan)
	return plan, err
}

// Dump returns a file that declares what the app has, with its secrets masked.
func (c *Client) Dump(ctx context.Context) (*manifest.File, error) {
	file := &manifest.File{}
	return file, c.call(ctx, http.MethodGet, "/v1/apply", nil, file)
}
