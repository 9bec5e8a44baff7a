package webhooks_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/guard"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/webhooks"
	"github.com/duepost/duepost/signing"
)

// configured is an app whose configuration a test changes. It has no worker, so no URL is dialled.
type configured struct {
	*fixture.Fixture
	ctx   context.Context
	owner webhooks.Caller
}

func configure(f *fixture.Fixture) *configured {
	c := &configured{Fixture: f, ctx: f.T.Context()}
	c.owner = c.withScopes(auth.Webhooks)
	return c
}

func (c *configured) withScopes(scopes auth.Scope) webhooks.Caller {
	var none guard.AllowList
	return webhooks.Caller{Caller: &apps.Caller{
		App: c.App, Token: &auth.Token{Scopes: scopes}, Guard: guard.New(none), EndpointGuard: guard.NewForCustomers(none), MaxBodyBytes: 1 << 20,
	}}
}

func (c *configured) inPortal(customer *webhooks.Customer, capabilities webhooks.Capability, flags ...string) webhooks.Caller {
	caller := c.withScopes(0)
	caller.Grant = &webhooks.Grant{Customer: customer.ID, Capabilities: capabilities, FeatureFlags: flags}
	return caller
}

func (c *configured) customer(name, uid string) *webhooks.Customer {
	return must(webhooks.CreateCustomer(c.ctx, c.owner, webhooks.CustomerSettings{Name: name, UID: uid}))
}

func (c *configured) endpoint(customer string, changes ...func(*webhooks.NewEndpoint)) *webhooks.Endpoint {
	return must(c.tryEndpoint(customer, changes...))
}

func (c *configured) tryEndpoint(customer string, changes ...func(*webhooks.NewEndpoint)) (*webhooks.Endpoint, error) {
	e := webhooks.NewEndpoint{EndpointSettings: webhooks.EndpointSettings{URL: "https://receiver.test/hook"}}
	for _, change := range changes {
		change(&e)
	}
	return webhooks.CreateEndpoint(c.ctx, c.owner, customer, e)
}

// listed pages through a list, and then back again from its end.
func (c *configured) listed(filter webhooks.CustomerFilter, paging webhooks.Paging) (ids []string) {
	var pages []webhooks.Page[*webhooks.Customer]
	for done := false; !done; {
		page := must(webhooks.ListCustomers(c.ctx, c.owner, filter, paging))
		require.True(c.T, page.Done || len(page.Items) == paging.Limit, "only the last page may be short")
		for _, customer := range page.Items {
			ids = append(ids, customer.ID)
		}
		pages, done, paging.Iterator = append(pages, page), page.Done, page.Iterator
	}
	for i := len(pages) - 1; i > 0; i-- {
		paging.Iterator = pages[i].Previous
		before := must(webhooks.ListCustomers(c.ctx, c.owner, filter, paging))
		require.Equal(c.T, pages[i-1].Items, before.Items)
		require.Equal(c.T, i == 1, before.Done)
	}
	return ids
}

func assertErrorKind(t *testing.T, kind apps.ErrorKind, err error) {
	t.Helper()
	var refusal *apps.Error
	if assert.ErrorAs(t, err, &refusal) {
		assert.Equal(t, kind, refusal.Kind, err)
	}
}

