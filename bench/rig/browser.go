package rig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
)

// Browser is signed in to the console.
type Browser struct {
	origin string
	client http.Client
}

// SignIn signs in as a person does, by the form.
func (r *Rig) SignIn() (*Browser, error) {
	jar, err := cookiejar.New(nil)
	if err != nil {
		return nil, err
	}
	b := &Browser{"http://" + r.addr, http.Client{Jar: jar, Timeout: patience}}
	response, err := b.client.PostForm(b.origin+"/console/sign-in", url.Values{"token": {token}})
	if err == nil {
		_, err = readPage(response)
	}
	if err != nil {
		return nil, fmt.Errorf("sign in: %w", err)
	}
	return b, nil
}

// Get follows redirects, and returns the body of a 200. Outside the console,
// where the cookie does not count, it sends the token.
func (b *Browser) Get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.origin+path, nil)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(path, "/console") {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := b.client.Do(request)
	if err != nil {
		return nil, err
	}
	return readPage(response)
}

func readPage(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: status %s", response.Request.URL.RequestURI(), response.Status)
	}
	return io.ReadAll(response.Body)
}
