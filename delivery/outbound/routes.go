package outbound

import (
	"github.com/duepost/duepost/internal/guard"
	"github.com/duepost/duepost/internal/proxy"
)

// NewClients returns a node's clients, for apps' destinations and for customers'
// endpoints. Each is judged by its guard, and leaves through via unless that is nil.
func NewClients(via *proxy.Proxy, destinations, endpoints *guard.Guard) (forApps, forCustomers *Client) {
	ofApps := proxy.Route{Proxy: via, Guard: destinations}
	// Customers read their responses, and a proxy's error page would tell them about it.
	ofCustomers := proxy.Route{Proxy: via, Guard: endpoints, TunnelsOnly: true}
	forApps, forCustomers = NewClient(ofApps.DialContext), NewCustomerClient(ofCustomers.DialContext)
	forApps.route, forCustomers.route = ofApps, ofCustomers
	return forApps, forCustomers
}