func assertInvalidField(t *testing.T, field string, err error, about ...any) {
	t.Helper()
	var invalid webhooks.Invalid
	if assert.ErrorAs(t, err, &invalid, about...) {
		assert.Equal(t, field, invalid.Field, about...)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestACustomerIsFoundByItsIDOrItsPresentUID(t *testing.T) {
	t.Parallel()
	c := configure(fixture.New(t))
	acme := c.customer(" Acme ", "acme")
	assert.Regexp(t, `^app_[0-9A-Za-z]{27}$`, acme.ID)
	assert.Equal(t, "Acme", must(webhooks.GetCustomer(c.ctx, c.owner, acme.ID)).Name)
	assertErrorKind(t, apps.Conflict, errorOf(webhooks.CreateCustomer(c.ctx, c.owner, acme.CustomerSettings)))

	must(webhooks.UpdateCustomer(c.ctx, c.owner, "acme", func(s *webhooks.CustomerSettings) error { s.UID = "acme-2"; return nil }))
	assert.Equal(t, acme.ID, must(webhooks.GetCustomer(c.ctx, c.owner, "acme-2")).ID)
	for _, ref := range []string{"acme", "", webhooks.Operator} {
		assert.ErrorIs(t, errorOf(webhooks.GetCustomer(c.ctx, c.owner, ref)), redisx.ErrNotFound, ref)
	}
	assert.ErrorIs(t, webhooks.DeleteCustomer(c.ctx, c.owner, webhooks.Operator), redisx.ErrNotFound)

	for _, wantNew := range []bool{true, false} {
		put, isNew, err := webhooks.PutCustomer(c.ctx, c.owner, "acme", webhooks.CustomerSettings{Name: "Other"})
		require.NoError(t, err)
		assert.Equal(t, []any{wantNew, "acme"}, []any{isNew, put.UID})
	}
	_, _, err := webhooks.PutCustomer(c.ctx, c.owner, "acme", webhooks.CustomerSettings{Name: "Other", UID: "acme-2"})
	assertErrorKind(t, apps.Conflict, err)
}

func TestACustomersSettingsAreChecked(t *testing.T) {
	t.Parallel()
	c := configure(fixture.New(t))
	for field, all := range map[string][]webhooks.CustomerSettings{
		"name":         {{Name: " "}, {Name: "a\x00b"}, {Name: "\xff"}, {Name: strings.Repeat("é", webhooks.MaxNameLength+1)}},
		"uid":          {{Name: "a", UID: "app_1"}, {Name: "a", UID: "a b"}, {Name: "a", UID: ".."}, {Name: "a", UID: webhooks.Operator}, {Name: "a", UID: strings.Repeat("u", 257)}},
		"throttleRate": {{Name: "a", ThrottleRate: -1}, {Name: "a", ThrottleRate: webhooks.MaxThrottleRate + 1}},
		"metadata":     {{Name: "a", Metadata: map[string]string{"k": strings.Repeat("v", webhooks.MaxMetadataBytes)}}},
	} {
		for i, settings := range all {
			assertInvalidField(t, field, errorOf(webhooks.CreateCustomer(c.ctx, c.owner, settings)), i)
		}
	}
	c.customer(strings.Repeat("é", webhooks.MaxNameLength), strings.Repeat("u", webhooks.MaxUIDLength))
}

func TestConcurrentChangesAreAllKept(t *testing.T) {
	t.Parallel()
	c := configure(fixture.New(t))
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			_, _, err := webhooks.GetOrCreateCustomer(c.ctx, c.owner, webhooks.CustomerSettings{Name: "Acme", UID: "acme"})
			assert.NoError(t, err)
			assert.NoError(t, errorOf(c.tryEndpoint("acme")))
		})
	}
	all.Wait()
	assert.Len(t, c.listed(webhooks.CustomerFilter{}, webhooks.Paging{Limit: 5}), 1)
	assert.Len(t, must(webhooks.ListEndpoints(c.ctx, c.owner, "acme", webhooks.Paging{})).Items, 8)
}

func TestListsAgreeWithTheCustomers(t *testing.T) {
	t.Parallel()
	c, random := configure(fixture.New(t)), rand.New(rand.NewPCG(19, 1))
	c.endpoint(webhooks.Operator)
	text := func() string { return []string{"a", "A", "ab", "aB", "abc", "b", "ba"}[random.IntN(7)] }
	var customers []*webhooks.Customer
	standings := map[string]webhooks.Standing{}
	for i := range 30 {
		id := c.customer("first name", "").ID
		enabled, disabled := random.IntN(2), random.IntN(2)
		for n := range enabled + disabled {
			e := c.endpoint(id)
			must(webhooks.UpdateEndpoint(c.ctx, c.owner, id, e.ID, func(s *webhooks.EndpointSettings) error { s.Disabled = n < disabled; return nil }))
		}
		standings[id] = [][]webhooks.Standing{{webhooks.NoEndpoints, webhooks.AllDisabled}, {webhooks.AllEnabled, webhooks.SomeDisabled}}[enabled][disabled]
		customer, _, err := webhooks.PutCustomer(c.ctx, c.owner, id, webhooks.CustomerSettings{Name: text() + text(), UID: fmt.Sprint(text(), i)})
		require.NoError(t, err)
		if i%7 == 0 {
			require.NoError(t, webhooks.DeleteCustomer(c.ctx, c.owner, id))
		} else {
			customers = append(customers, customer)
		}
	}

	for _, search := range []string{"", "a", " AB ", "aba", "b", "a1", "first", customers[3].ID} {
		for _, without := range []webhooks.Standing{0, webhooks.NoEndpoints, webhooks.NoEndpoints | webhooks.AllDisabled, ^webhooks.SomeDisabled, 255} {
			var want []string
			for _, customer := range customers {
				start := strings.ToLower(strings.TrimSpace(search))
				matches := customer.ID == search || strings.HasPrefix(strings.ToLower(customer.Name), start) || strings.HasPrefix(strings.ToLower(customer.UID), start)
				if matches && standings[customer.ID]&without == 0 {
					want = append(want, customer.ID)
				}
			}
			filter := webhooks.CustomerFilter{Search: search, Without: without}
			ascending, descending := c.listed(filter, webhooks.Paging{Limit: 4}), c.listed(filter, webhooks.Paging{Limit: 7, Order: webhooks.Descending})
			slices.Reverse(descending)
			require.Equal(t, ascending, descending, filter)
			require.ElementsMatch(t, want, ascending, filter)
			if search == "" {
				require.Equal(t, want, ascending, "oldest first")
			}
		}
	}
	for field, paging := range map[string]webhooks.Paging{"limit": {Limit: 251}, "order": {Order: "up"}, "iterator": {Iterator: "what?"}} {
		assertInvalidField(t, field, errorOf(webhooks.ListCustomers(c.ctx, c.owner, webhooks.CustomerFilter{}, paging)))
	}
}

