package svix_test

import (
	"fmt"
	"testing"

	"github.com/duepost/duepost/internal/testkit/rig"
)

const v1 = "/api/v1"

func idOf(reply *rig.Reply) string {
	return reply.Object()["id"].(string)
}

// newCustomer returns the customer's path.
func newCustomer(c *rig.Client) string {
	return v1 + "/app/" + idOf(c.Post(v1+"/app", nil, `{"name": "Acme"}`))
}

// newEndpoint returns the endpoint's path.
func newEndpoint(c *rig.Client, customer, url string) string {
	return customer + "/endpoint/" + idOf(c.Post(customer+"/endpoint", nil, fmt.Sprintf(`{"url": %q}`, url)))
}

func awaitAttempt(t *testing.T, c *rig.Client, customer, webhook string) rig.Object {
	var attempts []rig.Object
	rig.Await(t, "an attempt", func() bool {
		attempts = c.Get(customer + "/attempt/msg/" + webhook).Items("data")
		return len(attempts) > 0
	})
	return attempts[0]
}
