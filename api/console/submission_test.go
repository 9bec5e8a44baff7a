package console_test

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/api/console"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/once"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// harmlessTwice are the forms that have no app to keep an answer in, and need none.
var harmlessTwice = regexp.MustCompile(`/sign-(in|out)\b`)

func TestEveryPostedRouteNeedsAOneTimeID(t *testing.T) {
	r, admin, _ := openAdmin(t)
	owner := signIn(t, r, r.Token)
	engine := gin.New()
	console.Mount(engine, console.Options{})
	posts := slices.DeleteFunc(engine.Routes(), func(r gin.RouteInfo) bool { return r.Method == http.MethodGet || harmlessTwice.MatchString(r.Path) })

	require.NotEmpty(t, posts)
	for _, route := range posts {
		b := owner
		if strings.HasPrefix(route.Path, "/console/admin/") {
			b = admin
		}
		assert.Contains(t, b.do(route.Method, route.Path, "").problem(), "out of date", route.Path)
	}
}

func TestEveryPostedFormHasAOneTimeID(t *testing.T) {
	posted, found := regexp.MustCompile(`<form[^>]*method="post".*`), 0
	require.NoError(t, fs.WalkDir(os.DirFS("."), "templates", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		for _, line := range posted.FindAllString(string(text), -1) {
			if found++; !harmlessTwice.MatchString(line) {
				assert.Contains(t, line, `>{{template "once"}}`, path)
			}
		}
		return err
	}))
	assert.NotZero(t, found)
}

func TestAFormSentToTwoNodesAtOnceActsOnce(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	token := auth.GenerateSecret(app)
	settings := rig.Settings{"HTTP_TOKENS": app + ":" + token}
	nodes := []*rig.Rig{rig.New(t, settings), rig.New(t, settings)}
	browsers := make([]*browser, 8)
	for i := range browsers {
		browsers[i] = signIn(t, nodes[i%2], token)
	}
	message := form{"once": "one", "destination": nowhere, "delay": "1h"}

	views := make([]view, len(browsers))
	var sending sync.WaitGroup
	for i, b := range browsers {
		sending.Go(func() { views[i] = b.post("/console/send", message) })
	}
	sending.Wait()

	ids := browsers[0].search("")
	require.Len(t, ids, 1)
	for _, v := range views {
		assert.Contains(t, v.html, "The message is accepted.")
		assert.Contains(t, v.html, ids[0])
	}

	message["body"] = "changed after Back"
	browsers[0].post("/console/send", message)
	assert.Len(t, browsers[0].search(""), 2)
}

func TestAFormRunsToItsEndAndARepeatWaitsForIt(t *testing.T) {
	t.Parallel()
	space := rig.New(t).App.Keyspace
	again := func(context.Context) ([]byte, bool) { return []byte("second"), true }
	ctx, abort := context.WithCancel(t.Context())
	var repeat sync.WaitGroup

	_, err := once.Do(ctx, space, "ticket", func(lasting context.Context) ([]byte, bool) {
		abort()
		assert.NoError(t, lasting.Err())
		_, err := once.Do(ctx, space, "ticket", again)
		assert.ErrorIs(t, err, context.Canceled, "a repeat stops waiting when its browser leaves")
		repeat.Go(func() {
			result, err := once.Do(t.Context(), space, "ticket", again)
			assert.NoError(t, err)
			assert.Equal(t, "first", string(result))
		})
		return []byte("first"), true
	})

	require.NoError(t, err)
	repeat.Wait()
}

func TestARefusedFormCanBeSentAgain(t *testing.T) {
	r, b := open(t)
	message := form{"once": "one", "destination": "late", "delay": "1h"}
	require.NotEmpty(t, b.post("/console/send", message).problem())

	r.Post("/v2/topics/late/endpoints", nil, `{"endpoints":[{"url":"`+nowhere+`"}]}`).OK()

	assert.Empty(t, b.post("/console/send", message).problem())
	assert.Len(t, b.search(""), 1)
}

func TestAFormThatFreesRoomWorksInAFullStore(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL()})
	b := signIn(t, r, r.Token)
	cancel := form{"once": "one", "id": r.Publish(nowhere, rig.Header{"Upstash-Delay": "1h"}, "")}
	require.NoError(t, r.App.Do(t.Context(), "CONFIG", "SET", "maxmemory", "1").Err())
	require.Error(t, r.App.Do(t.Context(), "SET", r.App.Key("more"), "1").Err())

	for range 2 {
		v := b.post("/console/do/cancel-message", cancel)
		assert.Contains(t, v.html, "The message is cancelled.", v.problem())
	}
}

func TestASecretIsShownOnceAndIsNotKeptInTheClear(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL()})
	b := signIn(t, r, r.Token)
	key := r.Get("/v2/keys").Object()["current"].(string)

	for range 2 {
		assert.Contains(t, b.post("/console/keys", form{"once": "one"}).html, key)
		assert.NotContains(t, b.get("/console/keys").html, key)
	}
	b.CheckRedirect = stayPut
	v := b.post("/console/keys", nil)
	assert.Equal(t, http.StatusSeeOther, v.status, "or a reload would send the form again")
	assert.NotContains(t, fmt.Sprint(v), key)

	names, err := r.App.Do(t.Context(), "KEYS", r.App.Key("once:*")).Strings()
	require.NoError(t, err)
	require.Len(t, names, 2)
	for _, name := range names {
		kept, err := r.App.Do(t.Context(), "HGETALL", name).Strings()
		require.NoError(t, err)
		assert.NotContains(t, strings.Join(kept, ""), key)
		lifetime, err := r.App.Do(t.Context(), "TTL", name).Int()
		require.NoError(t, err)
		assert.Positive(t, lifetime)
	}
}

func TestGoingBackFromABulkJobKeepsTheFilter(t *testing.T) {
	r, b := open(t)
	f := furnish(t, r)
	back := func(path string) []string { return b.get(path).all(`href="([^"]*)">Go back`) }
	const list = "/console/dead-letters?status=500"

	assert.Equal(t, []string{list}, back("/console/dead-letters/bulk?do=delete&status=500"))
	assert.Equal(t, []string{list}, back("/console/dead-letters/bulk?do=delete&id="+f.letter+"&back="+url.QueryEscape(list)))
	assert.Equal(t, []string{"/console"}, back("/console/dead-letters/bulk?do=delete&back=//a.test"))
}