// importCustomers adds customers of whom only the last has an endpoint.
func (c *configured) importCustomers(from, to int) {
	importer := webhooks.CustomerImporter{App: c.App}
	for i := from; i < to; i++ {
		item := &webhooks.CustomerItem{Customer: &webhooks.Customer{
			ID: fmt.Sprintf("app_%027d", i), CustomerSettings: webhooks.CustomerSettings{Name: fmt.Sprint("Customer ", i), UID: fmt.Sprint("customer-", i)},
		}}
		require.NoError(c.T, importer.Add(c.ctx, item))
	}
	require.NoError(c.T, importer.Flush(c.ctx))
	c.endpoint(fmt.Sprint("customer-", to-1))
}

var customerFilters = map[string]webhooks.CustomerFilter{
	"all": {}, "name": {Search: "cust"}, "uid": {Search: "customer-1"},
	"endpoints": {Without: webhooks.NoEndpoints}, "both": {Search: "cust", Without: webhooks.NoEndpoints},
}

func TestAPageOfCustomersCostsTheSameAmongMany(t *testing.T) {
	t.Parallel()
	f, meter := fixture.NewMetered(t)
	c := configure(f)
	cost := func(filter webhooks.CustomerFilter) (commands, bytes int) {
		commandsBefore, bytesBefore := meter.Read()
		require.NotEmpty(t, must(webhooks.ListCustomers(c.ctx, c.owner, filter, webhooks.Paging{Limit: 10})).Items)
		commands, bytes = meter.Read()
		return commands - commandsBefore, bytes - bytesBefore
	}
	c.importCustomers(0, 3000)
	for name, filter := range customerFilters {
		commands, bytes := cost(filter)
		assert.Less(t, commands, 100, name)
		assert.Less(t, bytes, 50_000, name)
	}
}

func BenchmarkListAmong100000Customers(b *testing.B) {
	c := configure(fixture.New(b))
	c.importCustomers(0, 100_000)
	for name, filter := range customerFilters {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(webhooks.ListCustomers(c.ctx, c.owner, filter, webhooks.Paging{}))
			}
		})
	}
}

func TestDeletingACustomerLeavesNothing(t *testing.T) {
	t.Parallel()
	c := configure(fixture.New(t))
	acme := must(webhooks.CreateCustomer(c.ctx, c.owner, webhooks.CustomerSettings{Name: "Acme", UID: "x", ThrottleRate: 5}))
	e := c.endpoint("x", func(e *webhooks.NewEndpoint) { e.ThrottleRate = 2 })
	c.endpoint("x", func(e *webhooks.NewEndpoint) { e.Disabled = true })
	must(webhooks.OpenPortal(c.ctx, c.owner, "x", webhooks.PortalAccess{}))
	counts := c.Key(fmt.Sprintf("endpoint-counts:%s:%d", e.ID, time.Now().Unix()/(7*24*3600)-1))
	require.NoError(t, c.Redis().HSet(c.ctx, counts, 0, "").Err())
	assert.Greater(t, must(c.Usage(c.ctx)).Counted(), int64(1000))

	require.NoError(t, webhooks.DeleteCustomer(c.ctx, c.owner, "x"))

	eraseAsOf(c.Fixture, time.Hour)
	c.ForgetHistory()
	c.RequireNothingLeft()
	assert.Empty(t, c.KeysLike("*"+acme.ID+"*"))
	assert.Zero(t, must(c.Usage(c.ctx)).Counted())
}

func TestTheFirstCustomerRaisesTheFormatWithoutADatabase(t *testing.T) {
	t.Parallel()
	url, name := testkit.StartRedis(t).URL(), "shop"
	c := configure(fixture.OpenWithDatabase(t, url, "", name, signing.Keys{}))
	meta := func() []any { return c.Redis().HMGet(c.ctx, c.Key("meta"), "format", "no_database").Val() }
	require.Equal(t, []any{"1", nil}, meta())

	c.customer("Acme", "acme")
	assert.Equal(t, []any{"2", "1"}, meta())
	restarted := configure(fixture.OpenWithDatabase(t, url, "", name, signing.Keys{}))
	restarted.endpoint("acme")
	restarted.Add()
	restarted.DeliverAll()
}

func TestAnAppWithCustomersCanBeGivenADatabase(t *testing.T) {
	t.Parallel()
	url := testkit.StartRedis(t).URL()
	t.Run("without", func(t *testing.T) {
		configure(fixture.OpenWithDatabase(t, url, "", "shop", signing.Keys{})).customer("Acme", "acme")
	})
	server := must(redisx.Dial(t.Context(), url))
	defer server.Close()
	require.Eventually(t, func() bool {
		return len(must(server.Do(t.Context(), "PUBSUB", "CHANNELS").Strings())) == 0
	}, 10*time.Second, 10*time.Millisecond)

	c := configure(fixture.OpenWithDatabase(t, url, "sqlite:"+filepath.Join(t.TempDir(), "duepost.db"), "shop", signing.Keys{}))

	assert.Equal(t, []any{"2", nil}, c.Redis().HMGet(c.ctx, c.Key("meta"), "format", "no_database").Val())
	c.endpoint("acme")
}
