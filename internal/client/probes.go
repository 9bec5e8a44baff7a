package client

import (
	"context"
	"net/http"
	"time"
)

// Health returns an error unless the server says that it is well, which one that is held may be.
func (c *Client) Health(ctx context.Context) (isHeld bool, err error) {
	var answer struct{ Status string } // which a server that only serves pages cannot fill
	err = c.call(ctx, http.MethodGet, "/healthz", nil, &answer)
	return answer.Status == "held", err
}

// Time returns the server's time, rounded down to the second.
func (c *Client) Time(ctx context.Context) (time.Time, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, c.url+"/healthz", nil)
	if err != nil {
		return time.Time{}, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return time.Time{}, err
	}
	defer response.Body.Close()
	return http.ParseTime(response.Header.Get("Date"))
}
