package kv

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// @upstash/ratelimit keeps two sets: all that is denied, and the part of it that
// came from a public list of addresses. It replaces that part daily, in one
// transaction of set algebra. The list can have 200,000 addresses, which would
// stall Redis, and a refusal is an unhandled rejection in the caller's server. So
// that transaction is recognised, and its outcome is reached a page at a time.

const denyListPage = 1000

type denyListUpdate struct {
	all, fetched string
	// addresses is empty when the public list is being turned off.
	addresses []string
	setStatus []string
	// outline is the transaction with only its first address.
	outline [][]string
}

// denyListUpdateIn returns nil unless the commands are those of updateIpDenyList or disableIpDenyList.
func denyListUpdateIn(commands [][]string) *denyListUpdate {
	if (len(commands) != 3 && len(commands) != 6) || slices.ContainsFunc(commands, func(command []string) bool { return len(command) < 2 }) {
		return nil
	}
	last := len(commands) - 1
	u := &denyListUpdate{all: commands[0][1], setStatus: commands[last], outline: slices.Clone(commands)}
	prefix, isDenyList := strings.CutSuffix(u.all, ":denyList:all")
	if !isDenyList || u.setStatus[0] != "set" || u.setStatus[1] != prefix+":ipDenyListStatus" {
		return nil
	}
	u.fetched = prefix + ":denyList:ipDenyList"

	want := [][]string{{"sdiffstore", u.all, u.all, u.fetched}, {"del", u.fetched}}
	if len(commands) == 6 && len(commands[2]) > 2 {
		u.addresses, u.outline[2] = commands[2][2:], commands[2][:3]
		want = append(want, []string{"sadd", u.fetched, u.addresses[0]},
			[]string{"sdiffstore", u.fetched, u.fetched, u.all}, []string{"sunionstore", u.all, u.all, u.fetched})
	}
	if !slices.EqualFunc(u.outline[:last], want, slices.Equal) {
		return nil
	}
	return u
}

// updateDenyList answers as Transaction does. If it stops partway the status is
// not set, so the library tries again.
func (s Session) updateDenyList(ctx context.Context, u *denyListUpdate) (results []Result, refusal, err error) {
	for i, next := range s.prepareAll(u.outline) {
		if next.err != nil {
			return nil, fmt.Errorf("%w (command %d; nothing was run)", next.err, i), nil
		}
	}
	// The token may run the transaction, so it need not be allowed the commands that stand in for it.
	w := denyListWriter{denyListUpdate: u, session: Session{Space: s.Space}}
	listed := map[string]bool{}
	for _, address := range u.addresses {
		listed[address] = true
	}

	existed := w.run(ctx, []string{"EXISTS", u.fetched})
	w.removeUnlisted(ctx, listed)
	w.addListed(ctx)
	all, _ := w.run(ctx, []string{"SCARD", u.all}).(int64)
	fetched, _ := w.run(ctx, []string{"SCARD", u.fetched}).(int64)
	status := w.run(ctx, u.setStatus)
	if w.refusal != nil || w.err != nil {
		return nil, w.refusal, w.err
	}

	results = []Result{{Reply: all - fetched}, {Reply: existed}}
	if len(listed) > 0 {
		results = append(results, Result{Reply: int64(len(listed))}, Result{Reply: fetched}, Result{Reply: all})
	}
	return append(results, Result{Reply: status}), nil, nil
}

// denyListWriter runs nothing after its first failure.
type denyListWriter struct {
	*denyListUpdate
	session      Session
	refusal, err error
}

// run runs commands as one step, and returns the first one's reply.
func (w *denyListWriter) run(ctx context.Context, commands ...[]string) any {
	if w.refusal != nil || w.err != nil {
		return nil
	}
	var results []Result
	results, w.refusal, w.err = w.session.atomically(ctx, commands)
	if failed := slices.IndexFunc(results, func(result Result) bool { return result.Err != nil }); failed >= 0 {
		w.refusal = results[failed].Err
	}
	if w.refusal != nil {
		w.refusal = fmt.Errorf("%w; the deny list may be partly updated", w.refusal)
	}
	if w.refusal != nil || w.err != nil {
		return nil
	}
	return results[0].Reply
}

func (w *denyListWriter) inBoth(ctx context.Context, command string, addresses []string) {
	for page := range slices.Chunk(addresses, denyListPage) {
		w.run(ctx, append([]string{command, w.all}, page...), append([]string{command, w.fetched}, page...))
	}
}

func (w *denyListWriter) removeUnlisted(ctx context.Context, listed map[string]bool) {
	for cursor := "0"; ; {
		page, _ := w.run(ctx, []string{"SSCAN", w.fetched, cursor, "COUNT", strconv.Itoa(denyListPage)}).([]any)
		if page == nil {
			return
		}
		var unlisted []string
		for _, address := range page[1].([]any) {
			if !listed[address.(string)] {
				unlisted = append(unlisted, address.(string))
			}
		}
		w.inBoth(ctx, "SREM", unlisted)
		if cursor = page[0].(string); cursor == "0" {
			return
		}
	}
}

// addListed leaves an address that is already denied alone. So one that the app
// denied itself stays denied when it leaves the public list.
func (w *denyListWriter) addListed(ctx context.Context) {
	for page := range slices.Chunk(w.addresses, denyListPage) {
		denied, _ := w.run(ctx, append([]string{"SMISMEMBER", w.all}, page...)).([]any)
		var added []string
		for i := range denied {
			if denied[i] == int64(0) {
				added = append(added, page[i])
			}
		}
		w.inBoth(ctx, "SADD", added)
	}
}
