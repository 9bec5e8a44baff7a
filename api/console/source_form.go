package console

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/providers"
	"github.com/duepost/duepost/internal/sources"
)

const (
	newSourceTitle = "New source"
	// spareRoutes is how many routes one saving of the form can add.
	spareRoutes = 5
)

var (
	sourceLabels = map[string]string{"provider": "Provider", "rateLimit": "Rate limit", "routes": "Routes"}

	errSourceChanged = apps.Errorf(apps.Conflict, "Someone has changed this source since you opened the form. Saving again replaces their changes.")
)

// sourceForm is all that the form shows, and so holds no secret.
type sourceForm struct {
	// Version is that of the source that is being edited, and is empty for a new one.
	Version                   string
	Name, Provider, RateLimit string
	HMAC                      providers.HMAC
	Routes                    []routeFields
	// RetypeSecrets and RetypeVerifyToken mean that a refused form has lost them.
	RetypeSecrets, RetypeVerifyToken bool
}

type routeFields struct {
	Number                             int
	Destination, Events, When, Options string
}

// Providers are the form's choices.
func (sourceForm) Providers() (all []providers.Provider) {
	for _, name := range providers.Names() {
		provider, _ := providers.Named(name)
		all = append(all, provider)
	}
	return all
}

// Spares are the empty routes that the form offers to add.
func (f sourceForm) Spares() (spares []routeFields) {
	for number := len(f.Routes) + 1; number <= min(len(f.Routes)+spareRoutes, sources.MaxRoutes); number++ {
		spares = append(spares, routeFields{Number: number})
	}
	return spares
}

func versionOf(v *sources.View) string { return strconv.FormatInt(v.UpdatedAt.UnixMicro(), 10) }

func formOfSource(v *sources.View) sourceForm {
	form := sourceForm{Version: versionOf(v), Name: v.Name, Provider: v.Provider}
	if v.RateLimit > 0 {
		form.RateLimit = strconv.Itoa(v.RateLimit)
	}
	if v.HMAC != nil {
		form.HMAC = *v.HMAC
	}
	for i, route := range v.Routes {
		form.Routes = append(form.Routes, routeFields{i + 1, route.Destination, strings.Join(route.Events, ", "), route.When, formatHeaders(route.Headers)})
	}
	return form
}

// readSourceForm leaves out the routes that are empty, or ticked for removal.
func (p *page) readSourceForm() sourceForm {
	form := sourceForm{
		Version: p.field("version"), Name: p.field("name"), Provider: p.field("provider"), RateLimit: p.field("rate-limit"),
		HMAC: providers.HMAC{Header: p.field("hmac-header"), Algorithm: p.field("hmac-algorithm"), Encoding: p.field("hmac-encoding"), Prefix: p.field("hmac-prefix")},
	}
	for number := 1; number <= sources.MaxRoutes; number++ {
		field := func(name string) string { return withPlainLineEnds(p.field(fmt.Sprint(name, "-", number))) }
		route := routeFields{Destination: field("destination"), Events: field("events"), When: field("when"), Options: field("options")}
		if route != (routeFields{}) && field("remove") == "" {
			route.Number = len(form.Routes) + 1
			form.Routes = append(form.Routes, route)
		}
	}
	return form
}

// specOf reads only the fields that the chosen provider takes, as the page hides the others.
func (p *page) specOf(form *sourceForm) (spec sources.Spec, err error) {
	spec = sources.Spec{Provider: form.Provider, MustBeNew: form.Version == "", MustExist: form.Version != ""}
	provider, _ := providers.Named(form.Provider) // Put refuses an unknown one
	if secrets := p.field("secrets"); secrets != "" && provider.TakesSecrets() {
		spec.Secrets, form.RetypeSecrets = splitAt(secrets, "\r\n"), true
	}
	if token := p.field("verify-token"); token != "" && provider.TakesVerifyToken {
		spec.VerifyToken, form.RetypeVerifyToken = &token, true
	}
	// Or saving a refused form again would keep the old secrets, in place of those that were typed.
	lost := p.Request.PostForm["lost"]
	lacksSecrets := slices.Contains(lost, "secrets") && provider.TakesSecrets() && spec.Secrets == nil
	lacksToken := slices.Contains(lost, "verify-token") && provider.TakesVerifyToken && spec.VerifyToken == nil
	if lacksSecrets || lacksToken {
		form.RetypeSecrets, form.RetypeVerifyToken = form.RetypeSecrets || lacksSecrets, form.RetypeVerifyToken || lacksToken
		return spec, apps.Errorf(apps.Invalid, "A secret that you typed before is missing. Enter it again, or open the form afresh.")
	}
	if provider.TakesHMAC {
		spec.HMAC = &form.HMAC
	}
	if form.RateLimit != "" {
		spec.RateLimit = p.number("rate-limit")
	}
	for _, route := range form.Routes {
		options, err := parseHeaders(route.Options)
		if err != nil {
			return spec, apps.InvalidField(fmt.Sprint("The options of route ", route.Number), err)
		} else if route.Destination == "" {
			return spec, apps.InvalidField(fmt.Sprint("Route ", route.Number), errors.New("give it a destination, or remove it"))
		}
		spec.Routes = append(spec.Routes, sources.Route{Events: splitAt(route.Events, ","), When: route.When, Destination: route.Destination, Headers: options})
	}
	return spec, nil
}

// splitAt returns the parts of text between any of the separators, without the blank ones.
func splitAt(text, separators string) (parts []string) {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

func showSourceForm(p *page) error {
	return p.show("source-form", newSourceTitle, sourceForm{Routes: []routeFields{{Number: 1}}})
}

func createSource(p *page) error {
	form := p.readSourceForm()
	spec, err := p.specOf(&form)
	if err == nil {
		_, err = sources.Put(p.Ctx(), p.Caller, form.Name, spec, qstash.RouteOptions(p.Call))
	}
	if err != nil {
		return p.showAgain("source-form", newSourceTitle, form, relabelled(err, sourceLabels))
	}
	return p.finish(pathOfSource(form.Name), "The source is ready. Give its URL to the provider.", nil)
}

func showSourceToEdit(p *page) error {
	view, err := sources.Get(p.Ctx(), p.Caller, p.Param("name"))
	if err != nil {
		return err
	}
	return p.show("source-form", "Edit "+view.Name, formOfSource(view))
}

func editSource(p *page) error {
	saved, err := sources.Get(p.Ctx(), p.Caller, p.Param("name"))
	if err != nil {
		return err
	}
	form := p.readSourceForm()
	isStale := form.Version != versionOf(saved)
	form.Version = versionOf(saved)
	spec, err := p.specOf(&form)
	if isStale {
		err = errSourceChanged
	} else if err == nil {
		_, err = sources.Put(p.Ctx(), p.Caller, saved.Name, spec, qstash.RouteOptions(p.Call))
	}
	if err != nil {
		return p.showAgain("source-form", "Edit "+saved.Name, form, relabelled(err, sourceLabels))
	}
	return p.finish(pathOfSource(saved.Name), "The source is saved.", nil)
}
