package console

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/once"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// secretCookie names the submission whose secret the next page shows.
	secretCookie = "duepost-secret"
	// maxKeptPage bounds what a form adds to the store, which may be full.
	maxKeptPage = 64 << 10
)

// answer is the response to a form, as it is kept for a repeat.
type answer struct {
	Status   int      `msgpack:"status"`
	Location string   `msgpack:"location"`
	Cookies  []string `msgpack:"cookies"`
	Page     string   `msgpack:"page"`
	Secret   string   `msgpack:"secret"`
}

// recorder holds back a handler's response until that has been kept.
type recorder struct {
	gin.ResponseWriter
	page   bytes.Buffer
	secret string
}

func (r *recorder) Write(text []byte) (int, error) { return r.page.Write(text) }

// submission tells one sending of a form from another. It covers the fields as
// well as the one-time id, so a form that is changed after Back is a new one.
func (p *page) submission() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(p.Here()+" "+p.Request.PostForm.Encode())))
}

// ticket keeps each token's submissions apart.
func (p *page) ticket(submission string) once.Ticket {
	return once.Ticket(p.Token.ID() + " " + submission)
}

// submit has a form handled once, on whichever node it first arrives, and gives
// a repeat the same answer. That is kept in space.
func (p *page) submit(space *redisx.Keyspace, handle handler) error {
	if p.PostForm("once") == "" {
		return route.Invalid("This form is out of date, and nothing was done. Go back, reload the page and send it again.")
	}
	var a answer
	kept, err := once.Do(p.Ctx(), space, p.ticket(p.submission()), func(ctx context.Context) ([]byte, bool) {
		a = p.record(ctx, handle)
		small := a
		if len(small.Page) > maxKeptPage {
			small.Page = ""
		}
		// A refusal has changed nothing, and its cause may pass.
		return []byte(redisx.Encode(small)), a.Status/100 != 4
	})
	if errors.Is(err, once.ErrUnfinished) {
		return route.Errorf(http.StatusConflict, "This form has been sent already, and has not finished. Reload to wait for it, or check whether it took effect.")
	}
	if err == nil && a.Status == 0 {
		err = redisx.Decode(string(kept), &a)
	}
	if err != nil {
		return err
	}
	return p.give(a)
}

func (p *page) record(ctx context.Context, handle handler) answer {
	r := &recorder{ResponseWriter: p.Writer}
	defer func(request *http.Request) { p.Writer, p.Request = r.ResponseWriter, request }(p.Request)
	p.Writer, p.Request = r, p.Request.WithContext(ctx)
	if err := handle(p); err != nil {
		p.showError(p.Explain(err))
	}
	return answer{r.Status(), r.Header().Get("Location"), r.Header().Values("Set-Cookie"), r.page.String(), r.secret}
}

func (p *page) give(a answer) error {
	if a.Location == "" && a.Page == "" {
		return route.Errorf(http.StatusConflict, "This form has been sent already. Check whether it took effect.")
	}
	p.Writer.Header()["Set-Cookie"] = a.Cookies
	p.Header("Location", a.Location)
	p.Context.Data(a.Status, "text/html; charset=utf-8", []byte(a.Page))
	return nil
}

// finishWithSecret ends a form by going on to a page that calls takeSecret. The
// secret is in no response to the form itself, which a reload would send again.
func (p *page) finishWithSecret(target, secret string) error {
	p.Writer.(*recorder).secret = secret
	p.setCookie(secretCookie, p.submission(), time.Minute)
	p.Redirect(http.StatusSeeOther, target)
	return nil
}

// takeSecret returns the secret of the form that has just led to this page, if any.
func (p *page) takeSecret(space *redisx.Keyspace) (string, error) {
	submission, _ := p.Cookie(secretCookie) // none is empty
	if submission == "" {
		return "", nil
	}
	var a answer
	kept, err := once.Result(p.Ctx(), space, p.ticket(submission))
	if err == nil {
		err = redisx.Decode(string(kept), &a)
	}
	if errors.Is(err, redisx.ErrNotFound) {
		return "", nil
	}
	if err != nil || a.Location != p.Here() {
		return "", err
	}
	p.setCookie(secretCookie, "", -time.Second)
	return a.Secret, nil
}
