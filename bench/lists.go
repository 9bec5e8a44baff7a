package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/duepost/duepost/bench/rig"
)

const (
	pageSize  = 100
	pageLimit = 50 // milliseconds
)

// list is a page of the API's logs or dead letters.
type list struct {
	Logs, Messages []struct{ MessageID string }
	Cursor         string
}

// readList returns a page and the milliseconds until its last byte had come.
func readList(r *rig.Rig, path string) (l list, took float64, err error) {
	start := time.Now()
	body, err := r.Request(http.MethodGet, fmt.Sprintf("%s&count=%d", path, pageSize), "")
	took = milliseconds(time.Since(start))
	if err == nil {
		err = json.Unmarshal(body, &l)
	}
	return l, took, err
}

// timeFirstPage fails unless the page is as full as so many matches make it.
func timeFirstPage(r *rig.Rig, path string, matches int) (float64, error) {
	l, took, err := readList(r, path)
	if found, want := len(l.Logs)+len(l.Messages), min(matches, pageSize); err == nil && found != want {
		err = fmt.Errorf("%s: the first page has %d items, and should have %d", path, found, want)
	}
	return took, err
}
